package testcase

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/workspace"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
)

// A Stage is the world of one run of a JSON case.
type Stage struct {
	Options    runtime.Options
	RunOptions runtime.RunOptions

	played Case
	queues []interface {
		settle() (departures, leftOver []string)
	}
	files *workspace.Workspace
}

// Stage adds a case's model and tools to the options. No agent reads the private folders. The stage must be closed.
func (p *Project) Stage(c Case, options runtime.Options, private []string) (_ *Stage, err error) {
	s := &Stage{played: c, Options: options, RunOptions: runtime.RunOptions{Allow: slices.Clone(c.Allow), Limits: c.Limits}}
	if c.Replies != nil {
		model := scriptedModel{enqueue(s, "replies", c.Replies)}
		s.Options.Model, s.Options.Prices = model, ledger.Prices{model.Name(): {}}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Tools)) {
		s.Options.Tools = append(s.Options.Tools, cannedTool{name, enqueue(s, "outputs of "+name, c.Tools[name])})
	}
	if c.Answers != nil {
		s.RunOptions.Answer = answerFrom(enqueue(s, "answers", c.Answers), c.Expect.Status == abi.NeedsInput)
	}
	// Children that ran side by side would take from the queues in any order.
	if len(s.queues) > 0 {
		s.RunOptions.Limits = c.Limits.Or(abi.Limits{Parallel: 1})
	}
	if c.Dir != "" {
		if s.files, err = workspace.Open(p.Path(c.Dir), workspace.Options{Exclude: private}); err != nil {
			return nil, fmt.Errorf("dir: %w", err)
		}
		for _, tool := range s.files.Tools() {
			if slices.Contains(readingTools, tool.Spec().Name) {
				s.Options.Tools = append(s.Options.Tools, tool)
			}
		}
	}
	for _, tool := range s.Options.Tools {
		s.RunOptions.Allow = append(s.RunOptions.Allow, tool.Spec().Name)
	}
	return s, nil
}

func enqueue[T any](s *Stage, what string, items []T) *queue[T] {
	q := &queue[T]{what: what, items: items}
	s.queues = append(s.queues, q)
	return q
}

// answerFrom lets a run end on an open question only if the case expects that.
func answerFrom(q *queue[string], mayStayOpen bool) func(context.Context, abi.Result) ([]string, error) {
	return func(_ context.Context, asking abi.Result) (answers []string, _ error) {
		if mayStayOpen && q.taken == len(q.items) {
			return nil, nil
		}
		for _, question := range asking.Questions {
			answer, _, err := q.next(fmt.Sprintf("%.200q", question))
			if err != nil {
				return nil, nil //nolint:nilerr // The queue has noted it, and the run ends as needs_input.
			}
			answers = append(answers, answer)
		}
		return answers, nil
	}
}

// Judge lists what went wrong in the run. The likeliest cause comes first: a reply that was
// missing explains a failure, and a failure explains the replies that are left over.
func (s *Stage) Judge(result abi.Result) []string {
	var departures, leftOver []string
	for _, q := range s.queues {
		departed, left := q.settle()
		departures, leftOver = append(departures, departed...), append(leftOver, left...)
	}
	problems := slices.Concat(departures, s.played.Check(result), leftOver)
	if len(problems) == 0 {
		return nil
	}
	for _, denial := range result.Denials {
		problems = append(problems, fmt.Sprintf("perhaps because the agent was refused %s, which the case must have under tools, dir or allow: %s", denial.Tool, denial.Message))
	}
	return problems
}

// Close releases the case's folder.
func (s *Stage) Close() {
	if s.files != nil {
		_ = s.files.Close() // Nothing was written.
	}
}
