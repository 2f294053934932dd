// This agent splits a question three ways, and sees only what its children conclude.
package main

import (
	"fmt"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

var angles = []struct{ folder, question string }{
	{"demand", "How many commuters or shops would rent %s?"},
	{"rivals", "Which competitors offer %s, and at what price?"},
	{"rules", "What permit does a rental station for %s need?"},
}

func init() { sdk.Handle(study) }
func main() {}

func study(run *sdk.Run, product string) (abi.Result, error) {
	var tasks []abi.Task
	for _, angle := range angles {
		// Each child can reach its own folder, and no other.
		within := "(" + angle.folder + "/**)"
		tasks = append(tasks, abi.Task{
			Agent:  "research",
			Brief:  abi.Brief{Goal: fmt.Sprintf(angle.question, product)},
			Allow:  []string{"Agent(reader)", "Glob" + within, "Grep" + within, "Read" + within},
			Limits: abi.Limits{Tokens: 20_000},
		})
	}
	results, err := run.Parallel(sdk.Options{}, tasks...)
	if err != nil {
		return abi.Result{}, err
	}
	return merge(run, tasks, results)
}

// merge keeps the judgement for the parent, and names what it could not find out.
func merge(run *sdk.Run, tasks []abi.Task, results []abi.Result) (merged abi.Result, err error) {
	var findings, questions strings.Builder
	for i, result := range results {
		fmt.Fprintf(&questions, "\n%d. %s", i+1, tasks[i].Brief.Goal)
		for _, item := range result.Evidence {
			findings.WriteString(item.Quote + "\n\n")
		}
		merged.Evidence, merged.Truncated = append(merged.Evidence, result.Evidence...), merged.Truncated || result.Truncated
		if result.Status != abi.Done {
			merged.Uncertainties = append(merged.Uncertainties, fmt.Sprintf("No answer on %s: %s", angles[i].folder, outcomeOf(result)))
		}
	}
	for _, conflict := range sdk.Conflicts(results...) {
		merged.Uncertainties = append(merged.Uncertainties, conflict.String())
	}
	if len(merged.Evidence) == 0 {
		merged.Status = abi.Failed
		return merged, nil
	}
	merged.Conclusion, err = run.Prompt("Answer each question in a line or two, from the findings alone.", findings.String()+"Questions:"+questions.String())
	return merged, err
}

func outcomeOf(result abi.Result) string {
	if result.Failure != nil {
		return result.Failure.Error()
	}
	return string(result.Status)
}
