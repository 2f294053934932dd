package openai

import (
	"encoding/json"

	"github.com/airlock/airlock/abi"
)

// An echo is what a server must see again with a message that calls tools:
// DeepSeek its thinking, and Gemini its thought signatures.
type echo struct {
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	ExtraContent     json.RawMessage `json:"extra_content,omitempty"`
	// Calls holds the extra_content of each tool call, by the call's id.
	Calls map[string]json.RawMessage `json:"calls,omitempty"`
}

func parseEcho(data json.RawMessage) (echo, error) {
	if len(data) == 0 {
		return echo{}, nil
	}
	var e echo
	err := json.Unmarshal(data, &e)
	return e, err
}

// echo returns nil if the server needs nothing back.
func (r *reply) echo(calls []abi.ToolCall) json.RawMessage {
	if len(calls) == 0 {
		return nil
	}
	e := echo{ExtraContent: json.RawMessage(r.extraContent), Calls: map[string]json.RawMessage{}}
	if r.echoesReasoning {
		e.ReasoningContent = new(r.reasoning.String())
	}
	for i, call := range r.calls.all {
		if call.extraContent != nil {
			e.Calls[calls[i].ID] = json.RawMessage(call.extraContent)
		}
	}
	if e.ReasoningContent == nil && e.ExtraContent == nil && len(e.Calls) == 0 {
		return nil
	}
	data, _ := json.Marshal(e) // Each raw value came out of valid JSON.
	return data
}
