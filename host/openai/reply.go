package openai

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// finishReasons holds the servers' spellings. Any other reason, such as
// "error" or "abort", may hide a reply that is not whole.
var finishReasons = map[string]abi.FinishReason{
	"": abi.FinishStop, "stop": abi.FinishStop, "stop_sequence": abi.FinishStop,
	"end_turn": abi.FinishStop, "eos": abi.FinishStop, "eos_token": abi.FinishStop,
	"tool_calls": abi.FinishStop, "tool_call": abi.FinishStop, "tool_use": abi.FinishStop,
	"length": abi.FinishLength, "max_tokens": abi.FinishLength, "model_length": abi.FinishLength,
	"content_filter": abi.FinishFiltered, "safety": abi.FinishFiltered,
	"recitation": abi.FinishFiltered, "refusal": abi.FinishFiltered,
}

// maxFinishReasonBytes is above every known reason. A longer one fails at once,
// so that it is not looked up again for each chunk.
const maxFinishReasonBytes = 64

// A reply is a completion that is being put together from chunks.
type reply struct {
	prompt host.Prompt
	meter  outputMeter

	content, reasoning strings.Builder
	calls              toolCalls
	extraContent       rawValue
	finishReason       string
	usage              rawValue

	hasChoice, refused, fromOllama bool
	// echoesReasoning says that the server uses DeepSeek's field for thinking.
	echoesReasoning bool
	// cut says that the output ran past the cap, and is to be read no further.
	cut bool
}

func newReply(prompt host.Prompt) *reply {
	return &reply{prompt: prompt, meter: newOutputMeter(prompt)}
}

// add takes in one event, and reports whether the reply came nearer its end.
func (r *reply) add(event []byte) (progressed bool, err error) {
	var c chunk
	if err := json.Unmarshal(event, &c); event[0] == '[' || c.isError() {
		return false, parseComplaint(event)
	} else if err != nil {
		return false, &malformedError{"sent an event that is not a chat completion", err.Error()}
	}
	r.fromOllama = r.fromOllama || c.Fingerprint == ollamaFingerprint

	bytesBefore, finishedBefore := r.meter.bytes, r.finishReason != ""
	if choice := c.Choices[0]; choice != nil {
		if err := r.addChoice(choice); err != nil {
			return false, err
		}
	}
	grew, finishes := r.meter.bytes > bytesBefore, !finishedBefore && r.finishReason != ""
	// A count that output has followed is out of date.
	if grew || c.Usage != nil {
		r.usage = c.Usage
	}
	// Cutting at the last chunk would save nothing and lose the server's count.
	r.cut = grew && !finishes && r.meter.overrun()
	return grew || finishes, nil
}

func (r *reply) addChoice(c *choice) error {
	d := c.Delta
	if d == nil && !r.hasChoice && c.Message != nil {
		d = c.Message
		c.FinishReason = cmp.Or(c.FinishReason, "stop")
	}
	r.hasChoice = true
	if r.stated() == abi.FinishStop {
		r.finishReason = cmp.Or(c.FinishReason, r.finishReason)
	}
	if len(r.finishReason) > maxFinishReasonBytes {
		return r.check()
	}
	if d == nil {
		return nil
	}

	text, thinking := string(d.Content.text)+d.Refusal, cmp.Or(d.Reasoning, string(d.Content.thinking))
	if d.ReasoningContent != nil {
		r.echoesReasoning = true
		thinking = cmp.Or(*d.ReasoningContent, thinking) // Some servers fill both fields.
	}
	r.reasoning.WriteString(thinking)
	r.content.WriteString(text)
	r.meter.add(thinking + text)
	r.refused = r.refused || d.Refusal != ""
	if d.ExtraContent != nil {
		r.extraContent = d.ExtraContent
	}
	for _, fragment := range d.ToolCalls {
		added, err := r.calls.add(fragment)
		if err != nil {
			return err
		}
		r.meter.add(added)
	}
	return nil
}

// stated returns the server's finish reason, or "" if it is not a known one.
func (r *reply) stated() abi.FinishReason { return finishReasons[strings.ToLower(r.finishReason)] }

// check judges a reply that the server says is over.
func (r *reply) check() error {
	switch reason := r.stated(); {
	case !r.hasChoice:
		return &abortedError{problem: "answered with no choices"}
	case reason == "":
		return &abortedError{"ended the reply for a reason that is not success", r.finishReason}
	case reason == abi.FinishStop && r.calls.anyNameless():
		return &abortedError{problem: "sent a tool call with no name"}
	}
	return nil
}

// An abortedError is a well-formed response that holds no whole reply.
type abortedError struct{ problem, sample string }

func (e *abortedError) Error() string { return e.problem }

// completion returns what has arrived. Only a whole reply has a finish reason.
func (r *reply) completion(whole bool) host.Completion {
	calls := r.calls.finish(r.prompt.Messages)
	completion := host.Completion{
		Message:   abi.Message{Role: abi.RoleAssistant, Content: r.content.String(), ToolCalls: calls},
		Reasoning: r.reasoning.String(),
	}
	if !r.cut && (whole || r.finishReason != "") {
		completion.Usage = parseUsage(r.usage, r.meter.bytes > 0)
	}
	if whole {
		completion.FinishReason = r.reason(completion)
		completion.Echo = r.echo(calls)
	}
	// In a reply that was cut, empty arguments may be ones that never came.
	if completion.FinishReason == abi.FinishToolCalls {
		for i := range calls {
			calls[i].Arguments = cmp.Or(calls[i].Arguments, "{}")
		}
	}
	return completion
}

func (r *reply) reason(c host.Completion) abi.FinishReason {
	switch stated := r.stated(); {
	case r.cut:
		return abi.FinishLength
	case r.refused:
		return abi.FinishFiltered
	case stated != abi.FinishStop:
		return stated
	case len(c.Message.ToolCalls) > 0:
		return abi.FinishToolCalls
	case c.Message.Content == "" && c.Usage != nil && c.Usage.Completion >= r.prompt.MaxTokens:
		return abi.FinishLength // Thinking used the whole cap.
	}
	return abi.FinishStop
}
