package runtime

import (
	"context"
	"slices"
	"sync"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/internal/tokens"
)

// A family is an instance's children. Those that wait their turn hold no
// instance and no goroutine. The zero value has none.
type family struct {
	// These belong to the parent's goroutine.
	parent   *gate
	children []*child
	// due counts the children from which wait is to return a result.
	due        int
	ctx        context.Context
	cancel     context.CancelCauseFunc
	goroutines sync.WaitGroup

	preamble tokens.Preamble

	mu      sync.Mutex
	changed sync.Cond
	// heldBack keeps children from starting while a resumed parent catches up with its journal.
	heldBack bool
	running  int64
	queue    []*child
	// inbox holds the children that are due and have news, the earliest first.
	inbox []*child
}

var (
	errDismissed = abi.Failf(abi.Cancelled, "its parent cancelled it")
)

// isOrphaned compares by value, since the cause may have come from another process.
func isOrphaned(cause error) bool { return *asFailure(cause) == *lineage.ErrOrphaned }

func (f *family) start(parent *gate, children []*child, due bool) {
	if f.parent == nil {
		f.ctx, f.cancel = context.WithCancelCause(context.WithValue(parent.ctx, familyKey{}, f))
		f.parent, f.changed.L = parent, &f.mu
	}
	f.children = append(f.children, children...)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, c := range children {
		if due {
			f.expect(c)
		}
	}
	f.queue = append(f.queue, children...)
	f.schedule()
}

// schedule gives free places to the children in the queue. Like expect, announce
// and vacate, it needs the lock.
func (f *family) schedule() {
	for !f.heldBack && len(f.queue) > 0 && f.running < max(f.parent.limits.Parallel, 1) {
		c := pop(&f.queue)
		if c.ended {
			continue
		}
		c.hasPlace = true
		f.running++
		if c.cancel != nil {
			c.wake <- struct{}{}
			continue
		}
		ctx, cancel := context.WithCancelCause(f.ctx)
		c.cancel, c.wake = cancel, make(chan struct{}, 1)
		f.goroutines.Go(func() {
			defer cancel(nil)
			f.run(ctx, c)
		})
	}
}

func (f *family) vacate(c *child) {
	if c.hasPlace {
		c.hasPlace = false
		f.running--
		f.schedule()
	}
}

func (f *family) expect(c *child) {
	c.due = true
	f.due++
	if c.news != nil {
		f.inbox = append(f.inbox, c)
	}
}

// announce replaces any question that the parent has not yet seen.
func (f *family) announce(c *child, latest *news) {
	if c.news != nil {
		f.parent.unhold(c.news.held())
	} else if c.due {
		f.inbox = append(f.inbox, c)
	}
	c.news = latest
	f.changed.Broadcast()
}

func (f *family) run(ctx context.Context, c *child) {
	if err := context.Cause(ctx); err != nil && (f.parent.spec.Takeover == 0 || f.ctx.Err() != nil) {
		f.end(c, failedToStart(c.spec, err))
	} else {
		f.launch(ctx, c)
	}
}

func (f *family) launch(ctx context.Context, c *child) {
	report, err := f.parent.runtime.options.Launcher.Launch(ctx, c.spec, func(ctx context.Context, asking Report) ([]string, error) {
		return f.park(ctx, c, asking)
	})
	if err != nil {
		report = failedToStart(c.spec, err)
	}
	f.end(c, report)
}

func (f *family) end(c *child, report Report) {
	f.parent.denials.add(report.Result.Denials...)
	f.parent.interruptions.add(report.Result.Interrupted...)
	f.parent.unhold(c.held)
	latest := f.parent.receive(c.handle, report)
	f.mu.Lock()
	defer f.mu.Unlock()
	c.spec, c.held, c.ended = c.spec.bare(), 0, true
	f.announce(c, latest)
	f.vacate(c)
}

// take waits for news of one child or, given nil, of whichever is next.
func (f *family) take(c *child) (*child, *news) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for c == nil && len(f.inbox) == 0 || c != nil && c.news == nil {
		f.changed.Wait()
	}
	if c == nil {
		c = pop(&f.inbox)
	} else if c.due {
		f.inbox = slices.DeleteFunc(f.inbox, func(other *child) bool { return other == c })
	}
	if c.due {
		c.due = false
		f.due--
	}
	taken := c.news
	c.news = nil
	c.question.takeAnswers(f.parent)
	c.question = question{}
	if !taken.lost() && !c.ended {
		c.question = questionIn(taken.report)
	}
	return c, taken
}

// stop ends one child, and waits until its bill is in.
func (f *family) stop(c *child) {
	f.mu.Lock()
	c.question.answered = true
	queued := c.cancel == nil && !c.ended
	if queued {
		c.ended = true
	} else if !c.ended {
		c.cancel(errDismissed)
	}
	for !c.ended {
		f.changed.Wait()
	}
	f.mu.Unlock()
	switch {
	// After a takeover, a child that waits its turn here may be at work elsewhere.
	case queued && f.parent.spec.Takeover > 0 && !f.heldBack:
		ctx, cancel := context.WithCancelCause(f.ctx)
		cancel(errDismissed)
		f.launch(ctx, c)
	case queued:
		f.end(c, failedToStart(c.spec, errDismissed))
	}
}

// release lets the children go that were held back.
func (f *family) release() {
	if !f.heldBack {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.heldBack = false
	if f.parent != nil {
		f.schedule()
	}
}

// dismiss cancels the children, and waits until their bills are in.
func (f *family) dismiss() {
	if f.parent != nil {
		f.cancel(lineage.ErrOrphaned)
		f.goroutines.Wait()
	}
}

func pop(queue *[]*child) *child {
	first := (*queue)[0]
	(*queue)[0], *queue = nil, (*queue)[1:]
	return first
}
