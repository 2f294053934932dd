package workspace

import (
	"errors"
	"io"
	"strconv"
)

// maxTrashDepth bounds the paths and open folders that emptying the trash needs,
// however deep a command nests its folders.
const maxTrashDepth = 8

// trash moves whatever is at a path of the stage out of the way. No name before
// the last may be a link.
func (s *stage) trash(name string) error {
	info, err := s.root.Lstat(name)
	switch {
	case isMissing(err):
		return nil
	case err != nil:
		return err
	case !info.IsDir():
		return s.root.Remove(name)
	}
	if err := s.root.Chmod(name, 0o700); err != nil {
		return err
	}
	s.trashed++
	return s.root.Rename(name, trashFolder+"/"+strconv.Itoa(s.trashed))
}

func (s *stage) emptyTrash() error {
	// Whatever lies too deep is trashed in its turn, under a higher number.
	for ; s.emptied < s.trashed; s.emptied++ {
		if err := s.removeTree(trashFolder+"/"+strconv.Itoa(s.emptied+1), 0); err != nil {
			return err
		}
	}
	return nil
}

// removeTree is os.RemoveAll for folders that a command may have locked.
func (s *stage) removeTree(name string, depth int) error {
	if s.root.Remove(name) == nil {
		return nil
	}
	if info, err := s.root.Lstat(name); isMissing(err) {
		return nil
	} else if err != nil || !info.IsDir() {
		return s.root.Remove(name)
	}
	if depth == maxTrashDepth {
		return s.trash(name)
	}
	if err := s.root.Chmod(name, 0o700); err != nil {
		return err
	}
	for {
		names, err := s.someNames(name)
		if errors.Is(err, io.EOF) {
			return s.root.Remove(name)
		} else if err != nil {
			return err
		}
		for _, inside := range names {
			if err := s.removeTree(name+"/"+inside, depth+1); err != nil {
				return err
			}
		}
	}
}

// someNames opens the folder anew, as removing names can reorder the rest.
func (s *stage) someNames(name string) ([]string, error) {
	folder, err := s.root.Open(name)
	if err != nil {
		return nil, err
	}
	defer release(folder)
	return folder.Readdirnames(16 * listingBatch)
}
