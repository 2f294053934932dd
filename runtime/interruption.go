package runtime

import (
	"context"
	"slices"
	"sync"

	"github.com/airlock/airlock/abi"
)

// interruptions are a subtree's tool calls whose outcome nobody knows. Children's goroutines add to them too.
type interruptions struct {
	mu    sync.Mutex
	calls []abi.Interruption
}

// add leaves out those that it has: a root hears of one from the journal, and again from a child that it reuses.
func (i *interruptions) add(calls ...abi.Interruption) {
	i.mu.Lock()
	defer i.mu.Unlock()
	known := i.calls
	for _, call := range calls {
		if !slices.Contains(known, call) {
			i.calls = append(i.calls, call)
		}
	}
}

func (i *interruptions) all() []abi.Interruption {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.calls
}

// announceInterruptions has a root speak for earlier attempts, and an instance that is taken over for itself.
func (g *gate) announceInterruptions() {
	if g.past == nil {
		return
	}
	calls := g.past.interruptedHere
	if g.spec.Path == rootPath {
		calls = slices.Concat(g.past.interrupted, calls)
	}
	for _, call := range calls {
		g.emit(Event{Kind: Interrupted, Text: call.Tool, Detail: call.Args})
	}
	g.interruptions.add(calls...)
}

func (p *past) noteInterruption(ctx context.Context, kept record, list *[]abi.Interruption) error {
	if kept.Ending != nil && kept.Ending.Result.Failure == nil {
		return nil
	}
	for frame, err := range p.runtime.options.Journal.Frames(ctx, kept.Writer) {
		if err != nil {
			return notRead(err)
		}
		if !frame.ReachedTool() || hasReply(frame) {
			continue
		}
		if request, err := abi.ParseRequest(frame.Intent.Request); err == nil && p.runtime.tools.changesThings(request) {
			*list = append(*list, abi.Interruption{Path: kept.Start.Path, Tool: request.Name, Args: clipped(string(request.Args), maxDenialBytes)})
		}
	}
	return nil
}
