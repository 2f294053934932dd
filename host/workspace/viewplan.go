package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/airlock/airlock/abi"
)

// A plan lists what a view should hold, with each folder before its contents.
// Making it copies nothing, so a workspace that is too large is refused early.
type plan struct {
	*request
	wanted []planned
	size   quota
	// hidden holds the paths that exist, but are left out with all below them.
	hidden map[string]bool
	// withheld holds those of them that a grant would show by spelling them out.
	withheld []Hidden
}

type planned struct {
	name   path
	source stamp
	// link is where a link leads.
	link string
}

func (r *request) planView() (*plan, error) {
	p := &plan{request: r, size: quota{limit: r.stage.limit}, hidden: map[string]bool{}}
	top, err := r.resolve(nil)
	defer top.close()
	if err != nil || r.scope.Empty() {
		return p, err
	}
	return p, p.addContents(&top.node)
}

func (p *plan) addContents(n *node) error {
	folder, err := n.openFolder()
	if err != nil {
		return p.hide(n.real, err)
	}
	defer closeFolder(folder)
	entries, err := p.list(folder, n.real, false)
	if err != nil {
		return p.hide(n.real, err)
	}
	for _, e := range entries {
		if err := p.consider(folder, n.child(e.name()), e); err != nil {
			return err
		}
	}
	return p.meter.err
}

// hide leaves out what the file tools would not offer either. Any other fault
// fails the plan, as a command must not run on a view that lacks files by chance.
func (p *plan) hide(name path, err error) error {
	if p.meter.err != nil {
		return p.meter.err
	}
	if err != nil {
		refused := p.refusalOf(err)
		if refused.code == abi.ToolFailed || refused == errFolderTooLarge || len(name) == 0 {
			return p.refuse(name, err)
		}
		// A folder that the grant only passes through is not the caller's to know of.
		if refused.grant != "" && p.granted(matches, name) {
			p.withheld = append(p.withheld, Hidden{name.String(), refused.grant})
		}
	}
	p.hidden[name.String()] = true
	return nil
}

func (p *plan) consider(parent *os.Root, at location, e entry) error {
	related := relation(matches)
	if e.isFolder() {
		related = reaches
	}
	if plainName(e.name()) == gitFolder || !p.granted(related, at.real) {
		return p.hide(at.real, nil)
	}
	n, err := p.examine(parent, at)
	if err == nil {
		err = p.checkProtection(related, at.real)
	}
	switch {
	case err != nil:
		return p.hide(at.real, err)
	case n.info.IsDir() != e.isFolder():
		return p.hide(at.real, errChanged)
	case n.info.IsDir():
		return p.addFolder(n)
	case n.info.Mode()&fs.ModeSymlink != 0:
		return p.addLink(n)
	case n.info.Mode().IsRegular():
		return p.add(planned{name: at.real, source: stampOf(n.info)})
	}
	return p.hide(at.real, nil)
}

func (p *plan) addFolder(n *node) error {
	if err := p.add(planned{name: n.real, source: stamp{mode: fs.ModeDir}}); err != nil {
		return err
	}
	count := len(p.wanted)
	if err := p.addContents(n); err != nil {
		return err
	}
	// The grant may only pass through it, and then does not cover its name.
	if len(p.wanted) == count && !p.granted(matches, n.real.child(anyName)) {
		p.wanted, p.size.used = p.wanted[:count-1], p.size.used-entryBytes
	}
	return nil
}

func (p *plan) addLink(n *node) error {
	end, err := p.resolve(n.real)
	defer end.close()
	if errors.Is(err, errLinkLeaves) {
		return p.addOutwardLink(n)
	}
	related := relation(matches)
	if err == nil && end.info.IsDir() {
		related = reaches
	}
	if err = end.admit(related, err); err != nil {
		return p.hide(n.real, err)
	}
	link, err := n.parent.Readlink(n.base())
	// The view is elsewhere on the host, and the link must stay in it.
	if err == nil && (filepath.IsAbs(link) || !filepath.IsLocal(filepath.Join(n.real.parent().String(), link))) {
		link, err = filepath.Rel(n.real.parent().String(), end.real.String())
	}
	if err != nil {
		return p.hide(n.real, err)
	}
	return p.add(planned{name: n.real, source: stamp{mode: fs.ModeSymlink}, link: link})
}

// addOutwardLink keeps a link such as .venv/bin/python, which means something
// in a sandbox too. The host never follows it.
func (p *plan) addOutwardLink(n *node) error {
	link, err := n.parent.Readlink(n.base())
	if err != nil {
		return p.hide(n.real, err)
	}
	// What lies around the view is not what lies around the workspace.
	if !filepath.IsAbs(link) && !filepath.IsLocal(filepath.Join(n.real.parent().String(), link)) {
		return p.hide(n.real, errLinkLeaves)
	}
	return p.add(planned{name: n.real, source: stamp{mode: fs.ModeSymlink}, link: link})
}

func (p *plan) add(wanted planned) error {
	if !p.size.take(entryBytes) || !p.size.take(wanted.source.size) {
		return abi.Errorf(abi.TooLarge, "the files that a command would see take more than %s; narrow the grant of Read, or raise MaxViewSize", p.size.limit)
	}
	p.wanted = append(p.wanted, wanted)
	return nil
}

// hides reports whether a path is kept from the view, or would be if it existed.
func (p *plan) hides(name path) bool {
	for depth := range name {
		if !p.meter.add(entryCost) || p.hidden[name[:depth+1].String()] {
			return true
		}
	}
	return p.spellsExcluded(name) || p.checkProtection(matches, name) != nil
}
