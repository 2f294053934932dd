package runtime

import (
	"context"
	"errors"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
)

// Resume goes on with a journalled run after a crash, a cancel, a question or an overrun.
//
// Each agent that has work left runs again from its start, and gets its recorded
// replies at no cost until it asks for something new. A call with side effects that
// was under way is not made again: its agent gets [abi.OutcomeUnknown], and the result
// lists it. Where limits are raised, or the run had failed, the children that failed
// or were cut short run again too. A run with nothing left to do returns its result.
//
// The journal carries no authority, so options must give the grants again, and name
// the same tenant. Their limits are totals over all attempts, and those that are not
// set stay as they were. The task stays too, as does the note unless one is given.
func (r *Runtime) Resume(ctx context.Context, runID string, options RunOptions) (abi.Result, error) {
	_, going := r.going.LoadOrStore(runID, true)
	if !going {
		defer r.going.Delete(runID)
	}
	last, err := r.lastRoot(ctx, runID, options.Tenant)
	if err != nil {
		return abi.Result{}, err
	}
	if going {
		return abi.Result{}, journal.ErrRunning
	}
	spec := last.spec
	if spec.Attempt++; options.Note == nil {
		options.Note = spec.Note
	}
	spec.Limits = options.Limits.Or(spec.Limits)
	if err := r.authorise(&spec, options); err != nil {
		return abi.Result{}, err
	}
	earlier, forget, err := r.pastOf(ctx, spec)
	if err != nil {
		return abi.Result{}, err
	}
	defer forget()

	was, is := last.spec.effectiveLimits(), spec.effectiveLimits()
	raised := is.Lower(was) != is
	var ended abi.Result
	if last.Ending != nil {
		ended = last.Ending.Result
	}
	switch failure := ended.Failure; {
	case ended.OK && (!raised || !earlier.places[rootPath].spoiled(spec.Attempt)),
		failure != nil && failure.Reason == abi.InvalidBrief,
		failure != nil && failure.Setting == "timeout" && is.Timeout <= was.Timeout:
		return ended, nil
	case raised || failure != nil && failure.Reason != abi.Cancelled:
		spec.Redo = spec.Attempt
	}
	if _, err := earlier.modules.load(ctx, spec.Agent.Module); err != nil {
		return abi.Result{}, err
	}
	report, err := r.Launch(ctx, spec, r.askUser(options))
	return report.Result, err
}

func (r *Runtime) lastRoot(ctx context.Context, runID, tenant string) (last record, _ error) {
	records, err := recordsOf(ctx, r.options.Journal, runID)
	if err != nil {
		return last, err
	}
	for _, kept := range records {
		if kept.Start.Path == rootPath {
			last = kept
		}
	}
	switch {
	case last.spec.Tenant != tenant:
		return last, noSuchRun(runID)
	case last.spec.Agent.Module == "":
		return last, errors.New("the run was led by a function of its host's, so it cannot be resumed")
	}
	return last, nil
}
