package workspace

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
)

const maxNameBytes = 255

var (
	errBelowFile    = &refusal{code: abi.BadRequest, kind: "below a file, where a folder is needed"}
	errNameUnusable = &refusal{code: abi.BadRequest, kind: "named in a way that this system cannot store"}
	errGitProposal  = &refusal{code: abi.Unsupported, kind: "part of .git, which a patch cannot change"}
)

// A version is one state of a file.
type version struct {
	content []byte
	mode    fs.FileMode
}

func isExecutable(mode fs.FileMode) bool { return mode&0o100 != 0 }

// equal compares what git would. Either version may be nil.
func (v *version) equal(other *version) bool {
	if v == nil || other == nil {
		return v == other
	}
	return isExecutable(v.mode) == isExecutable(other.mode) && bytes.Equal(v.content, other.content)
}

// A target is a path that the caller may change. If it is absent, parent is
// the last folder on its way that exists, and pending the names to be made.
type target struct{ *resolver }

// checkWrite judges a path by its spelling alone.
func (r *request) checkWrite(name path) error {
	if !r.granted(matches, name) {
		return r.outsideGrant(name)
	}
	if r.spellsExcluded(name) {
		return errExcluded
	}
	if r.proposals != nil && inGitFolder(name) {
		return errGitProposal
	}
	return r.checkGuard(name)
}

// locate finds a path to change. The caller closes the result.
func (r *request) locate(name path) (*target, error) {
	if err := r.checkWrite(name); err != nil {
		return nil, err
	}
	found, err := r.resolve(name)
	t := &target{found}
	if err := t.admitWrite(err); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

// admitWrite, like admit, judges the grant before the resolution's error.
func (t *target) admitWrite(resolveErr error) error {
	if errors.Is(resolveErr, errLinkLeaves) || slices.Contains(t.real, "..") {
		return errLinkLeaves
	}
	if !slices.Equal(t.named, t.real) {
		if !t.granted(matches, t.real) {
			if t.links == 0 {
				return t.outsideGrant(t.named)
			}
			return errLinkStrays
		}
		if err := t.checkWrite(t.real); err != nil {
			return err
		}
	}
	switch {
	case errors.Is(resolveErr, errMissing) && !t.info.IsDir():
		return errBelowFile
	case !t.absent:
		return resolveErr
	case slices.Contains(t.pending, ".."):
		return errLinkBroken
	case len(t.real) > maxDepth || len(t.real.String()) > maxPathBytes:
		return errTooDeep
	case slices.ContainsFunc(t.pending, isUnusableName):
		return errNameUnusable
	}
	return nil
}

func isUnusableName(name string) bool {
	// Windows would store the file under another name than the one that was judged.
	altered := runtime.GOOS == "windows" && (strings.TrimRight(name, ". ") != name || strings.Contains(name, ":"))
	return altered || len(name) > maxNameBytes || !utf8.ValidString(name)
}

// load returns the file that is there, or nil.
func (t *target) load() (*version, error) {
	if t.absent {
		return nil, nil
	}
	if mode := t.info.Mode(); !mode.IsRegular() {
		return nil, &refusal{code: abi.Unsupported, kind: kindOf(mode), advice: ", and only a file can be changed"}
	}
	content, err := t.readWhole(&t.node)
	if err != nil {
		return nil, err
	}
	if startsWithKey(content) && !t.mayHaveKey(t.real) {
		return nil, t.protected(t.real)
	}
	return &version{content, t.info.Mode().Perm()}, nil
}

func (r *request) readWhole(n *node) ([]byte, error) {
	file, err := n.openFile()
	if err != nil {
		return nil, err
	}
	defer release(file)
	size := n.info.Size()
	if err := r.checkSize(size); err != nil {
		return nil, err
	}
	if !r.meter.add(int(size)) {
		return nil, r.meter.err
	}
	content := make([]byte, size)
	if _, err = io.ReadFull(io.NewSectionReader(file, 0, size), content); errors.Is(err, io.EOF) {
		err = errChanged
	}
	return content, err
}
