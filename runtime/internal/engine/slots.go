package engine

import (
	"container/list"
	"context"
	"sync"
)

// slots limits how many guests execute at once, so that a crowd of busy ones
// waits here and not in Go's run queue, ahead of timers and the network.
//
// Guests that have just started or had a reply queue apart from those that
// used up a slice, and the two queues take turns. So a guest that mostly waits
// is served at once, however many others spin.
type slots struct {
	mu          sync.Mutex
	free        int
	fresh, busy list.List
	busyIsNext  bool
}

func newSlots(count int) *slots { return &slots{free: count} }

// take waits for a slot, and reports false if ctx ended first.
func (s *slots) take(ctx context.Context) bool {
	s.mu.Lock()
	if s.free > 0 {
		s.free--
		s.mu.Unlock()
		return true
	}
	return s.waitAndUnlock(ctx, &s.fresh)
}

// yield lets a waiting guest go first, and reports whether the caller has a slot again.
func (s *slots) yield(ctx context.Context) bool {
	s.mu.Lock()
	if !s.handOver() {
		s.mu.Unlock()
		return true
	}
	return s.waitAndUnlock(ctx, &s.busy)
}

func (s *slots) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.handOver() {
		s.free++
	}
}

func (s *slots) handOver() bool {
	queue := &s.fresh
	if s.busy.Len() > 0 && (s.busyIsNext || s.fresh.Len() == 0) {
		queue = &s.busy
	}
	if queue.Len() == 0 {
		return false
	}
	s.busyIsNext = queue == &s.fresh
	close(queue.Remove(queue.Front()).(chan struct{}))
	return true
}

func (s *slots) waitAndUnlock(ctx context.Context, queue *list.List) bool {
	turn := make(chan struct{})
	place := queue.PushBack(turn)
	s.mu.Unlock()
	select {
	case <-turn:
		return true
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-turn:
		return true
	default:
		queue.Remove(place)
		return false
	}
}
