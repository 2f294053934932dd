package workspace

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/airlock/airlock/abi"
)

// A scan lists what a command left in the view. It follows no link and opens no
// file, and it unlocks the folders that the command locked.
type scan struct {
	*view
	// found has each folder before its contents.
	found []leftover
	room  int
	meter *meter
}

type leftover struct {
	name path
	stamp
	// link is where a link leads.
	link string
	// empty is set for a folder that holds nothing.
	empty bool
}

func (v *view) scan(m *meter) ([]leftover, error) {
	s := &scan{view: v, meter: m, room: int(v.limit / entryBytes)}
	info, err := v.root.Lstat(viewFolder)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, errChanged
	}
	_, err = s.enter(&node{location{real: path{viewFolder}}, v.root, info}, nil)
	return s.found, err
}

func (s *scan) enter(n *node, at path) (empty bool, err error) {
	if n.info.Mode()&^fs.ModeDir != 0o755 {
		if err := n.parent.Chmod(n.base(), 0o755); err != nil {
			return false, err
		}
	}
	folder, err := n.openFolder()
	if err != nil {
		return false, err
	}
	defer release(folder)
	names, err := s.names(folder, at)
	if err != nil {
		return false, err
	}
	for _, name := range names {
		if len(at) > 0 || name != gitFolder || !s.mounted {
			if err := s.visit(folder, at.child(name)); err != nil {
				return false, err
			}
		}
	}
	return len(names) == 0, nil
}

func (s *scan) visit(parent *os.Root, name path) (err error) {
	if !s.meter.add(entryCost) {
		return s.meter.err
	}
	n := &node{location: location{real: name}, parent: parent}
	if n.info, err = parent.Lstat(n.base()); err != nil {
		return err
	}
	found := leftover{name: name, stamp: stampOf(n.info)}
	if found.mode.Type() == fs.ModeSymlink {
		if found.link, err = parent.Readlink(n.base()); err != nil {
			return err
		}
	}
	i := len(s.found)
	if s.found = append(s.found, found); n.info.IsDir() && !tooDeep(name) {
		var empty bool
		empty, err = s.enter(n, name)
		s.found[i].empty = empty
	}
	return err
}

func tooDeep(name path) bool { return len(name) > maxDepth || len(name.String()) > maxPathBytes }

func (s *scan) names(folder *os.Root, at path) (names []string, err error) {
	// Each name is kept with its whole path, so one below a long path counts as several.
	weight := 1 + (16*len(at)+len(at.String()))/512
	file, err := folder.Open(".")
	if err != nil {
		return nil, err
	}
	defer release(file)
	for {
		batch, err := file.Readdirnames(listingBatch)
		if errors.Is(err, io.EOF) {
			slices.Sort(names)
			return names, nil
		} else if err != nil {
			return nil, err
		}
		if s.room -= len(batch) * weight; s.room < 0 {
			return nil, abi.Errorf(abi.TooLarge, "the command left more files and folders than MaxViewSize (%s) allows, "+
				"so all of its changes were discarded", s.limit)
		}
		names = append(names, batch...)
	}
}

// readBack returns a file that a scan found, if it is still that file.
func (v *view) readBack(r *request, found leftover) ([]byte, error) {
	name := inView(found.name.String())
	if found.mode&0o400 == 0 {
		if err := v.root.Chmod(name, found.mode.Perm()|0o400); err != nil {
			return nil, err
		}
	}
	info, err := v.root.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || stampOf(info).id != found.id {
		return nil, errChanged
	}
	return r.readWhole(&node{location{real: path{name}}, v.root, info})
}
