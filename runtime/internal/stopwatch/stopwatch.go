// Package stopwatch is a timeout for a tree of workers, which stands still while
// nobody in the tree works and somebody waits for an answer.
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

	// mu is shared by the whole tree.
	mu *sync.Mutex
	// used is the time up to since, when the watch last began to run.
	used  time.Duration
	since time.Time
	// working and asking count the workers in the subtree.
	working, asking int
}

type contextKey struct{}

// Start returns a context that ends with cause. A stopwatch that ctx already has becomes the outer one.
func Start(ctx context.Context, limit, used time.Duration, cause error) (_ context.Context, _ *Stopwatch, stop func()) {
	s := &Stopwatch{limit: limit, used: used, since: time.Now(), mu: new(sync.Mutex)}
	if outer, nested := ctx.Value(contextKey{}).(*Stopwatch); nested {
		s.outer, s.mu = outer, outer.mu
	}
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, contextKey{}, s))
	s.end = func() { cancel(cause) }
	if used >= limit {
		s.end()
	}
	s.timer = time.AfterFunc(limit-used, func() {
		s.outer.endIfOverdue()
		s.end()
	})
	s.count(1, 0)
	return ctx, s, func() {
		s.count(-1, 0)
		s.timer.Stop()
		cancel(nil)
	}
}

// endIfOverdue keeps a late timer from letting an inner context end before an outer one that is due.
func (s *Stopwatch) endIfOverdue() {
	if s == nil {
		return
	}
	s.outer.endIfOverdue()
	if s.Used() >= s.limit {
		s.end()
	}
}

func (s *Stopwatch) still() bool { return s.working == 0 && s.asking > 0 }

func (s *Stopwatch) count(working, asking int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; s != nil; s = s.outer {
		was := s.still()
		s.working += working
		s.asking += asking
		switch is := s.still(); {
		case is && !was:
			s.used += time.Since(s.since)
			s.timer.Stop()
		case was && !is:
			s.since = time.Now()
			s.timer.Reset(s.limit - s.used)
		}
	}
}

// Idle runs wait, during which the worker depends on those below it.
func (s *Stopwatch) Idle(wait func()) {
	s.count(-1, 0)
	defer s.count(1, 0)
	wait()
}

// Ask runs wait, during which the worker depends on an answer.
func (s *Stopwatch) Ask(wait func()) {
	s.count(-1, 1)
	defer s.count(1, -1)
	wait()
}

// Used returns the time that has counted so far.
func (s *Stopwatch) Used() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.still() {
		return s.used
	}
	return s.used + time.Since(s.since)
}

// UsedAbove returns what each outer stopwatch has used, the nearest first.
func (s *Stopwatch) UsedAbove() (used []time.Duration) {
	for outer := s.outer; outer != nil; outer = outer.outer {
		used = append(used, outer.Used())
	}
	return used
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
