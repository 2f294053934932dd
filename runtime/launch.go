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
)

// A Launcher runs one instance to its end, in this process or another. An
// error means that it could not be started.
type Launcher interface {
	Launch(ctx context.Context, spec Spec) (Report, error)
}

// A Spec is all that is needed to start an instance. It is plain data, of
// digests and names, and is trusted: it carries authority.
type Spec struct {
	Run string `json:"run"`
	// Path is "0" for the root, and "0.2" for its third child.
	Path   string `json:"path"`
	Tenant string `json:"tenant,omitempty"`
	Task   string `json:"task,omitempty"`
	// Account is the ledger account above the instance's own.
	Account string    `json:"account,omitempty"`
	Agent   abi.Agent `json:"agent"`
	Brief   abi.Brief `json:"brief"`
	// Use, PassOn and Limits are the caller's. The agent's manifest narrows them.
	Use    host.Grants `json:"use"`
	PassOn host.Grants `json:"pass_on"`
	Limits abi.Limits  `json:"limits"`
	Seed   [32]byte    `json:"seed"`
}

// A Report is what an instance leaves for its parent's host.
type Report struct {
	Result abi.Result `json:"result"`
	// Sources are what its subtree read. They serve to check the parent's
	// evidence, and the parent itself never sees them.
	Sources []host.Source `json:"sources,omitempty"`
}

func (s Spec) account() string { return s.Run + "/" + s.Path }

func (s Spec) effectiveLimits() abi.Limits {
	limits := withDefaults(s.Limits).Lower(s.Agent.Manifest.Limits)
	limits.Memory, limits.Timeout = min(max(limits.Memory, 0), maxMemory), max(limits.Timeout, 0)
	return limits
}

// Launch runs one instance in this runtime, which must have its module loaded
// and share a ledger with its parent's. It is the default [Launcher].
func (r *Runtime) Launch(ctx context.Context, spec Spec) (Report, error) {
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return Report{}, err
	}
	defer leave()
	module, loaded := r.engine.Acquire(spec.Agent.Module)
	if !loaded {
		return Report{}, abi.Failf(abi.InvalidModule, "the module of the agent %.40q is not loaded", spec.Agent.Manifest.Name)
	}
	defer r.engine.Release(spec.Agent.Module)

	g := &gate{runtime: r, spec: spec, limits: spec.effectiveLimits(), account: spec.account(), model: r.models[""].Name()}
	if g.use, g.passOn, err = authorityOf(spec); err != nil {
		return Report{}, abi.Failf(abi.InvalidModule, "the manifest of %.40q: %v", spec.Agent.Manifest.Name, err)
	}
	g.asks, _, _ = host.NarrowTo(spec.Agent.Manifest, host.Grants{{{Tool: "*"}}}, nil)
	// Bookkeeping has to go on after a cancel.
	g.books = context.WithoutCancel(ctx)
	if err := r.options.Ledger.Open(g.books, ledger.Account{ID: g.account, Parent: spec.Account, Limits: g.limits}); err != nil {
		return Report{}, fmt.Errorf("open the run's account: %w", err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, g.limits.Timeout, engine.Timeout(g.limits.Timeout))
	defer cancel()
	g.ctx = ctx
	return g.run(module), nil
}

// run takes an instance from admission to its bill.
func (g *gate) run(module *engine.Module) Report {
	options := &g.runtime.options
	started := time.Now()
	g.emit(Event{Kind: Started, Brief: &g.spec.Brief, Limits: g.limits})

	var exit engine.Exit
	if exit.Err = g.admit(module, started); exit.Err == nil {
		exit = module.Run(g.ctx, engine.Job{
			Host: g, Seed: g.spec.Seed, Start: started,
			Bounds: engine.Bounds{Memory: g.limits.Memory, Stack: options.Stack, Request: options.MaxRequest},
		})
	} else {
		g.imposed = exit.Err
	}
	imposed := exit.Err != nil && (errors.Is(exit.Err, g.imposed) || g.ctx.Err() != nil && errors.Is(asFailure(exit.Err), asFailure(context.Cause(g.ctx)).Reason))
	g.family.dismiss()
	if g.lease != nil {
		g.lease.Release()
	}

	result := g.conclude(exit.Err)
	err := options.Ledger.ReturnFuel(g.books, g.account, exit.Unspent)
	usage, closeErr := options.Ledger.Close(g.books, g.account)
	result.Usage, result.Usage.PeakMemory = usage, exit.PeakMemory
	if err = errors.Join(err, closeErr, g.recorder.end(g.books, result, exit, imposed)); err != nil && result.Failure == nil {
		fail(&result, err)
	}
	if exit.Output != "" {
		g.emit(Event{Kind: Printed, Text: exit.Output})
	}
	g.emit(Event{Kind: Finished, Result: &result})
	return Report{Result: result, Sources: g.shelf.Sources()}
}

func (g *gate) admit(module *engine.Module, started time.Time) (err error) {
	options := &g.runtime.options
	recorded := g.spec
	briefBytes, badBrief := checkBrief(g.spec.Brief, options.MaxBrief)
	if badBrief != nil {
		recorded.Brief = abi.Brief{}
	}
	if g.recorder, err = beginRecording(g.books, options, recorded, module.Binary, started); err != nil || badBrief != nil {
		return cmp.Or(badBrief, err)
	}
	if err := g.admitSchemas(); err != nil {
		return err
	}
	// A module that is too large for the run's own limit fails on that instead.
	size := min(module.StartingMemory(), g.limits.Memory) + engine.InstanceOverhead + briefBytes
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
	return nil
}
