package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const maxLinks = 40

// A resolver follows a path one name at a time. os.Root alone would keep it in
// the workspace, but would not say where its links led.
type resolver struct {
	*request
	// node is the end of the path so far.
	node
	pending path
	links   int
	// absent says that parent is a folder that lacks the first pending name.
	absent bool
}

// resolve follows named. The caller closes the result. After an error, its
// real path is where the path would have led.
func (r *request) resolve(named path) (*resolver, error) {
	s := &resolver{request: r, node: node{location: location{named: named}}}
	err := s.restart(named)
	for err == nil && len(s.pending) > 0 {
		err = s.step()
	}
	if err != nil {
		s.real = splitPath(filepath.Join(slices.Concat(s.real, s.pending)...))
	}
	return s, err
}

func (s *resolver) close() {
	if s.parent != nil && s.parent != s.root {
		release(s.parent)
	}
	s.parent = nil
}

func (s *resolver) restart(from path) (err error) {
	s.close()
	s.parent, s.real, s.pending = s.root, nil, from
	if s.info, err = s.root.Stat("."); err == nil && isAmong(s.excluded, s.info) {
		return errExcluded
	}
	return err
}

func (s *resolver) step() error {
	if !s.info.IsDir() {
		return errMissing
	}
	name := s.pending[0]
	if name == ".." {
		if len(s.real) == 0 {
			return s.reenter(filepath.Join(slices.Concat(s.spellings[:1], s.pending)...), nil)
		}
		return s.restart(slices.Concat(s.real[:len(s.real)-1], s.pending[1:]))
	}
	if len(s.real) >= maxDepth {
		return errTooDeep
	}
	folder, err := s.openFolder()
	if err != nil {
		return err
	}
	s.close()
	s.parent = folder
	info, err := s.inspect(folder, s.real.child(name))
	if err != nil {
		s.absent = isMissing(err)
		return err
	}
	if name, err = s.storedName(folder, s.real, name, info); err != nil {
		return err
	}
	if name != s.pending[0] {
		// A proposal is found only under the stored name.
		if info, err = s.inspect(folder, s.real.child(name)); err != nil {
			return err
		}
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		return s.follow(folder, name)
	}
	s.real, s.info, s.pending = s.real.child(name), info, s.pending[1:]
	return nil
}

func (s *resolver) follow(folder *os.Root, link string) error {
	if s.links++; s.links > maxLinks {
		return errLinkLoops
	}
	target, err := folder.Readlink(link)
	if err != nil {
		return err
	}
	if filepath.VolumeName(target) != "" || target == "" || os.IsPathSeparator(target[0]) {
		return s.reenter(filepath.Clean(target), s.pending[1:])
	}
	return s.restart(slices.Concat(s.real, splitPath(target), s.pending[1:]))
}

// reenter goes on from an absolute path. Only its spelling can show that it is
// in the workspace, since nothing outside is ever looked at.
func (s *resolver) reenter(native string, rest path) error {
	inside, ok := s.within(native)
	if !ok {
		return errLinkLeaves
	}
	return s.restart(slices.Concat(inside, rest))
}

// admit decides whether the call may have what a resolution found, as a file
// (matches) or as a folder to search (reaches). The grant is judged before the
// resolution's error, which would tell what exists outside it.
func (s *resolver) admit(related relation, resolveErr error) error {
	if errors.Is(resolveErr, errLinkLeaves) {
		return resolveErr
	}
	if !slices.Equal(s.named, s.real) && !s.granted(related, s.real) {
		if s.links == 0 {
			// The name differs only in letter case from one that is not granted.
			return errMissing
		}
		return errLinkStrays
	}
	if err := s.checkProtection(related, s.named, s.real); err != nil {
		return err
	}
	return resolveErr
}
