package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime/internal/engine"
	"github.com/airlock/airlock/runtime/internal/stopwatch"
)

// An asker carries an instance's questions to its parent, or to the user.
type asker = func(context.Context, Report) ([]string, error)

// A program is what sends a gate its requests: a module, or a function of the host's.
type program struct {
	run    func(*gate) engine.Exit
	memory int64
	binary []byte
}

// Launch runs one instance in this runtime, which must have its module loaded and
// share a ledger and a journal with its parent's. It is the default [Launcher].
func (r *Runtime) Launch(ctx context.Context, spec Spec, ask func(context.Context, Report) ([]string, error)) (Report, error) {
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return Report{}, err
	}
	defer leave()
	earlier, forget, err := r.pastOf(ctx, spec)
	if err != nil {
		return Report{}, err
	}
	defer forget()
	if w := earlier.of(spec); w.endedIn(spec.Attempt) || spec.Path != rootPath && w.stands(spec, false) {
		return earlier.reuse(ctx, spec)
	}
	if earlier.of(spec) != nil {
		if _, err := earlier.modules.load(ctx, spec.Agent.Module); err != nil {
			return Report{}, err
		}
	}
	module, loaded := r.engine.Acquire(spec.Agent.Module)
	if !loaded {
		return Report{}, abi.Failf(abi.InvalidModule, "the module of the agent %.40q is not loaded", spec.Agent.Manifest.Name)
	}
	defer r.engine.Release(spec.Agent.Module)
	return r.launch(ctx, spec, ask, earlier, program{
		memory: module.StartingMemory(), binary: module.Binary,
		run: func(g *gate) engine.Exit {
			return module.Run(g.ctx, engine.Job{
				Host: g, Seed: spec.Seed, Start: g.clock,
				Bounds: engine.Bounds{Memory: g.limits.Memory, Stack: r.options.Stack, Request: r.options.MaxRequest},
			})
		},
	})
}

func (r *Runtime) launch(ctx context.Context, spec Spec, ask asker, earlier *past, p program) (_ Report, err error) {
	if err := r.checkRoot(spec); err != nil {
		return Report{}, err
	}
	g := &gate{
		runtime: r, spec: spec, limits: spec.effectiveLimits(), account: spec.account(),
		model: r.models[""].Name(), asker: ask, past: earlier,
	}
	if g.use, g.passOn, err = authorityOf(spec); err != nil {
		return Report{}, abi.Failf(abi.InvalidModule, "the manifest of %.40q: %v", spec.Agent.Manifest.Name, err)
	}
	g.asks, _, _ = host.NarrowTo(spec.Agent.Manifest, host.Grants{{{Tool: "*"}}}, nil)
	// Bookkeeping has to go on after a cancel.
	g.books = context.WithoutCancel(ctx)
	if g.tape, err = earlier.tapeOf(g.books, spec); err != nil {
		return Report{}, err
	}
	if g.clock = g.tape.clock; g.clock.IsZero() {
		g.clock = time.Now()
	}
	g.family.heldBack = g.tape.playing()
	account := ledger.Account{ID: g.account, Parent: spec.Account, Limits: g.limits, Spent: g.tape.spent, Attempt: spec.Attempt, Takeover: spec.Takeover}
	if err := r.options.Ledger.Open(g.books, account); err != nil {
		return Report{}, fmt.Errorf("open the run's account: %w", err)
	}
	var stop func()
	g.ctx, g.watch, stop = stopwatch.Start(ctx, g.limits.Timeout, g.tape.active, engine.Timeout(g.limits.Timeout))
	defer stop()
	return g.run(p), nil
}

// run takes an instance from admission to its bill.
func (g *gate) run(p program) Report {
	books := g.runtime.options.Ledger
	g.emit(Event{Kind: Started, Brief: &g.spec.Brief, Limits: g.limits})
	g.announceInterruptions()

	var exit engine.Exit
	if exit.Err = g.admit(p); exit.Err == nil {
		exit = p.run(g)
	} else {
		g.imposed = exit.Err
	}
	imposed := exit.Err != nil && (errors.Is(exit.Err, g.imposed) || g.ctx.Err() != nil && errors.Is(asFailure(exit.Err), asFailure(context.Cause(g.ctx)).Reason))
	g.family.dismiss()
	if g.lease != nil {
		g.lease.Release()
	}

	report := g.report(exit.Err)
	err := books.ReturnFuel(g.books, g.account, exit.Unspent)
	usage, closeErr := books.Close(g.books, g.account)
	usage.PeakMemory, usage.PeakWindow = exit.PeakMemory, max(usage.PeakWindow, g.tape.peakWindow)
	report.Result.Usage, report.Result.Interrupted, report.Sources = usage, g.interruptions.all(), g.shelf.Sources()
	if err = errors.Join(err, closeErr, g.recordEnd(report, exit, imposed)); err != nil && report.Result.Failure == nil {
		fail(&report.Result, err)
	}
	if exit.Output != "" {
		g.emit(Event{Kind: Printed, Text: exit.Output})
	}
	g.emit(Event{Kind: Finished, Result: new(report.Result)})
	return report
}

func (g *gate) admit(p program) (err error) {
	recorded := g.spec
	briefBytes, badBrief := checkBrief(g.spec, g.runtime.options)
	if badBrief != nil {
		recorded.Brief, recorded.Artifacts = abi.Brief{}, nil
	}
	if err := g.recordStart(recorded, p.binary); err != nil || badBrief != nil {
		return cmp.Or(badBrief, err)
	}
	if err := g.admitSchemas(); err != nil {
		return err
	}
	if err := g.admitToWindow(); err != nil {
		return err
	}
	// A module that is too large for the run's own limit fails on that instead.
	size := min(p.memory, g.limits.Memory) + engine.InstanceOverhead + briefBytes + g.tape.size
	if g.lease, err = g.runtime.pool.Admit(g.ctx, size, g.spec.Path != rootPath); err != nil {
		return err
	}
	// What the operator attached was not written by an agent, so it can be quoted.
	if g.spec.Path == rootPath {
		for _, resource := range g.spec.Brief.Resources {
			if resource.Content != "" {
				g.shelf.Add(host.Source{Name: resource.Name, Line: 1, Text: resource.Content})
			}
		}
	}
	g.inheritEchoes()
	return nil
}
