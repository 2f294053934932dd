package openai

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"strings"

	goopenai "github.com/sashabaranov/go-openai"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// A request is a prompt in the server's terms.
type request struct {
	// standard is the part that go-openai encodes faithfully.
	standard goopenai.ChatCompletionRequest
	// amendments are the rest. go-openai omits zero values, has no field for
	// Gemini's signatures, and would refuse some settings if it saw the model's
	// name, whichever server has a model of that name.
	amendments map[string]json.RawMessage
	// optional lists the fields sent that a server may not know.
	optional []string
}

type sentMessage struct {
	Role             string          `json:"role"`
	Content          *string         `json:"content"`
	ToolCalls        []sentCall      `json:"tool_calls,omitempty"`
	ToolCallID       string          `json:"tool_call_id,omitempty"`
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	ExtraContent     json.RawMessage `json:"extra_content,omitempty"`
}

type sentCall struct {
	goopenai.ToolCall
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

func newRequest(model string, prompt host.Prompt, fields fieldChoice) (*request, error) {
	if prompt.MaxTokens <= 0 {
		return nil, errors.New("it has no output cap")
	}
	messages, err := encodeMessages(prompt)
	if err != nil {
		return nil, err
	}
	r := &request{amendments: map[string]json.RawMessage{}, optional: []string{fields.capField}}
	amendments := map[string]any{"model": model, "messages": messages}

	if limit := int(min(prompt.MaxTokens, math.MaxInt32)); fields.capField == fieldMaxTokens {
		r.standard.MaxTokens = limit //nolint:staticcheck // Several servers know no other cap.
	} else {
		r.standard.MaxCompletionTokens = limit
	}
	if fields.streamOptions {
		r.standard.StreamOptions = &goopenai.StreamOptions{IncludeUsage: true}
		r.optional = append(r.optional, fieldStreamOptions)
	}
	if fields.temperature && prompt.Temperature != nil {
		amendments[fieldTemperature] = *prompt.Temperature
		r.optional = append(r.optional, fieldTemperature)
	}
	if len(prompt.Tools) > 0 {
		amendments["tools"] = encodeTools(prompt.Tools)
	}
	if prompt.ResponseFormat != nil {
		amendments["response_format"] = prompt.ResponseFormat
	}
	for field, value := range amendments {
		if r.amendments[field], err = json.Marshal(value); err != nil {
			return nil, fmt.Errorf("%s: %w", field, err)
		}
	}
	return r, nil
}

// amend completes the body that go-openai made from r.standard.
func (r *request) amend(standard io.Reader) ([]byte, error) {
	var body map[string]json.RawMessage
	if err := json.NewDecoder(standard).Decode(&body); err != nil {
		return nil, err
	}
	maps.Copy(body, r.amendments)
	return json.Marshal(body)
}

func encodeMessages(prompt host.Prompt) ([]sentMessage, error) {
	messages := make([]sentMessage, len(prompt.Messages))
	for i, message := range prompt.Messages {
		var echoed echo
		if data := prompt.Echoes[i]; len(data) > 0 {
			if err := json.Unmarshal(data, &echoed); err != nil {
				return nil, fmt.Errorf("the echo of messages[%d]: %w", i, err)
			}
		}
		messages[i] = encodeMessage(message, echoed)
	}
	return messages, nil
}

func encodeMessage(message abi.Message, echoed echo) sentMessage {
	sent := sentMessage{
		Role: message.Role, ToolCallID: message.ToolCallID,
		ReasoningContent: echoed.ReasoningContent, ExtraContent: echoed.ExtraContent,
	}
	// Beside tool calls, no text is null, as servers write it themselves.
	if message.Content != "" || len(message.ToolCalls) == 0 {
		sent.Content = &message.Content
	}
	for _, call := range message.ToolCalls {
		function := goopenai.FunctionCall{Name: call.Name, Arguments: asObject(call.Arguments)}
		sent.ToolCalls = append(sent.ToolCalls, sentCall{
			ToolCall:     goopenai.ToolCall{ID: call.ID, Type: goopenai.ToolTypeFunction, Function: function},
			ExtraContent: echoed.Calls[call.ID],
		})
	}
	return sent
}

// asObject wraps arguments that are not a JSON object. Servers parse the calls
// in a history, and fail on the broken ones that they themselves produced.
func asObject(arguments string) string {
	trimmed := strings.TrimSpace(arguments)
	switch {
	case trimmed == "":
		return "{}"
	case trimmed[0] == '{' && json.Valid([]byte(arguments)):
		return arguments
	}
	quoted, _ := json.Marshal(arguments) // A string always encodes.
	return `{"invalid_arguments":` + string(quoted) + `}`
}

func encodeTools(defs []abi.ToolDef) []goopenai.Tool {
	tools := make([]goopenai.Tool, len(defs))
	for i, def := range defs {
		if len(def.Parameters) == 0 || string(def.Parameters) == "null" {
			def.Parameters = json.RawMessage(`{"type":"object","properties":{}}`)
		}
		tools[i] = goopenai.Tool{
			Type:     goopenai.ToolTypeFunction,
			Function: &goopenai.FunctionDefinition{Name: def.Name, Description: def.Description, Parameters: def.Parameters},
		}
	}
	return tools
}
