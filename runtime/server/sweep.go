package server

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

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
