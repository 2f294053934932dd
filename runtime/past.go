package runtime

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime/journal"
)

// A past is what the earlier attempts at a run recorded. A nil one knows nothing.
type past struct {
	runtime *Runtime
	modules *recordedModules
	places  map[string]*place
	// interrupted lists the tool calls whose outcome nobody knows.
	interrupted []abi.Interruption
}

// A place is one path of the tree.
type place struct {
	records  []record
	children []*place
	// spent is what the subtree was charged in all attempts.
	spent abi.Usage
}

func (p *place) last() record { return p.records[len(p.records)-1] }

type attemptOf struct {
	run     string
	attempt int
}

// A sharedPast is read once for all of an attempt's instances in this runtime.
type sharedPast struct {
	load  func() (*past, error)
	users int
}

func (r *Runtime) pastOf(ctx context.Context, spec Spec) (_ *past, forget func(), _ error) {
	if spec.Attempt == 0 {
		return nil, func() {}, nil
	}
	key := attemptOf{spec.Run, spec.Attempt}
	r.mu.Lock()
	shared := r.pasts[key]
	if shared == nil {
		shared = &sharedPast{load: sync.OnceValues(func() (*past, error) { return r.readPast(context.WithoutCancel(ctx), key) })}
		r.pasts[key] = shared
	}
	shared.users++
	r.mu.Unlock()
	loaded, err := shared.load()
	forget = func() {
		r.mu.Lock()
		shared.users--
		last := shared.users == 0
		if last {
			delete(r.pasts, key)
		}
		r.mu.Unlock()
		if last && loaded != nil {
			loaded.modules.release()
		}
	}
	if err != nil {
		forget()
	}
	return loaded, forget, err
}

func (r *Runtime) readPast(ctx context.Context, before attemptOf) (*past, error) {
	records, err := recordsOf(ctx, r.options.Journal, before.run)
	if err != nil {
		return nil, err
	}
	p := &past{runtime: r, places: map[string]*place{}, modules: &recordedModules{engine: r.engine, from: r.options.Journal}}
	for _, kept := range records {
		if kept.Start.Attempt >= before.attempt {
			continue
		}
		p.add(kept)
		if err := p.noteInterruption(ctx, kept); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// add relies on a parent's record beginning before its children's.
func (p *past) add(kept record) {
	path := kept.Start.Path
	if p.places[path] == nil {
		p.places[path] = &place{}
		if parent := p.places[parentOf(path)]; parent != nil {
			parent.children = append(parent.children, p.places[path])
		}
	}
	p.places[path].records = append(p.places[path].records, kept)
	for ; p.places[path] != nil; path = parentOf(path) {
		p.places[path].spent = p.places[path].spent.Plus(kept.Spent)
	}
}

func parentOf(path string) string { return path[:max(strings.LastIndexByte(path, '.'), 0)] }

func (p *past) spentUnder(path string) abi.Usage {
	if p == nil || p.places[path] == nil {
		return abi.Usage{}
	}
	return p.places[path].spent
}

// recordsFor returns the earlier goes at the same task in the same place.
func (p *past) recordsFor(spec Spec) []record {
	if p == nil || p.places[spec.Path] == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.places[spec.Path].records), func(r record) bool { return r.spec.Request != spec.Request })
}

// recognise gives a child that ran before the code and the brief that it had then,
// even if the agent's file has changed. Its grants and limits are the present ones.
func (p *past) recognise(spec *Spec) bool {
	records := p.recordsFor(*spec)
	if len(records) == 0 {
		return false
	}
	earlier := records[len(records)-1].spec
	spec.Agent.Module, spec.Agent.Entry, spec.Agent.Config = earlier.Agent.Module, earlier.Agent.Entry, earlier.Agent.Config
	// A brief that was refused is not recorded.
	if earlier.Brief.Goal == spec.Brief.Goal {
		spec.Brief = earlier.Brief
	}
	return true
}

// ended returns the last go at a child's task, if that is also the last in its place and has an ending.
func (p *past) ended(spec Spec) (*place, *journal.Ending) {
	if p == nil || p.places[spec.Path] == nil || p.places[spec.Path].last().spec.Request != spec.Request {
		return nil, nil
	}
	return p.places[spec.Path], p.places[spec.Path].last().Ending
}

// stands reports whether a child's recorded result needs no further work.
func (p *past) stands(spec Spec) bool {
	at, ending := p.ended(spec)
	if ending == nil || spec.Path == rootPath || ending.Result.Status == abi.NeedsInput || at.spoiled(spec.Redo) {
		return false
	}
	failure := ending.Result.Failure
	return failure == nil || failure.Reason != abi.Cancelled && failure.Reason != abi.ModelError
}

// spoiled reports whether a higher limit or a mended server could improve a subtree's result.
func (p *place) spoiled(redo int) bool {
	last := p.last()
	if last.Start.Attempt >= redo || last.Ending == nil {
		return false
	}
	result := last.Ending.Result
	if result.Failure != nil {
		return result.Failure.Reason != abi.Cancelled
	}
	return result.Truncated || slices.ContainsFunc(p.children, func(child *place) bool { return child.spoiled(redo) })
}

// reuse returns the report of a child that has ended. Its tokens and calls are
// in the bill already. Fuel and children are counted afresh in each attempt.
func (p *past) reuse(ctx context.Context, spec Spec) (Report, error) {
	at, ending := p.ended(spec)
	books, usage := p.runtime.options.Ledger, ending.Result.Usage
	if _, err := books.TakeFuel(ctx, spec.Account, usage.Fuel, usage.Fuel); err != nil {
		return Report{}, err
	}
	if err := books.Count(ctx, spec.Account, fmt.Sprintf("%s@%d", spec.account(), spec.Attempt), ledger.Children, usage.Children); err != nil {
		return Report{}, err
	}
	sources, err := p.sourcesUnder(ctx, at, nil)
	return Report{Result: ending.Result, Log: ending.Log, Sources: sources}, err
}

func (p *past) sourcesUnder(ctx context.Context, at *place, sources []host.Source) (_ []host.Source, err error) {
	for frame, err := range p.runtime.options.Journal.Frames(ctx, at.last().Writer) {
		if err != nil {
			return nil, notRead(err)
		}
		if frame.Outcome != nil {
			sources = append(sources, frame.Outcome.Sources...)
		}
	}
	for _, child := range at.children {
		if sources, err = p.sourcesUnder(ctx, child, sources); err != nil {
			return nil, err
		}
	}
	return sources, nil
}

func (p *past) noteInterruption(ctx context.Context, kept record) error {
	if kept.Ending != nil && kept.Ending.Result.Failure == nil {
		return nil
	}
	for frame, err := range p.runtime.options.Journal.Frames(ctx, kept.Writer) {
		if err != nil {
			return notRead(err)
		}
		if frame.Stake == nil || hasReply(frame) {
			continue
		}
		if request, err := abi.ParseRequest(frame.Intent.Request); err == nil && p.runtime.tools.changesThings(request) {
			p.interrupted = append(p.interrupted, abi.Interruption{Path: kept.Start.Path, Tool: request.Name, Args: clipped(string(request.Args), maxDenialBytes)})
		}
	}
	return nil
}
