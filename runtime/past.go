package runtime

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/journal"
)

// A past is what the earlier attempts at a run recorded, and for a takeover the present one too. A nil one knows nothing.
type past struct {
	runtime *Runtime
	modules *recordedModules
	// works is keyed by [Spec.Work].
	works map[string]*work
	// interrupted lists the tool calls whose outcome nobody knows: for a root those of earlier
	// attempts, and those of the instance that is taken over in this one.
	interrupted, interruptedHere []abi.Interruption
}

// A work is all the goes at one task of one parent, whichever handles they had.
type work struct {
	records  []record
	parent   *work
	children []*work
	// spent is what the subtree was charged in all attempts, and active the least
	// that the agent is known to have used of its timeout.
	spent  abi.Usage
	active time.Duration
}

func (w *work) last() record { return w.records[len(w.records)-1] }

// of returns nil for a task that has not run before.
func (p *past) of(spec Spec) *work {
	if p == nil {
		return nil
	}
	return p.works[spec.Work]
}

type attemptOf struct {
	run     string
	attempt int
}

// A sharedPast is read once for all of an attempt's instances in this runtime.
type sharedPast struct {
	load  func() (*past, error)
	users int
}

// pastLinger is how long a worker keeps a past for the run's next child. Read anew
// for each, it would take time that grows with the square of their number.
const pastLinger = 30 * time.Second

func (r *Runtime) launchesElsewhere() bool { return r.options.Launcher != Launcher(r) }

// ownPast is for a journal that may still grow, so that no other instance can use the reading.
func (r *Runtime) ownPast(ctx context.Context, spec Spec) (_ *past, forget func(), _ error) {
	p, err := r.readPast(context.WithoutCancel(ctx), spec)
	if errors.Is(err, journal.ErrNotFound) {
		return nil, func() {}, nil
	}
	return p, func() { p.modules.release() }, err
}

func (r *Runtime) pastOf(ctx context.Context, spec Spec) (_ *past, forget func(), _ error) {
	if spec.Takeover > 0 {
		return r.ownPast(ctx, spec)
	}
	if spec.Attempt == 0 {
		return nil, func() {}, nil
	}
	key := attemptOf{spec.Run, spec.Attempt}
	r.mu.Lock()
	shared := r.pasts[key]
	if shared == nil {
		shared = &sharedPast{load: sync.OnceValues(func() (*past, error) { return r.readPast(context.WithoutCancel(ctx), spec.bare()) })}
		r.pasts[key] = shared
	}
	shared.users++
	r.mu.Unlock()
	loaded, err := shared.load()
	leave := func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if shared.users--; shared.users > 0 {
			return
		}
		if delete(r.pasts, key); loaded != nil && r.closing.Err() == nil {
			loaded.modules.release()
		}
	}
	if err != nil {
		leave()
	} else if spec.Path != rootPath && r.launchesElsewhere() {
		return loaded, func() { time.AfterFunc(pastLinger, leave) }, nil
	}
	return loaded, leave, err
}

func (r *Runtime) readPast(ctx context.Context, spec Spec) (*past, error) {
	records, err := recordsOf(ctx, r.options.Journal, spec.Run)
	if err != nil {
		return nil, err
	}
	p := &past{runtime: r, works: map[string]*work{}, modules: &recordedModules{engine: r.engine, from: r.options.Journal}}
	// A record's parent is the last one that began at the path above it.
	atPath := map[string]*work{}
	for _, kept := range records {
		attempt := kept.Start.Attempt
		if attempt > spec.Attempt || attempt == spec.Attempt && spec.Takeover == 0 {
			continue
		}
		atPath[kept.Start.Path] = p.add(kept, atPath[lineage.Parent(kept.Start.Path)])
		if attempt < spec.Attempt && spec.Path == rootPath {
			err = p.noteInterruption(ctx, kept, &p.interrupted)
		} else if attempt == spec.Attempt && kept.Start.Path == spec.Path {
			err = p.noteInterruption(ctx, kept, &p.interruptedHere)
		}
		if err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *past) add(kept record, parent *work) *work {
	added := p.works[kept.spec.Work]
	if added == nil {
		added = &work{parent: parent}
		p.works[kept.spec.Work] = added
		if parent != nil {
			parent.children = append(parent.children, added)
		}
	}
	added.records = append(added.records, kept)
	// A parent that died while it waited has left no word of that time, but its children have.
	var active []time.Duration
	if kept.Ending != nil {
		active = append([]time.Duration{kept.Ending.Active}, kept.Ending.ActiveAbove...)
	}
	for w := added; w != nil; w = w.parent {
		w.spent = w.spent.Plus(kept.Spent)
		if len(active) > 0 {
			w.active, active = max(w.active, active[0]), active[1:]
		}
	}
	return added
}
