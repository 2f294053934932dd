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
	// loggedBytes is how much of a step's output the work log keeps.
	loggedBytes = 500
)

// An output is what a tool call gave.
type output struct {
	text string
	err  error
	// fitted says that the text has already been cut to the room that there is.
	fitted bool
}

// act carries out a message's tool calls, in order. Its children run last, together.
func (l *loop) act(message abi.Message) (result *abi.Result, err error) {
	for _, a := range l.toolbox.attachments {
		a.start = len(a.Content)
	}
	// Every call needs room for itself and a result.
	calls := message.ToolCalls[:min(len(message.ToolCalls), max(int(l.window)/tokensPerCall, 1))]
	dropped := len(message.ToolCalls) - len(calls)
	message.ToolCalls = calls
	// A token is about three bytes, so a turn's output takes about a quarter of the window.
	room := max(min(int(l.window)*3/4/len(calls), maxOutputBytes), 200)
	outputs := make([]output, len(calls))
	var round round
	var refusal string
	for i, call := range calls {
		out := &outputs[i]
		_, delegates := l.toolbox.delegates[call.Name]
		switch own := l.toolbox.own[call.Name]; {
		case call.Name == l.toolbox.finish && len(calls) > 1:
			out.err = errors.New("call it alone, once you have seen what your other calls return")
		case call.Name == l.toolbox.finish:
			if result, refusal, err = l.report(call.Arguments); err != nil {
				return nil, err
			}
			if out.text = "Reported."; result == nil {
				out.err = errors.New(refusal)
			}
		// A call of Agent that was not offered goes to the host too, which records the denial.
		case delegates || call.Name == agentTool && !defines(l.run.Tools, agentTool):
			out.err = l.enlist(&round, call, out)
		case own != nil:
			if out.text, out.err = own(call, room); out.err == nil && call.Name == continueTool {
				round.waiters = append(round.waiters, out)
			}
		default:
			out.text, out.err = l.useTool(call)
		}
	}
	if err := l.play(round, room); err != nil {
		return nil, err
	}
	l.record(message, outputs, room)
	if dropped > 0 {
		l.history.say(fmt.Sprintf("Your last %d calls were not made: at most %d fit in one turn.", dropped, len(calls)))
	}
	if l.answer = ""; refusal != "" {
		return l.stumble(refusal)
	}
	l.stumbles = 0
	return result, nil
}

// record puts a turn in the history, and each of its steps in the work log.
func (l *loop) record(message abi.Message, outputs []output, room int) {
	done := turn{message}
	for i, call := range message.ToolCalls {
		step := clip(call.Name+" "+call.Arguments, 160)
		text, status := cmp.Or(outputs[i].text, "(no output)"), abi.Done
		if err := outputs[i].err; err != nil {
			text, status = "Error: "+err.Error(), abi.Failed
			l.problems = append(l.problems, step+": "+clip(err.Error(), 200))
		}
		entry := abi.LogEntry{Step: step, Status: string(status), Detail: clip(text, loggedBytes)}
		if len(text) > room && !outputs[i].fitted {
			entry.Detail, text = text, shorten(text, room)
		}
		if call.Name != l.toolbox.finish || status == abi.Failed {
			l.run.Log(entry)
		}
		if len(step) < 160 && call.Name != continueTool && slices.Equal(latest(l.steps, 2), []string{step, step}) {
			text += "\n[You have now made this same call three times in a row. Try something else, or finish.]"
		}
		if call.Name != l.toolbox.finish {
			l.steps = append(l.steps, step)
		}
		done = append(done, abi.Message{Role: abi.RoleTool, ToolCallID: call.ID, Content: text})
	}
	l.history.add(done)
}

func argumentsOf(call abi.ToolCall, target any) error {
	text := cmp.Or(strings.TrimSpace(call.Arguments), "{}")
	err := json.Unmarshal([]byte(text), target)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return fmt.Errorf("%s cannot be a JSON %s", strings.ToLower(mismatch.Field), mismatch.Value)
	}
	if err != nil || text[0] != '{' {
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
	l.wantsTools = true
	// One call too many would end the run with no result.
	if budget, err := l.run.Budget(); err != nil || budget.ToolCalls == abi.None {
		return "", cmp.Or(err, errors.New("no tool calls are left"))
	}
	unsure := l.unsure
	if l.unsure = ""; unsure != "" && unsure == signature(call.Name, args) {
		return "", errors.New("not made: the same call may already have taken effect. Check that first, and call again only if it must be repeated")
	}
	reply, err := l.run.Tool(call.Name, args)
	switch {
	case errors.Is(err, abi.OutcomeUnknown):
		l.unsure = signature(call.Name, args)
		return "", fmt.Errorf("%w\nThis call may or may not have taken effect. Check before you repeat it", err)
	case err == nil:
		l.noteFile(args)
	}
	return reply.Text, err
}

// signature is the same for a call however its arguments are spaced or ordered.
func signature(tool string, args json.RawMessage) string {
	var value any
	_ = json.Unmarshal(args, &value)
	encoded, _ := json.Marshal(value)
	return tool + string(encoded)
}
