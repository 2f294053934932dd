// Package wake tells goroutines that something which they watch has changed.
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

// A Board holds who watches which topic. Its zero value is ready, and safe for concurrent use.
type Board struct {
	mu      sync.Mutex
	byTopic map[string]map[Signal]bool
}

// Watch signals on changed each time that a topic is woken. Signals that are not yet received merge.
func (b *Board) Watch(topic string) (changed <-chan struct{}, stop func()) {
	signal := NewSignal()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byTopic == nil {
		b.byTopic = map[string]map[Signal]bool{}
	}
	if b.byTopic[topic] == nil {
		b.byTopic[topic] = map[Signal]bool{}
	}
	b.byTopic[topic][signal] = true
	return signal, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if delete(b.byTopic[topic], signal); len(b.byTopic[topic]) == 0 {
			delete(b.byTopic, topic)
		}
	}
}

// Wake signals those who watch a topic.
func (b *Board) Wake(topic string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	send(b.byTopic[topic])
}

// WakeAll signals everyone.
func (b *Board) WakeAll() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, signals := range b.byTopic {
		send(signals)
	}
}

func send(signals map[Signal]bool) {
	for signal := range signals {
		signal.Send()
	}
}
