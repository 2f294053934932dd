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
// set stay as they were. The task and the workspace stay too, as does the note unless one is given.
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
	spec.Attempt, spec.Takeover = spec.Attempt+1, 0
	if options.Note == nil {
		options.Note = spec.Note
	}
	// As in a new run, a cost limit takes the place of the default limit on tokens.
	if options.Limits.Cost != 0 && spec.Limits.Cost == 0 && spec.Limits.Tokens == Defaults().Limits.Tokens {
		spec.Limits.Tokens = 0
	}
	spec.Limits = options.Limits.Or(spec.Limits)
	if err := r.authorise(&spec, options); err != nil {
		return abi.Result{}, err
	}
	read := r.pastOf
	if r.launchesElsewhere() {
		read = r.ownPast
	}
	earlier, forget, err := read(ctx, spec)
	if err != nil {
		return abi.Result{}, err
	}
	defer forget()

	was, is := last.spec.effectiveLimits(), spec.effectiveLimits()
	var ended abi.Result
	if last.Ending != nil {
		ended = last.Ending.Result
	}
	if raised := is.Lower(was) != is; raised || ended.Failure != nil && ended.Failure.Reason != abi.Cancelled {
		spec.Redo = spec.Attempt
	}
	// A brief that was refused is not in the journal, so it cannot be tried again.
	if earlier.of(spec).stands(spec, true) || ended.Failure != nil && ended.Failure.Reason == abi.InvalidBrief {
		return ended, nil
	}
	if _, err := earlier.modules.load(ctx, spec.Agent.Module); err != nil {
		return abi.Result{}, err
	}
	return r.launchRoot(ctx, spec, options)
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
