package workspace

import (
	"crypto/sha256"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A view is the record of what the folder that commands work in holds.
type view struct {
	*stage
	// copies holds what came from the workspace, by path.
	copies map[string]*staged
	// scratch holds what commands made that stays in the view, and owner the grants that they had.
	scratch map[string]stamp
	owner   string
	// size is that of copies.
	size quota
	// mounted says that .git is only a mount point.
	mounted bool
}

// A staged is one file, folder or link that was copied into the view.
type staged struct {
	planned
	// revision tells apart changes that come too fast for source to.
	revision *revision
	copy     stamp
	digest   [sha256.Size]byte
	isKey    bool
	// undone says that a command's change to it was thrown away.
	undone bool
}

func inView(name string) string { return viewFolder + "/" + name }

// show brings the view up to date for the caller whose grant of Read r has.
func (v *view) show(r *request) (View, error) {
	if err := r.findExcluded(); err != nil {
		return View{}, err
	}
	p, err := r.planView()
	if err != nil {
		return View{}, err
	}
	v.size = p.size
	if err := v.removeStale(p); err != nil {
		return View{}, err
	}
	for _, wanted := range p.wanted {
		if !r.meter.alive() {
			return View{}, r.meter.err
		}
		if err := v.place(p, wanted); err != nil {
			return View{}, err
		}
	}
	shown := View{Dir: filepath.Join(v.dir, viewFolder), Spare: filepath.Join(v.dir, spareFolder), Protected: p.withheld}
	slices.SortFunc(shown.Protected, func(a, b Hidden) int { return strings.Compare(a.Path, b.Path) })
	if err := v.showHistory(p, &shown); err != nil {
		return View{}, err
	}
	return shown, errors.Join(v.emptyTrash(), v.awaitTick())
}

func (v *view) removeStale(p *plan) error {
	stale := map[string]bool{}
	for name := range v.copies {
		stale[name] = true
	}
	for _, wanted := range p.wanted {
		if old := v.copies[wanted.name.String()]; old != nil && old.source.mode.Type() == wanted.source.mode.Type() {
			delete(stale, wanted.name.String())
		}
	}
	// One caller's leftovers could reveal files to another, or act with its grants.
	if owner := fileGrants(p.authority); owner != v.owner {
		for name := range v.scratch {
			stale[name] = true
		}
		v.owner, v.scratch = owner, nil
	}
	for _, name := range slices.Sorted(maps.Keys(stale)) {
		delete(v.copies, name)
		if err := v.trash(inView(name)); err != nil {
			return err
		}
	}
	return nil
}

func (v *view) place(p *plan, wanted planned) (err error) {
	name := wanted.name.String()
	old, next := v.copies[name], &staged{planned: wanted, revision: p.revisions[name]}
	if old != nil && !old.undone && old.source == next.source && old.link == next.link && old.revision == next.revision &&
		(!old.isKey || p.mayHaveKey(wanted.name)) {
		return nil
	}
	delete(v.copies, name)
	delete(v.scratch, name)
	if info, err := v.root.Lstat(inView(name)); err == nil && info.IsDir() && wanted.source.mode.IsDir() {
		v.copies[name] = next
		return nil
	}
	if err := v.trash(inView(name)); err != nil {
		return err
	}
	switch {
	case wanted.source.mode.IsDir():
		err = v.root.Mkdir(inView(name), 0o755)
	case wanted.link != "":
		err = v.root.Symlink(wanted.link, inView(name))
	default:
		source, openErr := next.openSource(p.request)
		if openErr != nil {
			return p.hide(wanted.name, openErr)
		}
		defer release(source)
		// What was built from a change that is undone must look out of date.
		modified := time.Unix(0, next.source.modified)
		if old != nil && old.undone {
			modified = time.Now()
		}
		err = v.copyFile(&p.meter, source, next, modified)
	}
	if err != nil {
		return err
	}
	info, err := v.root.Lstat(inView(name))
	if err == nil {
		next.copy, v.copies[name] = stampOf(info), next
	}
	return err
}
