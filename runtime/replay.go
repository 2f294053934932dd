package runtime

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/engine"
	"github.com/airlock/airlock/runtime/internal/meter"
	"github.com/airlock/airlock/runtime/journal"
)

// FuelSchedule returns the version of the prices in fuel. A run replays exactly only under the one that it had.
func FuelSchedule() int { return meter.Version }

// maxReplayModules is about how many modules a replay keeps loaded.
const maxReplayModules = 8

// ReplayOptions say where a run is, and what it is held against.
type ReplayOptions struct {
	// From holds the run and its modules. The default is the runtime's journal.
	From journal.Reader
	// Changed are loaded agents that stand in for the recorded ones of the same names,
	// as a regression test. Their requests must be the same, but not their fuel. If
	// there is one and no agent has its name, it stands in for the root.
	Changed []abi.Agent
}

// A Divergence is the first point at which a replay differs from its journal.
type Divergence struct {
	Path string
	// Attempt counts the times that the run had been resumed.
	Attempt int
	// Seq is the number of the instance's requests that were the same.
	Seq        int
	Difference string
}

func (d *Divergence) Error() string {
	return fmt.Sprintf("instance %s differs from the journal at request %d: %s", d.Path, d.Seq, d.Difference)
}

// Replay runs every instance of a journalled run again, with no model, tool or
// ledger. If each makes the same requests, burns the same fuel and ends the same
// way, it returns the run's result. If not, the error is a [*Divergence]. An
// instance whose process died is replayed as far as it got.
//
// The journal need not be trusted. Its instances run one at a time within the
// runtime's bounds, but for as long as it says, so give ctx a deadline.
func (r *Runtime) Replay(ctx context.Context, runID string, options ReplayOptions) (abi.Result, error) {
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return abi.Result{}, err
	}
	defer leave()
	if options.From == nil {
		options.From = r.options.Journal
	}
	records, err := recordsOf(ctx, options.From, runID)
	if err != nil {
		return abi.Result{}, err
	}
	changed, err := standIns(records, options.Changed)
	if err != nil {
		return abi.Result{}, err
	}
	modules := &recordedModules{engine: r.engine, from: options.From}
	defer modules.release()
	var result abi.Result
	// A parent's journal holds its children's results, so each instance replays alone.
	for _, kept := range records {
		if len(modules.loaded) > maxReplayModules {
			modules.release()
		}
		if err := r.replay(ctx, modules, &player{recorded: kept, changed: changed[kept.Start.Agent]}); err != nil {
			return abi.Result{}, err
		}
		if kept.Start.Path == rootPath && kept.Ending != nil {
			result = kept.Ending.Result
		} else if kept.Start.Path == rootPath {
			result = failedToStart(kept.spec, abi.Failf(abi.Cancelled, "the run has not ended: its process died, or still runs")).Result
		}
	}
	return result, nil
}

func standIns(records []record, changed []abi.Agent) (map[string]*abi.Agent, error) {
	byName := map[string]*abi.Agent{}
	for _, agent := range changed {
		name := agent.Manifest.Name
		switch {
		case slices.ContainsFunc(records, func(r record) bool { return r.Start.Agent == name }):
			byName[name] = &agent
		case len(changed) == 1:
			byName[records[0].Start.Agent] = &agent
		default:
			return nil, fmt.Errorf("no agent of the run is named %q", name)
		}
	}
	return byName, nil
}

func (r *Runtime) replay(ctx context.Context, modules *recordedModules, p *player) error {
	start, spec := p.recorded.Start, p.recorded.spec
	digest := spec.Agent.Module
	if p.changed != nil {
		digest = p.changed.Module
	}
	switch {
	case spec.Agent.Module == "" || p.recorded.Frames == 0 && !p.mustEndAlone() && p.stopsAtLastFrame():
		return nil
	case start.Meter != meter.Version && p.changed == nil:
		return fmt.Errorf("instance %s ran under version %d of the fuel schedule, and this is version %d", start.Path, start.Meter, meter.Version)
	case start.Stack <= 0 || start.MaxRequest <= 0:
		return fmt.Errorf("the journal is damaged: instance %s has no bound on its stack or its requests", start.Path)
	case start.Stack > r.options.Stack:
		return fmt.Errorf("instance %s ran with a stack of %s, which is more than is allowed here (setting: stack)", start.Path, abi.Size(start.Stack))
	case start.MaxRequest > r.options.MaxRequest:
		return fmt.Errorf("instance %s ran with requests of up to %s, which is more than is allowed here (setting: max-request)", start.Path, abi.Size(start.MaxRequest))
	}
	module, err := modules.load(ctx, digest)
	if err != nil {
		return err
	}
	memory := spec.effectiveLimits().Memory
	lease, err := r.pool.Admit(ctx, min(module.StartingMemory(), memory)+engine.InstanceOverhead, false)
	if err != nil {
		return err
	}
	defer lease.Release()
	next, stop := iter.Pull2(modules.from.Frames(ctx, p.recorded.Writer))
	defer stop()
	p.next, p.grow = next, lease.Grow
	exit := module.Run(ctx, engine.Job{
		Host: p, Seed: spec.Seed, Start: start.Clock,
		Bounds: engine.Bounds{Memory: memory, Stack: start.Stack, Request: start.MaxRequest},
	})
	if err := cmp.Or(context.Cause(ctx), p.fault); err != nil {
		return err
	}
	return p.compareEnding(exit)
}
