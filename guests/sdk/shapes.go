package sdk

import (
	"strconv"

	"github.com/airlock/airlock/abi"
)

// Options say how several children are run. With the zero value, as many run at
// once as the host allows, a failure stops no sibling, and questions go up.
type Options struct {
	// Limit is the most children that run at once.
	Limit int
	// FailFast cancels all the others when one fails.
	FailFast bool
	// Answer gives one answer for each of a child's questions. The default passes
	// them up with [Run.Ask]. An error cancels that child. With no answers and no
	// error, the child waits and its result is needs_input: see [Plan.Answer].
	Answer func(id string, asking abi.Result) ([]string, error)
}

// Parallel runs tasks side by side, and returns their results in order. A task
// that fails or is refused is a result, not an error. Their ids count from "1".
func (r *Run) Parallel(options Options, tasks ...abi.Task) ([]abi.Result, error) {
	return r.runAll(options, numbered(tasks))
}

// Chain runs tasks one after another, each with the result of the one before, as
// [Step.After] describes. Those after a failure do not start, and fail as cancelled.
func (r *Run) Chain(options Options, tasks ...abi.Task) ([]abi.Result, error) {
	steps := numbered(tasks)
	for i := 1; i < len(steps); i++ {
		steps[i].After = []string{steps[i-1].ID}
	}
	return r.runAll(options, steps)
}

func numbered(tasks []abi.Task) []Step {
	steps := make([]Step, len(tasks))
	for i, task := range tasks {
		steps[i] = Step{ID: strconv.Itoa(i + 1), Task: task}
	}
	return steps
}

func (r *Run) runAll(options Options, steps []Step) ([]abi.Result, error) {
	plan := r.Plan(options)
	if err := plan.Add(steps...); err != nil {
		return nil, err
	}
	outcomes, err := plan.Finish()
	results := make([]abi.Result, len(outcomes))
	for i, outcome := range outcomes {
		results[i] = outcome.Result
	}
	return results, err
}
