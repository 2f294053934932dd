package ledger

import (
	"context"
	"sync"
)

// wakeWaiters follows a change that may have made room along a's path.
func (a *account) wakeWaiters() {
	for node := range a.path() {
		if node.awaited {
			node.awaited = false
			a.tree.wake(node)
		}
	}
}

// lines has a process's waiting calls stand in line under the limit that blocks them. Only
// the first of a line looks again after a change, and the next when that one has left. So
// a settlement costs the same however many calls wait.
type lines struct {
	watch func(id string) (changed <-chan struct{}, stop func())

	mu        sync.Mutex
	byBlocker map[string]*line
}

type line struct {
	// first is full while a call is first. A channel serves its senders in order.
	first  chan struct{}
	length int
}

// wait repeats try, for a call of the account id, until it is no longer blocked.
func (l *lines) wait(ctx context.Context, id string, try func() (grant, error)) (int64, error) {
	closed, stop := l.watch(id)
	defer stop()
	granted, err := try()
	for granted.blocker != "" && err == nil {
		granted, err = l.waitUnder(ctx, granted.blocker, closed, try)
	}
	return granted.maxCompletion, err
}

// waitUnder returns once blocker no longer blocks the call.
func (l *lines) waitUnder(ctx context.Context, blocker string, closed <-chan struct{}, try func() (grant, error)) (grant, error) {
	joined := l.join(blocker)
	defer l.leave(blocker, joined)
	turn, changed := joined.first, (<-chan struct{})(nil)
	for {
		select {
		case turn <- struct{}{}:
			var stop func()
			changed, stop = l.watch(blocker)
			turn = nil
			defer func() { stop(); <-joined.first }()
		case <-changed:
		case <-closed:
		case <-ctx.Done():
			return grant{}, context.Cause(ctx)
		}
		if granted, err := try(); granted.blocker != blocker || err != nil {
			return granted, err
		}
	}
}

func (l *lines) join(blocker string) *line {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byBlocker == nil {
		l.byBlocker = map[string]*line{}
	}
	if l.byBlocker[blocker] == nil {
		l.byBlocker[blocker] = &line{first: make(chan struct{}, 1)}
	}
	l.byBlocker[blocker].length++
	return l.byBlocker[blocker]
}

func (l *lines) leave(blocker string, left *line) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if left.length--; left.length == 0 {
		delete(l.byBlocker, blocker)
	}
}
