package server

import (
	"context"
	"errors"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

const (
	// pollEvery is how late a server can be to see what another has done to a run.
	pollEvery = time.Second
	// maxSettle bounds the wait for a job to tidy up after its run has ended.
	maxSettle = 10 * time.Second
)

// A standing is what the store knows of a run at one moment.
type standing struct {
	ref
	// journalled is zero if the run has not begun.
	journalled  store.Summary
	hold        hold
	holdVersion int64
	state       state
}

func (r *standing) open() bool  { return r.holdVersion > 0 }
func (r *standing) begun() bool { return r.journalled.ID != "" }

// concluded says that the last attempt ended by itself, and for good.
func (r *standing) concluded() bool {
	status := r.journalled.Status
	return status == abi.Done || status == abi.Empty || status == abi.Failed && r.journalled.Reason != abi.Cancelled
}

// summary is the run as its owner sees it. An attempt that the server itself stopped is no end.
func (r *standing) summary() store.Summary {
	summary := r.journalled
	if !r.begun() {
		summary = r.hold.Stub
	}
	switch {
	case r.open():
		summary.Status, summary.Reason = store.Running, ""
	case r.concluded():
	case r.state.Verdict != nil:
		summary.Status, summary.Reason = abi.Failed, r.state.Verdict.Reason
	case r.state.Parked:
		summary.Status, summary.Reason = abi.NeedsInput, ""
	}
	return summary
}

// listens says that an answer or a decision would still reach the run.
func (r *standing) listens() bool {
	return r.state.Verdict == nil && (r.open() || r.state.Parked && !r.concluded())
}

func (r *standing) waiting() bool {
	return r.listens() && (r.state.asks() || len(r.state.undecided()) > 0)
}

func noSuchRun(id string) error { return refuse(notFound, "there is no run %.40q", id) }

// read is the one place where a run is checked against its owner. It takes the hold
// first, since that is the last thing to go when a run ends.
func (s *Server) read(ctx context.Context, run ref) (_ *standing, err error) {
	if !isName(run.id) {
		return nil, noSuchRun(run.id)
	}
	r := &standing{ref: run}
	if r.hold, r.holdVersion, err = load[hold](ctx, s.store, run.item(holdKind)); err != nil {
		return nil, err
	}
	if r.state, _, err = load[state](ctx, s.store, run.item(stateKind)); err != nil {
		return nil, err
	}
	if r.journalled, err = s.store.Run(ctx, run.id); err != nil && !errors.Is(err, journal.ErrNotFound) {
		return nil, err
	}
	var stub int64
	if !r.begun() && !r.open() {
		if r.hold.Stub, stub, err = load[store.Summary](ctx, s.store, run.item(stubKind)); err != nil {
			return nil, err
		}
	}
	if r.begun() && r.journalled.Tenant != run.tenant || !r.begun() && !r.open() && stub == 0 {
		return nil, noSuchRun(run.id)
	}
	return r, nil
}

// find is like read, but lets a run that is ending here end. So a client that has
// seen its last event gets its result, and finds its place free.
func (s *Server) find(ctx context.Context, run ref) (*standing, error) {
	j := s.jobs.get(run.id)
	held := j != nil && j.holdVersion.Load() > 0
	r, err := s.read(ctx, run)
	if err != nil || !held {
		return r, err
	}
	ended := r.journalled.Status != store.Running && r.journalled.Attempts > r.hold.Attempts
	if !r.open() || ended || j.ctx.Err() != nil {
		select {
		case <-j.done:
			return s.read(ctx, run)
		case <-time.After(maxSettle):
		case <-ctx.Done():
		}
	}
	return r, nil
}

// watch reads a run at each change, until enough says so. When ctx ends, or the server does,
// it gives the run as it last was.
func (s *Server) watch(ctx context.Context, run ref, enough func(*standing) bool) (*standing, error) {
	changed, leave := s.changes.Watch(run.id)
	defer leave()
	for {
		var poll <-chan time.Time
		if s.jobs.get(run.id) == nil {
			poll = time.After(pollEvery)
		}
		r, err := s.find(context.WithoutCancel(ctx), run)
		if err != nil || enough(r) || ctx.Err() != nil {
			return r, err
		}
		select {
		case <-changed:
		case <-poll:
		case <-ctx.Done():
		case <-s.stopped.Done():
			return r, nil
		}
	}
}
