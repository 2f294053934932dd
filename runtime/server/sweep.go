package server

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/store"
)

const (
	sweepEvery = 2 * time.Second
	// sweepPause keeps a backlog from making a sweep of every run's end.
	sweepPause = 100 * time.Millisecond
	// adopters is the number of runs that are taken up at once.
	adopters = 8
	// maxCrashes is how often a run is resumed after its server's death. The last time it is the
	// only one with that count, so that those that merely ran beside the culprit get to finish.
	maxCrashes = 3
	// joinTime is how long a cancelled run gets to join its cluster, which must hear of the cancel.
	joinTime = 5 * time.Second
)

// holds returns the open runs of a tenant, or of all, with nothing but their holds.
func (s *Server) holds(ctx context.Context, tenant *string) (map[ref]*standing, error) {
	items, err := s.store.Items(ctx, store.ItemFilter{Tenant: tenant, Kind: holdKind})
	open := make(map[ref]*standing, len(items))
	for _, item := range items {
		r := &standing{ref: ref{item.Tenant, item.Key}, holdVersion: item.Version}
		var damage error
		if r.hold, damage = decodeItem[hold](item); damage != nil {
			s.logger.Error("a run cannot be taken up", "error", damage)
			continue
		}
		open[r.ref] = r
	}
	return open, err
}

func (s *Server) keepSweeping(ctx context.Context) {
	for first := true; ctx.Err() == nil; first = false {
		if err := s.sweep(ctx, first); err != nil && ctx.Err() == nil {
			s.logger.Error("the open runs could not be read", "error", err)
		}
		select {
		case <-s.sweepNow:
			time.Sleep(sweepPause)
		case <-time.After(sweepEvery):
		case <-ctx.Done():
		}
	}
}

// sweep takes up the open runs that no live server holds, and tells
// this server's jobs what others have done to their holds.
func (s *Server) sweep(ctx context.Context, first bool) error {
	mine := slices.DeleteFunc(s.jobs.all(), func(j *job) bool { return j.holdVersion.Load() == 0 })
	open, err := s.holds(ctx, nil)
	if err != nil {
		return err
	}
	for _, j := range mine {
		if r := open[j.ref]; r == nil || r.holdVersion != j.holdVersion.Load() {
			if err := s.recheck(ctx, j); err != nil {
				return err
			}
		}
	}
	maps.DeleteFunc(open, func(run ref, _ *standing) bool { return s.jobs.get(run.id) != nil })
	others, err := s.beacons(ctx, open, first)
	if err != nil {
		return err
	}
	s.backlog.Store(false)
	var adopting sync.WaitGroup
	places := make(chan struct{}, adopters)
	for _, r := range slices.SortedFunc(maps.Values(open), func(a, b *standing) int { return a.hold.Stub.Time.Compare(b.hold.Stub.Time) }) {
		holder := others[r.hold.Server]
		if holder.alive() || ctx.Err() != nil || s.jobs.isClosed() {
			continue
		}
		if r.hold.Server != "" && !holder.Left {
			r.hold.Crashes++
		}
		places <- struct{}{}
		adopting.Go(func() {
			defer func() { <-places }()
			s.adopt(ctx, r)
		})
	}
	adopting.Wait()
	return nil
}

func (s *Server) recheck(ctx context.Context, j *job) error {
	r, err := s.read(ctx, j.ref)
	switch {
	case err != nil && !isNotFound(err):
		return err
	case err != nil || r.hold.Server != s.id:
		j.stop(errLost)
	case r.state.Verdict != nil:
		j.stop(r.state.Verdict)
	default:
		j.holdVersion.Store(r.holdVersion)
	}
	return nil
}

func (s *Server) adopt(ctx context.Context, listed *standing) {
	err := s.tryToAdopt(ctx, listed)
	switch refused := refusalIn(err); {
	case refused != nil && refused.Code == busy:
		s.backlog.Store(true)
	case err != nil && refused == nil && !errors.Is(err, store.ErrStale) && !s.jobs.isClosed():
		s.logger.Error("a run could not be taken up", "run", listed.id, "error", err)
	}
}

func (s *Server) tryToAdopt(ctx context.Context, listed *standing) (err error) {
	r, err := s.read(ctx, listed.ref)
	if err != nil || r.holdVersion != listed.holdVersion {
		return err
	}
	h, going := listed.hold, r.journalled.Status == store.Running
	joins := going && s.options.Clustered
	// A dead server's runs can count as running for longer than its lease, and no other can begin them until then.
	if going && !joins && r.state.Verdict == nil && h.Server != s.id {
		return nil
	}
	nothingToRun := h.Crashes > maxCrashes || r.state.Verdict != nil && !joins || r.concluded() && r.journalled.Attempts > h.Attempts
	j, err := s.admit(r.ref, nothingToRun || r.state.Verdict != nil)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			s.dismiss(j)
		}
	}()
	// conclude knows the other reasons for which there is nothing to run.
	var try attempt
	var obstacle error = finalError{abi.Failf(abi.Cancelled, "the run was given up, since it was interrupted %d times: resume it to try again", h.Crashes)}
	if !nothingToRun {
		if h.Crashes == maxCrashes && !s.putOnTrial(j) {
			return refuse(busy, "another run is on trial")
		}
		if try, err = s.planAgain(j.ctx, j, r); err != nil {
			if refused := refusalIn(err); j.ctx.Err() != nil || refused != nil && refused.retryAfter > 0 && refused.Code != budgetSpent {
				return err
			}
			try, obstacle = nil, asFinal(err)
		}
		if !going {
			h.Attempts = r.journalled.Attempts
		}
	}
	var verdict finalError
	if try == nil && joins && errors.As(obstacle, &verdict) {
		try = s.joinToStop(j)
	} else if try == nil {
		try = func(context.Context) (abi.Result, error) { return abi.Result{}, obstacle }
	}
	if err := s.take(ctx, j, h, r.holdVersion); err != nil {
		return err
	}
	s.logger.Info("a run is taken up", "run", j.id, "tenant", j.tenant, "crashes", h.Crashes)
	s.launch(j, func(ctx context.Context) (abi.Result, error) {
		// A cancel that came before the job was admitted has found no job to stop.
		if err := s.update(context.WithoutCancel(ctx), j.ref, func(st *state) error {
			st.Verdict = cmp.Or(st.Verdict, verdict.Failure)
			if verdict := st.Verdict; verdict != nil && joins {
				time.AfterFunc(joinTime, func() { j.stop(verdict) })
			} else if verdict != nil {
				j.stop(verdict)
			}
			st.Parked = false
			return nil
		}); err != nil {
			return abi.Result{}, err
		}
		return try(ctx)
	})
	return nil
}

// putOnTrial makes a job the one suspect that runs, unless another is at work.
func (s *Server) putOnTrial(j *job) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if other := s.onTrial; other != nil && s.jobs.get(other.id) == other && other.waits.Load() == 0 {
		return false
	}
	s.onTrial = j
	return true
}

// joinToStop is the attempt at a cluster's run that may not go on, and has to be joined to be
// cancelled. It has no authority, in case the run has ended meanwhile and this begins it again.
func (s *Server) joinToStop(j *job) attempt {
	return func(ctx context.Context) (abi.Result, error) {
		return s.runtime.Resume(ctx, j.id, runtime.RunOptions{Tenant: j.tenant, Limits: abi.Limits{Tokens: abi.None, ToolCalls: abi.None}})
	}
}

// asFinal makes a verdict of what a client would be refused for.
func asFinal(err error) error {
	refused, reason := refusalIn(err), abi.Cancelled
	if refused == nil {
		return err
	} else if refused.Code == budgetSpent {
		reason = abi.TokensExceeded
	}
	return finalError{abi.Failf(reason, "the run cannot go on: %s", refused.Message)}
}
