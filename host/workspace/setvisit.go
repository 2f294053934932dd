package workspace

import (
	"cmp"
	"context"
	"maps"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

const sweepInterval = 30 * time.Second

type visitor struct{ tenant, run, workspace string }

// A visit is a folder of a set, as one run has it.
type visit struct {
	*Workspace
	// Set.mu guards these.
	calls    int
	lastUsed time.Time
}

// forRun returns the same folder with nothing written yet. It is not to be closed.
func (w *Workspace) forRun(began time.Time) *Workspace {
	return &Workspace{
		ground: w.ground, changedSince: began, revisions: map[string]*revision{},
		written: quota{limit: w.written.limit}, stage: stage{turn: semaphore.NewWeighted(1), limit: w.stage.limit},
	}
}

func (s *Set) enter(ctx context.Context, call host.Call) (*Workspace, func(), error) {
	v, err := s.visit(ctx, call)
	if err != nil {
		return nil, nil, err
	}
	return v.Workspace, func() { s.leave(v) }, nil
}

// visit returns the caller's visit, which is kept at least until leave.
func (s *Set) visit(ctx context.Context, call host.Call) (*visit, error) {
	if err := s.Check(call); err != nil {
		return nil, err
	}
	who := visitor{call.Tenant, call.Run, call.Workspace}
	if v := s.join(who, nil); v != nil {
		return v, nil
	}
	began, _, err := s.lookUp(ctx, call.Run)
	if err != nil || began.IsZero() {
		// The error is the store's, and may name a host path.
		return nil, cmp.Or(ctx.Err(), error(abi.Errorf(abi.ToolFailed, "the workspace cannot learn when this run began")))
	}
	return s.join(who, &visit{Workspace: s.folders[call.Workspace].forRun(began)}), nil
}

func (s *Set) join(who visitor, ifNew *visit) *visit {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := cmp.Or(s.visits[who], ifNew)
	if v != nil {
		s.visits[who] = v
		v.calls++
	}
	return v
}

func (s *Set) leave(v *visit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v.calls, v.lastUsed = v.calls-1, time.Now()
}

func (s *Set) keepSweeping(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-time.After(sweepInterval):
			s.sweep(ctx, now.Add(-sweepInterval))
		}
	}
}

// sweep forgets the runs that have ended, among those with no call since a time.
// It has to ask, since a run may end in another process.
func (s *Set) sweep(ctx context.Context, since time.Time) {
	inUse := func(_ visitor, v *visit) bool { return v.calls > 0 || v.lastUsed.After(since) }
	s.mu.Lock()
	idle := maps.Clone(s.visits)
	maps.DeleteFunc(idle, inUse)
	s.mu.Unlock()
	for who, v := range idle {
		if _, going, err := s.lookUp(ctx, who.run); going || err != nil {
			continue
		}
		s.mu.Lock()
		over := !inUse(who, v)
		if over {
			delete(s.visits, who)
		}
		s.mu.Unlock()
		if over {
			s.views.drop(v)
		}
	}
}
