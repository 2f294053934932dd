package testcase

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// A Reply is a message of the scripted model.
type Reply struct {
	Role      string     `json:"role"`
	Content   string     `json:"content"`
	ToolCalls []toolCall `json:"tool_calls"`
	// PromptContains is what the messages that it answers must hold.
	PromptContains Texts `json:"prompt_contains"`
}

// A toolCall's arguments are an object, or a string with the model's own text.
type toolCall struct {
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

func (r Reply) validate() error {
	switch {
	case r.Role != "" && r.Role != abi.RoleAssistant:
		return fmt.Errorf("a model's role is assistant, and not %.40q", r.Role)
	case slices.ContainsFunc(r.ToolCalls, func(call toolCall) bool { return call.Name == "" }):
		return errors.New("a tool call has no name")
	}
	return nil
}

func (r Reply) completion(number int) host.Completion {
	completion := host.Completion{Message: abi.Message{Role: abi.RoleAssistant, Content: r.Content}, FinishReason: abi.FinishStop}
	for i, given := range r.ToolCalls {
		call := abi.ToolCall{ID: given.ID, Name: given.Name, Arguments: "{}"}
		if call.ID == "" {
			call.ID = fmt.Sprintf("call_%d_%d", number, i+1)
		}
		if given.Arguments != nil && json.Unmarshal(given.Arguments, &call.Arguments) != nil {
			call.Arguments = compact(given.Arguments)
		}
		completion.Message.ToolCalls, completion.FinishReason = append(completion.Message.ToolCalls, call), abi.FinishToolCalls
	}
	return completion
}

type scriptedModel struct{ *queue[Reply] }

func (scriptedModel) Name() string { return "scripted" }

func (m scriptedModel) Complete(_ context.Context, prompt host.Prompt) (host.Completion, error) {
	reply, number, err := m.next(fmt.Sprintf("%.200q", prompt.Messages[len(prompt.Messages)-1].Content))
	if err != nil {
		return host.Completion{}, &host.ModelError{Message: err.Error(), Unbilled: true}
	}
	for _, text := range reply.PromptContains {
		if !slices.ContainsFunc(prompt.Messages, func(message abi.Message) bool { return strings.Contains(message.Content, text) }) {
			m.notef("expected the prompt of reply %d to contain %.200q, and no message does", number, text)
		}
	}
	return reply.completion(number), nil
}
