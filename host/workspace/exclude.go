package workspace

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/airlock/airlock/abi"
)

// An exclusion is a host folder or file that no grant reaches. It is known by identity,
// which holds under any name, and by spelling, which holds before it exists.
type exclusion struct {
	native string
	// inside is its path in the workspace, or nil.
	inside path
}

func newExclusions(root string, dirs []string) ([]exclusion, error) {
	var exclusions []exclusion
	for _, dir := range dirs {
		if dir == "" {
			continue
		}
		native, err := filepath.Abs(dir)
		if err != nil {
			return nil, err
		}
		excluded := exclusion{native: native}
		if relative, err := filepath.Rel(root, resolveExisting(native)); err == nil && filepath.IsLocal(relative) {
			excluded.inside = splitPath(relative)
		}
		exclusions = append(exclusions, excluded)
	}
	identities, err := identify(exclusions)
	if err != nil {
		return nil, fmt.Errorf("an excluded path cannot be checked: %w", err)
	}
	for dir, below := root, ""; dir != below; dir, below = filepath.Dir(dir), dir {
		if info, err := os.Stat(dir); err == nil && isAmong(identities, info) {
			return nil, fmt.Errorf("it lies within the excluded folder %s", dir)
		}
	}
	return exclusions, nil
}

// resolveExisting follows the links in as much of a path as exists.
func resolveExisting(native string) string {
	if resolved, err := filepath.EvalSymlinks(native); err == nil {
		return resolved
	}
	if parent := filepath.Dir(native); parent != native {
		return filepath.Join(resolveExisting(parent), filepath.Base(native))
	}
	return native
}

func identify(exclusions []exclusion) ([]fs.FileInfo, error) {
	var identities []fs.FileInfo
	for _, excluded := range exclusions {
		if info, err := os.Stat(excluded.native); err == nil {
			identities = append(identities, info)
		} else if !isMissing(err) {
			return nil, err
		}
	}
	return identities, nil
}

func (r *request) findExcluded() (err error) {
	if r.excluded, err = identify(r.exclusions); err != nil {
		return abi.Errorf(abi.ToolFailed, "an excluded path cannot be checked: %s", cause(err))
	}
	// The system's temporary folder may be in the workspace.
	if staged := r.stage.identity.Load(); staged != nil {
		r.excluded = append(r.excluded, *staged)
	}
	return nil
}

// spellsExcluded reports whether some file system would put name in an excluded folder.
func (w *Workspace) spellsExcluded(name path) bool {
	return slices.ContainsFunc(w.exclusions, func(e exclusion) bool { return e.inside != nil && name.liesIn(e.inside) })
}

func isAmong(identities []fs.FileInfo, info fs.FileInfo) bool {
	return slices.ContainsFunc(identities, func(other fs.FileInfo) bool { return os.SameFile(other, info) })
}

// inspect looks at one name in a folder, without following a link. The path
// is the real one, and ends in that name.
func (r *request) inspect(folder *os.Root, name path) (fs.FileInfo, error) {
	if !r.meter.add(lookupCost) {
		return nil, r.meter.err
	}
	if slices.ContainsFunc(r.exclusions, func(e exclusion) bool { return slices.Equal(e.inside, name) }) {
		return nil, errExcluded
	}
	if proposed := r.proposals.at(name); proposed != nil && !proposed.removed {
		return proposed, nil
	} else if proposed != nil || folder == nil {
		return nil, fs.ErrNotExist
	}
	info, err := folder.Lstat(name[len(name)-1])
	if err == nil && isAmong(r.excluded, info) {
		return nil, errExcluded
	}
	return info, err
}
