package loop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

// maxTeamCaveats keeps a result small, however many children failed.
const maxTeamCaveats = 30

// A team is the agent's children, as one plan that the model revises turn by turn.
type team struct {
	*sdk.Plan
	named int
	// reviewed holds the steps whose results the model wants to see at once.
	reviewed map[string]bool
	// ended holds, by id, the job's results that no later one has taken the place of.
	ended     []sdk.Outcome
	conflicts []conflict
	// uncompared says that ended has gained a result since a model last compared them.
	uncompared bool
}

func newTeam(run *sdk.Run) team {
	leaveToModel := func(string, abi.Result) ([]string, error) { return nil, nil }
	return team{Plan: run.Plan(sdk.Options{Answer: leaveToModel}), reviewed: map[string]bool{}}
}

func (t *team) nextID() string {
	t.named++
	return fmt.Sprint("step", t.named)
}

func (t *team) step(id string) (sdk.Outcome, bool) {
	for _, step := range t.Outcomes() {
		if step.ID == id {
			return step, true
		}
	}
	return sdk.Outcome{}, false
}

// reference reads a name of the form ID/NAME.
func (t *team) reference(name string) (step sdk.Outcome, rest string, found bool) {
	if id, rest, cut := strings.Cut(name, "/"); cut {
		step, found = t.step(id)
		return step, rest, found
	}
	return step, name, false
}

// wait runs the plan until nothing more can run, or a step under review has a
// result. It returns the ids of the steps that gave one.
func (t *team) wait() map[string]bool {
	news := map[string]bool{}
	for t.Next() {
		step := t.Outcome()
		if news[step.ID] = true; step.State == sdk.Ended {
			t.file(step)
		}
		// Steps that could not start come first, and all of them have to be filed.
		if t.reviewed[step.ID] && step.Result.Handle != 0 {
			break
		}
	}
	// A sibling with the same goal mends nothing: only a later round can.
	t.ended = slices.DeleteFunc(slices.Clone(t.ended), func(old sdk.Outcome) bool {
		return !news[old.ID] && (!old.Result.OK || old.Result.Truncated) && slices.ContainsFunc(t.ended, func(step sdk.Outcome) bool {
			return news[step.ID] && step.Result.OK && sameWork(step.Task.Brief, old.Task.Brief)
		})
	})
	slices.SortStableFunc(t.ended, func(a, b sdk.Outcome) int { return cmp.Compare(a.ID, b.ID) })
	return news
}

func sameWork(a, b abi.Brief) bool {
	return a.Goal == b.Goal && string(a.Input) == string(b.Input) && slices.Equal(a.Resources, b.Resources)
}

func (t *team) file(step sdk.Outcome) {
	t.ended = slices.DeleteFunc(t.ended, func(old sdk.Outcome) bool { return old.ID == step.ID && (step.Result.OK || !old.Result.OK) })
	if t.ended = append(t.ended, step); step.Result.OK {
		t.conflicts = slices.DeleteFunc(t.conflicts, func(c conflict) bool { return slices.Contains(c.Steps, step.ID) })
		t.uncompared = true
	}
}

func (t *team) ids(keep func(sdk.State) bool) (ids []string) {
	for _, step := range t.Outcomes() {
		if keep(step.State) {
			ids = append(ids, step.ID)
		}
	}
	return ids
}

func (t *team) unfinished() []string { return t.ids(func(s sdk.State) bool { return s != sdk.Ended }) }

// busy leaves out the steps that a failure holds up.
func (t *team) busy() []string {
	return t.ids(func(s sdk.State) bool { return s != sdk.Ended && s != sdk.Held })
}

func (t *team) truncated() bool {
	return slices.ContainsFunc(t.ended, func(step sdk.Outcome) bool { return step.Result.Truncated })
}

// caveats are what the caller has to know, whether or not the model tells it.
func (t *team) caveats() (caveats []string) {
	note := func(step sdk.Outcome, what string) {
		caveats = append(caveats, fmt.Sprintf("The step %q (%s: %s) %s.", step.ID, cmp.Or(step.Task.Agent, forkContext), oneLine(step.Task.Brief.Goal, 100), what))
	}
	for _, step := range t.ended {
		switch result := step.Result; {
		case !result.OK:
			note(step, "failed: "+strings.TrimSuffix(describeFailure(result.Failure), "."))
		case result.Truncated:
			note(step, "gave a result that was cut short")
		}
		if changed := step.Result.ChangedResources; len(changed) > 0 {
			note(step, "found that these had changed since they were named: "+clip(strings.Join(changed, ", "), 300))
		}
	}
	for _, step := range t.Outcomes() {
		if step.State != sdk.Ended {
			note(step, "did not end: it was still "+string(step.State))
		}
	}
	if more := len(caveats) - maxTeamCaveats; more > 0 {
		caveats = append(caveats[:maxTeamCaveats], fmt.Sprintf("There are %d more such notes on steps.", more))
	}
	return append(caveats, describeConflicts(t.conflicts)...)
}

// dismiss ends a job. Steps that have ended can still be referred to in the next.
func (t *team) dismiss() error {
	t.ended, t.conflicts, t.uncompared = nil, nil, false
	return t.Drop(t.unfinished()...)
}
