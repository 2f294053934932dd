package runtime

import (
	"context"
	"fmt"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/ledger"
)

// stands reports whether a task's last result is as good as another go could make
// it. seen says that whoever asked for it has acted on it.
func (w *work) stands(spec Spec, seen bool) bool {
	if w == nil || w.last().Ending == nil {
		return false
	}
	ending := w.last().Ending
	var reason abi.Reason
	if ending.Result.Failure != nil {
		reason = ending.Result.Failure.Reason
	}
	switch {
	// With no time left, another go would end before it had got back to its checkpoint.
	case reason == abi.DeadlineExceeded && ending.Active >= spec.effectiveLimits().Timeout:
		return true
	case ending.Result.Status == abi.NeedsInput, reason == abi.Cancelled, reason == abi.ModelError && !seen:
		return false
	}
	return !w.spoiled(spec.Redo)
}

// endedIn is true only after a takeover, of an instance whose result is final.
func (w *work) endedIn(attempt int) bool {
	return w != nil && w.last().Ending != nil && w.last().Start.Attempt == attempt
}

// spoiled reports whether a higher limit or a mended server could improve a subtree's result.
func (w *work) spoiled(redo int) bool {
	last := w.last()
	if last.Start.Attempt >= redo || last.Ending == nil {
		return false
	}
	result := last.Ending.Result
	if result.Failure != nil {
		return result.Failure.Reason != abi.Cancelled
	}
	return result.Truncated || slices.ContainsFunc(w.children, func(child *work) bool { return child.spoiled(redo) })
}

// recognise gives a child that ran before the agent, the brief and the seed that it
// had then. It holds no more than that agent would now.
func (w *work) recognise(spec *Spec) (err error) {
	earlier, now := w.last().spec, spec.Agent
	spec.Agent, spec.Seed = earlier.Agent, earlier.Seed
	spec.Agent.Ceiling, spec.Limits = now.Ceiling, spec.Limits.Lower(now.Manifest.Limits)
	// A brief that was refused is not recorded.
	if earlier.Brief.Goal == spec.Brief.Goal {
		spec.Brief = earlier.Brief
	}
	spec.Use, spec.PassOn, err = host.NarrowTo(now.Manifest, spec.Use, spec.PassOn)
	return err
}

// reuse returns the report of a child that has ended. Its tokens and calls are
// in the bill already. Fuel and children are counted afresh in each attempt.
func (p *past) reuse(ctx context.Context, spec Spec) (Report, error) {
	ending := p.of(spec).last().Ending
	books, usage := p.runtime.options.Ledger, ending.Result.Usage
	if !p.of(spec).endedIn(spec.Attempt) {
		if _, err := books.TakeFuel(ctx, spec.Account, usage.Fuel, usage.Fuel); err != nil {
			return Report{}, err
		}
		if err := books.Count(ctx, spec.Account, fmt.Sprintf("%s@%d", spec.account(), spec.Attempt), ledger.Children, usage.Children); err != nil {
			return Report{}, err
		}
	}
	sources, err := p.sourcesUnder(ctx, p.of(spec), nil)
	return Report{Result: ending.Result, Log: ending.Log, Sources: sources}, err
}

func (p *past) sourcesUnder(ctx context.Context, w *work, sources []host.Source) (_ []host.Source, err error) {
	for frame, err := range p.runtime.options.Journal.Frames(ctx, w.last().Writer) {
		if err != nil {
			return nil, notRead(err)
		}
		if frame.Outcome != nil {
			sources = append(sources, frame.Outcome.Sources...)
		}
	}
	for _, child := range w.children {
		if sources, err = p.sourcesUnder(ctx, child, sources); err != nil {
			return nil, err
		}
	}
	return sources, nil
}
