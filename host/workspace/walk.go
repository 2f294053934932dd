package workspace

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
)

// anyName is no file's name, so a grant that covers it covers a whole folder.
const anyName = "\x00"

// errPageFull ends a walk that has more to show.
var errPageFull = errors.New("the page is full")

// A finding is a path that a search wants and the grant covers.
type finding struct {
	named path
	// key is its place in the order of the walk.
	key string
	// Exactly one of file and skipped is set.
	file    *node
	skipped *refusal
}

// A walk visits, in the order of their paths, the files below one folder.
type walk struct {
	*request
	wants func(related relation, name path) bool
	// from is the key at which an earlier page stopped.
	from  string
	visit func(finding) error
}

// search walks below base. If base is a file, single gets it instead.
func (w *walk) search(base path, single func(*node) error) error {
	covered := w.granted(matches, base)
	if !covered && !w.granted(reaches, base) {
		return w.refuse(base, w.outsideGrant(base))
	}
	start, err := w.resolve(base)
	defer start.close()
	if err == nil && start.info.IsDir() {
		if err = start.admit(reaches, nil); err == nil {
			return w.enter(&start.node, func(err error) error { return w.refuse(base, err) })
		}
	} else if err = start.admit(matches, err); err == nil && covered {
		return single(&start.node)
	}
	// Where the grant covers only some of what may be below, whatever is there
	// must look like a folder that holds no match.
	if !covered && !w.granted(matches, base.child(anyName)) {
		return nil
	}
	if err == nil {
		err = errMissing
	}
	return w.refuse(base, err)
}

// enter walks a folder, or tells failed why it cannot.
func (w *walk) enter(n *node, failed func(error) error) error {
	folder, err := n.openFolder()
	if err != nil {
		return failed(err)
	}
	defer closeFolder(folder)
	prefix := ""
	if len(n.named) > 0 {
		prefix = n.named.String() + "/"
	}
	rest, returning := strings.CutPrefix(w.from, prefix)
	returning = returning && rest != ""
	entries, err := w.list(folder, n.real, returning)
	if err != nil {
		return failed(err)
	}
	if returning {
		if slash := strings.IndexByte(rest, '/'); slash >= 0 {
			rest = rest[:slash+1]
		}
		entries = entries[firstFrom(entries, entry(rest)):]
	}
	for _, e := range entries {
		if !w.meter.add(entryCost) {
			return w.meter.err
		}
		if err := w.consider(folder, n.child(e.name()), prefix, e); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) consider(parent *os.Root, at location, prefix string, e entry) error {
	if strings.EqualFold(e.name(), ".git") {
		return nil
	}
	if e.isFolder() {
		return w.considerFolder(parent, at, prefix+string(e))
	}
	return w.considerFile(parent, at, prefix+e.name(), e.isLink())
}

func (w *walk) considerFolder(parent *os.Root, at location, key string) error {
	if !w.grantedAt(reaches, at) || !w.wants(reaches, at.named) {
		return nil
	}
	skip := func(err error) error { return w.skip(at, key, err) }
	folder, err := w.examine(parent, at)
	if err == nil {
		err = w.checkProtection(reaches, at.named, at.real)
	}
	switch {
	case err == nil && folder.info.IsDir():
		return w.enter(folder, skip)
	case err == nil:
		return skip(errChanged)
	case w.refusalOf(err).code == abi.Denied && !w.grantedAt(matches, at.child(anyName)):
		// Nothing in it could have been offered, so it need not be revealed.
		return nil
	}
	return skip(err)
}

func (w *walk) considerFile(parent *os.Root, at location, key string, isLink bool) error {
	if !w.grantedAt(matches, at) {
		return nil
	}
	// A name that does not match may still be a link to a folder of matches.
	wanted, wantedBelow := w.wants(matches, at.named), isLink && w.wants(reaches, at.named)
	if !wanted && !wantedBelow {
		return nil
	}
	file, err := w.examine(parent, at)
	switch {
	case err == nil && file.info.Mode()&fs.ModeSymlink != 0:
		return w.considerLink(at, key, wanted, wantedBelow)
	case !wanted:
		return nil
	case err == nil:
		err = w.checkProtection(matches, at.named, at.real)
	}
	return w.offer(at, key, file, err)
}

func (w *walk) considerLink(at location, key string, wanted, wantedBelow bool) error {
	target, err := w.resolve(at.named)
	defer target.close()
	err = target.admit(matches, err)
	switch {
	case err == nil && target.info.IsDir():
		if !wantedBelow {
			return nil
		}
		err = errLinkFolder
	case errors.Is(err, errLinkLeaves), errors.Is(err, errLinkStrays):
		// Whether it leads to a folder is not the guest's to know.
	case !wanted:
		return nil
	case err != nil && w.refusalOf(err) == errMissing:
		err = errLinkBroken
	}
	return w.offer(at, key, &target.node, err)
}

func (r *request) examine(parent *os.Root, at location) (*node, error) {
	if name := at.named.String(); !utf8.ValidString(name) {
		return nil, errNameNotUTF8
	} else if len(name) > maxPathBytes || max(len(at.named), len(at.real)) > maxDepth {
		return nil, errTooDeep
	}
	info, err := r.inspect(parent, at.real)
	return &node{at, parent, info}, err
}

func (w *walk) offer(at location, key string, file *node, err error) error {
	if err == nil && !file.info.Mode().IsRegular() {
		err = w.notText(kindOf(file.info.Mode()))
	}
	if err != nil {
		return w.skip(at, key, err)
	}
	return w.visit(finding{named: at.named, key: key, file: file})
}

func (w *walk) skip(at location, key string, err error) error {
	if w.meter.err != nil {
		return w.meter.err
	}
	return w.visit(finding{named: at.named, key: key, skipped: w.refusalOf(err)})
}
