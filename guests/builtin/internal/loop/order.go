package loop

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

// What a child is told of its parent's conversation: nothing, a summary, or all.
const (
	briefContext  = "brief"
	digestContext = "digest"
	forkContext   = "fork"
)

// An order is the arguments of a tool that starts a child.
type order struct {
	Agent                        string `json:"subagent_type"`
	Prompt, Goal, Expect         string
	Facts, Constraints, Examples texts
	Resources, After             texts
	Input                        json.RawMessage
	OutputSchema                 json.RawMessage `json:"output_schema"`
	ID, Context                  string
	Review                       bool
}

// enlist adds the step that a call asks for to the round.
func (l *loop) enlist(r *round, call abi.ToolCall, out *output) error {
	var o order
	if err := argumentsOf(call, &o); err != nil {
		return err
	}
	task := l.toolbox.delegates[call.Name]
	if call.Name == agentTool {
		task.Agent = o.Agent
	}
	task.Fork = task.Fork || o.Context == forkContext
	// The host narrows "*" to what this agent may pass on and the child asks for.
	task.Allow = []string{"*"}
	task.Brief = abi.Brief{
		Goal: cmp.Or(o.Prompt, o.Goal), Facts: o.Facts, Constraints: o.Constraints, Examples: o.Examples, Expect: o.Expect,
		Input: given(o.Input), OutputSchema: given(o.OutputSchema),
	}
	switch {
	case task.Agent == "" && !task.Fork:
		return errors.New("subagent_type is required")
	case task.Brief.Goal == "" && task.Brief.Input == nil:
		return errors.New("prompt is required")
	case len(o.ID) > 64 || strings.Contains(o.ID, "/"):
		return errors.New(`an id has at most 64 bytes, and no "/"`)
	case !slices.Contains([]string{"", briefContext, digestContext, forkContext}, o.Context):
		return fmt.Errorf("context is not one of %q", l.contexts())
	}
	for _, name := range o.Resources {
		task.Brief.Resources = append(task.Brief.Resources, l.resource(name))
	}
	// A second try starts from where the first stopped, unless that had no room as it was.
	if last, _ := l.team.step(o.ID); last.Task.Agent == task.Agent && (last.Result.Truncated || !last.Result.OK) &&
		(last.Result.Failure == nil || last.Result.Failure.Reason != abi.WindowExceeded) {
		task.Brief.Handoff = last.Result.Handoff
	}
	r.recruits = append(r.recruits, recruit{
		Step: sdk.Step{ID: o.ID, Task: task, After: o.After}, out: out, review: o.Review, digest: o.Context == digestContext && !task.Fork,
	})
	return nil
}

// given reads what models send for "none" as none.
func given(value json.RawMessage) json.RawMessage {
	if text := string(value); text == "null" || text == `""` {
		return nil
	}
	return value
}

// resource reads a name as an artifact's or an attachment's if there is one, and else as a file's.
func (l *loop) resource(name string) abi.Resource {
	if step, artifact, found := l.team.reference(name); found &&
		slices.ContainsFunc(step.Result.Artifacts, func(a abi.Artifact) bool { return a.Name == artifact }) {
		return abi.Resource{Name: artifact, Artifact: true, Handle: step.Result.Handle}
	}
	if l.saved[name] {
		return abi.Resource{Name: name, Artifact: true}
	}
	for _, own := range l.run.Brief.Resources {
		if own.Name == name && own.Content != "" {
			return abi.Resource{Name: name, Version: own.Version, Content: own.Content}
		}
	}
	return abi.Resource{Name: name}
}

// steer is the part of the tool Continue that comes before the wait.
func (l *loop) steer(call abi.ToolCall, _ int) (string, error) {
	var args struct {
		ID            string
		Answers, Stop texts
	}
	if err := argumentsOf(call, &args); err != nil {
		return "", err
	}
	if len(args.Answers) > 0 {
		asking := slices.DeleteFunc(l.team.Outcomes(), func(o sdk.Outcome) bool { return o.State != sdk.Asking })
		if args.ID == "" && len(asking) == 1 {
			args.ID = asking[0].ID
		}
		if err := l.team.Answer(args.ID, args.Answers...); err != nil {
			return "", err
		}
	}
	if len(args.Stop) == 0 {
		return "", nil
	}
	return fmt.Sprintf("Stopped %q.\n", []string(args.Stop)), l.team.Drop(args.Stop...)
}
