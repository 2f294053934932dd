// Package wake tells goroutines that something they watch has changed.
package wake

import "sync"

// A Signal holds at most one wake-up, so that sending never waits.
type Signal chan struct{}

// NewSignal returns a signal that has not been sent.
func NewSignal() Signal { return make(Signal, 1) }

// Send wakes the receiver, now or when it next looks.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// A Board has the signals of those who watch each key, and nothing for other keys.
// The zero value is ready for concurrent use.
type Board struct {
	mu       sync.Mutex
	watchers map[string]map[Signal]bool
}

// Watch returns a signal that gets each Notify of the key, until leave.
func (b *Board) Watch(key string) (changed Signal, leave func()) {
	changed = NewSignal()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.watchers == nil {
		b.watchers = map[string]map[Signal]bool{}
	}
	if b.watchers[key] == nil {
		b.watchers[key] = map[Signal]bool{}
	}
	b.watchers[key][changed] = true
	return changed, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if delete(b.watchers[key], changed); len(b.watchers[key]) == 0 {
			delete(b.watchers, key)
		}
	}
}

// Notify wakes all who watch the key.
func (b *Board) Notify(key string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for changed := range b.watchers[key] {
		changed.Send()
	}
}
