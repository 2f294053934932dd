// Package stopwatch is a timeout that counts only active time.
package stopwatch

import (
	"context"
	"math"
	"sync"
	"time"
)

// A Stopwatch ends a context when its limit has been used.
type Stopwatch struct {
	outer *Stopwatch
	limit time.Duration
	timer *time.Timer
	end   func()

	mu sync.Mutex
	// used is the time up to since, when the watch last began to run.
	used    time.Duration
	since   time.Time
	pauses  int
	stopped bool
}

type contextKey struct{}

// Start returns a context that ends with cause. A stopwatch that ctx already has becomes the outer one.
func Start(ctx context.Context, limit, used time.Duration, cause error) (_ context.Context, _ *Stopwatch, stop func()) {
	s := &Stopwatch{limit: limit, used: used, since: time.Now()}
	s.outer, _ = ctx.Value(contextKey{}).(*Stopwatch)
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, contextKey{}, s))
	if s.end = func() { cancel(cause) }; used >= limit {
		s.end()
	}
	s.timer = time.AfterFunc(limit-used, func() {
		s.outer.endIfOverdue()
		s.end()
	})
	return ctx, s, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.stopped = true
		s.timer.Stop()
		cancel(nil)
	}
}

// endIfOverdue keeps a late timer from letting an inner context end before an outer one that is due.
func (s *Stopwatch) endIfOverdue() {
	if s == nil {
		return
	}
	if s.outer.endIfOverdue(); s.Used() >= s.limit {
		s.end()
	}
}

// Used returns the active time so far.
func (s *Stopwatch) Used() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pauses > 0 {
		return s.used
	}
	return s.used + time.Since(s.since)
}

// Left returns the time until this stopwatch, an outer one or the deadline of ctx runs out.
func (s *Stopwatch) Left(ctx context.Context) time.Duration {
	left := time.Duration(math.MaxInt64)
	if deadline, bounded := ctx.Deadline(); bounded {
		left = time.Until(deadline)
	}
	for ; s != nil; s = s.outer {
		left = min(left, s.limit-s.Used())
	}
	return left
}

// Pause does not count the time that wait takes.
func (s *Stopwatch) Pause(wait func()) {
	s.mu.Lock()
	if s.pauses++; s.pauses == 1 {
		s.used += time.Since(s.since)
		s.timer.Stop()
	}
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.pauses--; s.pauses == 0 && !s.stopped {
			s.since = time.Now()
			s.timer.Reset(s.limit - s.used)
		}
	}()
	wait()
}

// PauseAll pauses the outer stopwatches too.
func (s *Stopwatch) PauseAll(wait func()) {
	if s == nil {
		wait()
		return
	}
	s.Pause(func() { s.outer.PauseAll(wait) })
}
