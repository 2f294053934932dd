package loop

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
)

const (
	maxOutputBytes = 48 << 10
	tokensPerCall  = 600
)

// act carries out a message's tool calls, in order. Its children run last, together.
func (l *loop) act(message abi.Message) (*abi.Result, error) {
	for _, a := range l.toolbox.attachments {
		a.start = len(a.Content)
	}
	// Every call needs room for itself and a result.
	calls := message.ToolCalls[:min(len(message.ToolCalls), max(int(l.window)/tokensPerCall, 1))]
	dropped := len(message.ToolCalls) - len(calls)
	message.ToolCalls = calls
	// A token is about three bytes, so a turn's output takes about a quarter of the window.
	room := max(min(int(l.window)*3/4/len(calls), maxOutputBytes), 200)
	outputs := make([]string, len(calls))
	tasks := map[int]abi.Task{}
	var refusal string
	for i, call := range calls {
		var err error
		switch {
		case call.Name == l.toolbox.finish && len(calls) > 1:
			err = errors.New("call it alone, once you have seen what your other calls return")
		case call.Name == l.toolbox.finish:
			var result *abi.Result
			if result, refusal, err = l.report(call.Arguments); result != nil || err != nil {
				return result, err
			}
			err = errors.New(refusal)
		case call.Name == agentTool:
			var task abi.Task
			if task, err = taskOf(call); err == nil {
				tasks[i] = task
			}
		case call.Name == attachmentTool && len(l.toolbox.attachments) > 0:
			outputs[i], err = l.readAttachment(call, room)
		default:
			outputs[i], err = l.useTool(call)
		}
		if err != nil {
			outputs[i] = "Error: " + err.Error()
		}
	}
	if err := l.delegate(tasks, outputs); err != nil {
		return nil, err
	}
	l.record(message, outputs, room)
	if dropped > 0 {
		l.history.say(fmt.Sprintf("Your last %d calls were not made: at most %d fit in one turn.", dropped, len(calls)))
	}
	if refusal != "" {
		l.answer = ""
		return l.stumble(refusal)
	}
	l.stumbles, l.answer = 0, ""
	return nil, nil
}

func (l *loop) record(message abi.Message, outputs []string, room int) {
	done := turn{message}
	for i, call := range message.ToolCalls {
		step := clip(call.Name+" "+call.Arguments, 160)
		output := cmp.Or(outputs[i], "(no output)")
		if len(output) > room {
			l.run.Log(abi.LogEntry{Step: "cut the output of " + step, Detail: output})
			output = shorten(output, room)
		}
		if recent := l.steps[max(len(l.steps)-2, 0):]; len(step) < 160 && slices.Equal(recent, []string{step, step}) {
			output += "\n[You have now made this same call three times in a row. Try something else, or finish.]"
		}
		l.steps = append(l.steps, step)
		done = append(done, abi.Message{Role: abi.RoleTool, ToolCallID: call.ID, Content: output})
	}
	l.history.add(done)
}

func argumentsOf(call abi.ToolCall, target any) error {
	text := cmp.Or(strings.TrimSpace(call.Arguments), "{}")
	if err := json.Unmarshal([]byte(text), target); err != nil || text[0] != '{' {
		return fmt.Errorf("the arguments are not a JSON object of the right form, or were cut short: %s", clip(text, 200))
	}
	return nil
}

// useTool also sends calls to tools that were not offered, so that the host
// records what the agent wanted and did not have.
func (l *loop) useTool(call abi.ToolCall) (string, error) {
	var args json.RawMessage
	if err := argumentsOf(call, &args); err != nil {
		return "", err
	}
	// One call too many would end the run with no result.
	if budget, err := l.run.Budget(); err != nil || budget.ToolCalls == abi.None {
		return "", cmp.Or(err, errors.New("no tool calls are left"))
	}
	reply, err := l.run.Tool(call.Name, args)
	return reply.Text, err
}

func taskOf(call abi.ToolCall) (abi.Task, error) {
	var args struct {
		Agent  string `json:"subagent_type"`
		Prompt string
		Input  json.RawMessage
	}
	if err := argumentsOf(call, &args); err != nil {
		return abi.Task{}, err
	}
	if args.Agent == "" || args.Prompt == "" {
		return abi.Task{}, errors.New("subagent_type and prompt are required")
	}
	if string(args.Input) == "null" {
		args.Input = nil
	}
	// The host narrows "*" to what this agent may pass on and the child asks for.
	return abi.Task{Agent: args.Agent, Brief: abi.Brief{Goal: args.Prompt, Input: args.Input}, Allow: []string{"*"}}, nil
}

// delegate spawns each task alone, so that one refusal does not hold up the others.
func (l *loop) delegate(tasks map[int]abi.Task, outputs []string) error {
	places := map[int]int{}
	for place := range outputs {
		task, wanted := tasks[place]
		if !wanted {
			continue
		}
		budget, err := l.run.Budget()
		if err != nil {
			return err
		}
		if budget.Children == abi.None || budget.Depth == abi.None {
			outputs[place] = "Error: no more agents can be started. Do this yourself."
		} else if handles, err := l.run.Spawn(task); err != nil {
			outputs[place] = "Error: " + err.Error()
		} else {
			places[handles[0]] = place
		}
	}
	for range places {
		handle, result, err := l.run.Wait()
		if err != nil {
			return err
		}
		outputs[places[handle]] = describeResult(result)
	}
	return nil
}

func describeResult(result abi.Result) string {
	encoded, _ := json.Marshal(struct {
		Status        abi.Status      `json:"status"`
		Failure       *abi.Failure    `json:"failure,omitempty"`
		Truncated     bool            `json:"truncated,omitempty"`
		Conclusion    string          `json:"conclusion"`
		Output        json.RawMessage `json:"output,omitempty"`
		Confidence    float64         `json:"confidence,omitempty"`
		Evidence      []abi.Evidence  `json:"evidence,omitempty"`
		Assumptions   []string        `json:"assumptions,omitempty"`
		Uncertainties []string        `json:"uncertainties,omitempty"`
		Questions     []string        `json:"questions,omitempty"`
	}{
		result.Status, result.Failure, result.Truncated, result.Conclusion, result.Output,
		result.Confidence, result.Evidence, result.Assumptions, result.Uncertainties, result.Questions,
	})
	return string(encoded)
}
