package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

const defaultMaxViews = 8

// SetOptions adjust a [Set].
type SetOptions struct {
	// Options hold for each run apart. Propose and ChangedSince must not be set.
	Options
	// Run says when a run first began, and whether it is still going, in any process.
	// It is required. A file that has changed since is no evidence for that run, other
	// than the lines which the set knows to be older. A run that has ended is forgotten.
	Run func(ctx context.Context, id string) (began time.Time, going bool, err error)
	// MaxViews bounds the commands that run at once, and the staged views that are
	// kept between commands. The default is 8.
	MaxViews int
}

// A Set serves named workspaces to many runs at once, for as long as a process lives.
// Its tools work in the folder that [host.Call.Workspace] names. Runs share the files,
// and nothing else: each has its own bounds, evidence and staged view.
type Set struct {
	folders map[string]*Workspace
	lookUp  func(context.Context, string) (time.Time, bool, error)
	views   *views

	stopSweeping context.CancelFunc
	sweeping     sync.WaitGroup

	mu     sync.Mutex
	visits map[visitor]*visit
}

// OpenSet takes the folder of each name, and may be given none. The set must be closed.
func OpenSet(dirs map[string]string, options SetOptions) (*Set, error) {
	switch {
	case options.Run == nil:
		return nil, errors.New("a set of workspaces needs SetOptions.Run")
	case options.Propose || !options.ChangedSince.IsZero():
		return nil, errors.New("a set of workspaces takes neither Propose nor ChangedSince")
	case options.MaxViews < 0:
		return nil, errors.New("MaxViews must not be negative")
	}
	s := &Set{folders: map[string]*Workspace{}, lookUp: options.Run, visits: map[visitor]*visit{}}
	for _, name := range slices.Sorted(maps.Keys(dirs)) {
		if err := s.add(name, dirs[name], options.Options); err != nil {
			return nil, errors.Join(err, s.closeFolders())
		}
	}
	s.views = newViews(cmp.Or(options.MaxViews, defaultMaxViews), s.Dirs())
	var ctx context.Context
	ctx, s.stopSweeping = context.WithCancel(context.Background())
	s.sweeping.Go(func() { s.keepSweeping(ctx) })
	return s, nil
}

func (s *Set) add(name, dir string, options Options) error {
	if !host.ValidName(name) {
		return fmt.Errorf("a workspace cannot be named %q", name)
	}
	w, err := open(dir, options)
	if err != nil {
		return fmt.Errorf("the workspace %s, in %s: %w", name, dir, err)
	}
	// Writes under two names for one folder have to take turns too.
	for _, other := range s.folders {
		if other.Dir() == w.Dir() {
			w.access, w.indexes, w.listings = other.access, other.indexes, other.listings
		}
	}
	s.folders[name] = w
	return nil
}

// Dirs returns the absolute path, without links, of each name's folder.
func (s *Set) Dirs() map[string]string {
	dirs := map[string]string{}
	for name, w := range s.folders {
		dirs[name] = w.Dir()
	}
	return dirs
}

// Check returns the refusal that a call gets if it names no workspace of the set.
// It does not say which there are, since they may be another tenant's.
func (s *Set) Check(call host.Call) error {
	switch {
	case s.folders[call.Workspace] != nil:
		return nil
	case call.Workspace == "":
		return abi.Errorf(abi.Unsupported, "this run has no workspace, so there are no files to work on")
	}
	return abi.Errorf(abi.Unsupported, "this run's workspace, %.128q, is not served here", call.Workspace)
}

// Tools returns Read, Grep, Glob, Write and Edit.
func (s *Set) Tools() []host.Tool { return toolsOver(s) }

// Stage is [Workspace.Stage] in the call's workspace. One run's commands take turns, and
// those of different runs do not. A view, with its Spare, is kept until its run has
// ended or another run needs its place.
func (s *Set) Stage(ctx context.Context, call host.Call, run func(View) error) (Outcome, error) {
	v, err := s.visit(ctx, call)
	if err != nil {
		return Outcome{}, err
	}
	defer s.leave(v)
	// This comes first, so that one run never holds more than one place.
	if err := v.stage.turn.Acquire(ctx, 1); err != nil {
		return Outcome{}, err
	}
	defer v.stage.turn.Release(1)
	kept, err := s.views.take(ctx, v)
	if err != nil {
		return Outcome{}, err
	}
	defer s.views.handBack(kept)
	return v.stageIn(ctx, kept.stage, call, run)
}

// Close waits for the commands that are running, removes the staged views and
// releases the folders. Later calls of the tools fail.
func (s *Set) Close() error {
	s.stopSweeping()
	s.sweeping.Wait()
	return errors.Join(s.views.close(), s.closeFolders())
}

func (s *Set) closeFolders() (err error) {
	for _, w := range s.folders {
		err = errors.Join(err, w.Close())
	}
	return err
}
