package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// A View is the workspace as one command sees it.
type View struct {
	// Dir is a private host folder, to be mounted writable as the working directory.
	Dir string
	// ReadOnly is to be mounted after Dir, in this order.
	ReadOnly []Mount
	// NoHistory says why git will not work in the view, if the workspace is a repository.
	NoHistory string
	// Protected lists, by path, what the caller's grant covers but does not spell out.
	Protected []Hidden
	// Spare is a host folder for the caller's own use, such as a cache. No tool
	// reaches it, and it lasts until [Workspace.Close].
	Spare string
}

// A Hidden is a path that is left out of a view, and the grant that would show it.
type Hidden struct{ Path, Grant string }

// A Mount binds the host folder Host read-only at Path, which is relative to [View.Dir].
type Mount struct{ Host, Path string }

// An Outcome says what became of a command's changes. Both lists are sorted by path.
type Outcome struct {
	// Applied holds the files that were made, changed or removed.
	Applied   []string
	Discarded []Discard
}

// A Discard is a change that did not leave the view. Its Path was chosen by a
// command, and may hold any bytes.
type Discard struct {
	Path, Reason string
	// Grant would have let the change through, if it is set.
	Grant string
}

// A stage is the private folder that holds the view.
type stage struct {
	limit    abi.Size
	identity atomic.Pointer[fs.FileInfo]
	// turn lets one command run at a time, and guards the rest.
	turn   *semaphore.Weighted
	closed bool
	// root and dir are unset until the first command.
	root *os.Root
	dir  string
	// view is nil unless it is known to describe the folder.
	view *view
	// trashed counts the things that have been moved to the trash, and emptied those removed from it.
	trashed, emptied int
}

// The folders in a stage.
const (
	viewFolder    = "view"
	historyFolder = "git"
	trashFolder   = "trash"
	spareFolder   = "spare"
)

// Stage calls run with a copy of what call.Grants may Read, and then takes over
// the changes that its grants of Write and Edit cover. Commands take turns, and
// no process may be left in the view when run returns.
//
// If run fails, or ctx or the meter stops the call before the changes have been
// judged, they may be half made. All are then discarded, and that error is returned.
//
// New files that may not leave the view, such as build output, stay in it for
// later commands that have the same grants for files.
func (w *Workspace) Stage(ctx context.Context, call host.Call, run func(View) error) (Outcome, error) {
	return w.stageIn(ctx, &w.stage, call, run)
}

func (w *Workspace) stageIn(ctx context.Context, s *stage, call host.Call, run func(View) error) (outcome Outcome, err error) {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return Outcome{}, err
	}
	defer s.turn.Release(1)
	v, err := s.takeView()
	if err != nil {
		return Outcome{}, stageError(err)
	}
	call.Scope = call.Grants.Scope("Read")
	var shown View
	err = w.locked(ctx, reading, func() (err error) {
		reader := w.newRequest(ctx, "Read", call)
		shown, err = v.show(reader)
		if stopped := reader.meter.settle(); stopped != nil {
			return stopped
		}
		return stageError(err)
	})
	if err != nil {
		return Outcome{}, err
	}

	if err = run(shown); err == nil {
		err = w.locked(ctx, writing, func() (err error) {
			judge := w.newRequest(ctx, "Read", call)
			if outcome, err = v.collect(judge); err != nil && !judge.meter.alive() {
				return judge.meter.err
			}
			return stageError(err)
		})
	}
	if err != nil {
		// The view may be huge. If this fails, the next command or Close says so.
		_ = s.clear()
		return outcome, err
	}
	s.view = v
	return outcome, nil
}

func stageError(err error) error {
	if _, worded := errors.AsType[*abi.Error](err); worded || err == nil {
		return err
	}
	return abi.Errorf(abi.ToolFailed, "the workspace cannot be staged for a command: %s", cause(err))
}

// takeView returns the view, which is made anew unless it was handed back in good order.
func (s *stage) takeView() (*view, error) {
	if s.closed {
		return nil, fs.ErrClosed
	}
	if v := s.view; v != nil {
		s.view = nil
		return v, nil
	}
	if s.root == nil {
		if err := s.open(); err != nil {
			return nil, err
		}
	}
	if err := s.clear(); err != nil {
		return nil, err
	}
	return &view{stage: s, copies: map[string]*staged{}}, s.root.Mkdir(viewFolder, 0o755)
}

func (s *stage) open() error {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(parent, "airlock-stage-")
	if err != nil {
		return err
	}
	info, err := os.Stat(dir)
	if err == nil {
		err = os.Mkdir(filepath.Join(dir, trashFolder), 0o700)
	}
	if err == nil {
		err = os.Mkdir(filepath.Join(dir, spareFolder), 0o700)
	}
	if err == nil {
		s.root, err = os.OpenRoot(dir)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	s.dir = dir
	s.identity.Store(&info)
	return nil
}

func (s *stage) clear() error {
	return errors.Join(s.trash(viewFolder), s.trash(historyFolder), s.emptyTrash())
}

func (s *stage) close() error {
	if err := s.turn.Acquire(context.Background(), 1); err != nil {
		return err
	}
	defer s.turn.Release(1)
	s.closed, s.view = true, nil
	if s.root == nil {
		return nil
	}
	err := errors.Join(s.trash(spareFolder), s.clear(), s.root.Close(), os.RemoveAll(s.dir))
	if s.root = nil; err != nil {
		return fmt.Errorf("the staged view %s cannot be removed: %w", s.dir, err)
	}
	return nil
}

// fileGrants spells out the part of an authority that decides what a view holds.
func fileGrants(authority host.Grants) string {
	var lists [][]host.Grant
	for _, list := range authority {
		lists = append(lists, slices.DeleteFunc(slices.Clone(list), func(g host.Grant) bool {
			return !slices.Contains([]string{"*", "Read", "Write", "Edit"}, g.Tool)
		}))
	}
	return fmt.Sprintf("%q", lists)
}
