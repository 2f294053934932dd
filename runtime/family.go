package runtime

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime/internal/evidence"
)

// A family is an instance's children. Those that wait their turn hold no
// instance and no goroutine. The zero value has none.
type family struct {
	// These belong to the parent's goroutine.
	born, unclaimed int
	ctx             context.Context
	cancel          context.CancelCauseFunc
	workers         sync.WaitGroup

	mu       sync.Mutex
	changed  sync.Cond
	running  int64
	queue    []*child
	finished []*child // spawned, and not yet waited for
}

type child struct {
	handle  int
	spawned bool
	spec    Spec
	// held is what the parent holds for the child's task, and later for its result.
	held int64

	done   chan struct{}
	report Report
	// lost says that the parent had no room for the result.
	lost error
}

var errOrphaned = abi.Failf(abi.Cancelled, "its parent ended first")

func (f *family) start(parent *gate, children []*child) {
	if f.ctx == nil {
		f.ctx, f.cancel = context.WithCancelCause(parent.ctx)
		f.changed.L = &f.mu
	}
	f.born += len(children)
	if children[0].spawned {
		f.unclaimed += len(children)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.queue = append(f.queue, children...)
	for range min(max(parent.limits.Parallel, 1)-f.running, int64(len(children))) {
		f.running++
		f.workers.Go(func() {
			for c := f.next(nil); c != nil; c = f.next(c) {
				c.run(f.ctx, parent)
			}
		})
	}
}

// next files the child that a worker has finished, and returns its next one.
func (f *family) next(finished *child) *child {
	f.mu.Lock()
	defer f.mu.Unlock()
	if finished != nil && finished.spawned {
		f.finished = append(f.finished, finished)
		f.changed.Signal()
	}
	if len(f.queue) == 0 {
		f.running--
		return nil
	}
	return pop(&f.queue)
}

func (f *family) nextFinished() *child {
	f.unclaimed--
	f.mu.Lock()
	defer f.mu.Unlock()
	for len(f.finished) == 0 {
		f.changed.Wait()
	}
	return pop(&f.finished)
}

func pop(queue *[]*child) *child {
	first := (*queue)[0]
	(*queue)[0], *queue = nil, (*queue)[1:]
	return first
}

// dismiss cancels the children, and waits until their bills are in.
func (f *family) dismiss() {
	if f.cancel != nil {
		f.cancel(errOrphaned)
		f.workers.Wait()
	}
}

func (c *child) run(ctx context.Context, parent *gate) {
	defer close(c.done)
	err := context.Cause(ctx)
	if err == nil {
		c.report, err = parent.runtime.options.Launcher.Launch(ctx, c.spec)
	}
	if err != nil {
		c.report = Report{Result: labelled(abi.Result{}, c.spec, "")}
		fail(&c.report.Result, err)
	}
	parent.denials.add(c.report.Result.Denials...)
	parent.unhold(c.held)
	c.spec, c.held = Spec{}, 0

	encoded, _ := json.Marshal(c.report.Result)
	size := int64(len(encoded))
	// A child that read more than its parent can hold must not bring the parent
	// down. Its checked quotations then stand in for its sources.
	if !parent.hasRoomFor(evidence.Size(c.report.Sources...)) || parent.hold(size+evidence.Size(c.report.Sources...)) != nil {
		c.report.Sources = verifiedQuotes(c.report.Result)
		if c.lost = parent.hold(size + evidence.Size(c.report.Sources...)); c.lost != nil {
			c.report = Report{}
			return
		}
	}
	c.held = size
}

// hasRoomFor keeps half of the allowance free of descendants' sources.
func (g *gate) hasRoomFor(sources int64) bool { return g.held.Load()+sources <= g.limits.Memory/2 }

// verifiedQuotes have no lines, since the child chose where its quotes break.
func verifiedQuotes(result abi.Result) (sources []host.Source) {
	for _, item := range result.Evidence {
		if item.Verified {
			sources = append(sources, host.Source{Name: item.Source, Text: item.Quote})
		}
	}
	return sources
}
