// Planner uses the SDK in several ways, each an entry whose input is a size.
package main

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

func init() {
	sdk.HandleEntry("leaf", func(*sdk.Run, string) (string, error) { return "done", nil })
	sdk.HandleEntry("descend", descend)
	sdk.HandleEntry("chain", chain)
	sdk.HandleEntry("gather", gather)
	sdk.HandleEntry("extend", extend)
	sdk.HandleEntry("retry", retry)
	sdk.HandleEntry("compare", compare)
}

func main() {}

func descend(run *sdk.Run, generations int) (abi.Result, error) {
	if generations == 0 {
		return abi.Result{Conclusion: "done"}, nil
	}
	brief := abi.Brief{Input: json.RawMessage(strconv.Itoa(generations - 1))}
	results, err := run.Delegate(abi.Task{Agent: "descend", Brief: brief, Allow: []string{"Agent"}})
	if err != nil {
		return abi.Result{}, err
	}
	return results[0], nil
}

// chain has each step wait for the one before.
func chain(run *sdk.Run, n int) (string, error) {
	steps := []sdk.Step{step(0)}
	for i := 1; i < n; i++ {
		steps = append(steps, step(i, i-1))
	}
	return follow(run, steps, nil)
}

// gather has its last step wait for all the others.
func gather(run *sdk.Run, n int) (string, error) {
	var steps []sdk.Step
	var all []int
	for i := range n - 1 {
		steps, all = append(steps, step(i)), append(all, i)
	}
	return follow(run, append(steps, step(n-1, all...)), nil)
}

// extend adds a step after each result.
func extend(run *sdk.Run, n int) (string, error) {
	return follow(run, []sdk.Step{step(0)}, func(plan *sdk.Plan, ended int) error {
		if ended == n {
			return nil
		}
		return plan.Add(step(ended, ended-1))
	})
}

// retry runs every other result's step again.
func retry(run *sdk.Run, n int) (string, error) {
	var steps []sdk.Step
	for i := range n - n/2 {
		steps = append(steps, step(i))
	}
	return follow(run, steps, func(plan *sdk.Plan, ended int) error {
		if ended%2 == 0 || ended == n {
			return nil
		}
		return plan.Replace(plan.Outcome().Step)
	})
}

func step(id int, after ...int) sdk.Step {
	s := sdk.Step{ID: strconv.Itoa(id), Task: abi.Task{Agent: "leaf", Brief: abi.Brief{Goal: "finish"}}}
	for _, before := range after {
		s.After = append(s.After, strconv.Itoa(before))
	}
	return s
}

// follow runs a plan, and calls any revise after each result.
func follow(run *sdk.Run, steps []sdk.Step, revise func(plan *sdk.Plan, ended int) error) (string, error) {
	plan := run.Plan(sdk.Options{})
	err := plan.Add(steps...)
	for ended := 1; err == nil && plan.Next(); ended++ {
		if result := plan.Outcome().Result; !result.OK {
			err = result.Failure
		} else if revise != nil {
			err = revise(plan, ended)
		}
	}
	if err == nil {
		_, err = plan.Finish()
	}
	return "done", err
}

// compare looks for conflicts among results, of which only the first and last disagree.
func compare(_ *sdk.Run, conclusions []string) (string, error) {
	results := make([]abi.Result, len(conclusions))
	for i, conclusion := range conclusions {
		results[i] = abi.Result{OK: true, Status: abi.Done, Conclusion: conclusion}
	}
	return fmt.Sprint(sdk.Conflicts(results...)), nil
}
