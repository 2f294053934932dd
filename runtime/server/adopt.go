package server

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/store"
)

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
