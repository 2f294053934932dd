package abi

import (
	"encoding/json"
	"errors"
	"fmt"
)

// The roles that a [Message] can have.
const (
	RoleSystem    = "system"
	RoleUser      = "user"
	RoleAssistant = "assistant"
	RoleTool      = "tool"
)

// Chat is one model call. Only Messages is required.
type Chat struct {
	Messages []Message `json:"messages,omitempty"`
	// MaxTokens caps the completion. The host lowers it to what the budget has.
	MaxTokens int64     `json:"max_tokens,omitempty"`
	Tools     []ToolDef `json:"tools,omitempty"`
	// Model is an alias that the operator may have mapped to a model.
	Model          string          `json:"model,omitempty"`
	Temperature    *float64        `json:"temperature,omitempty"`
	ResponseFormat *ResponseFormat `json:"response_format,omitempty"`
}

// A Message is one turn of a conversation. Content is text only.
type Message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

// A ToolCall is a model's wish to use a tool. Nothing runs until the agent
// makes a tool request of it.
type ToolCall struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is the model's own text, which may not be valid JSON.
	Arguments string `json:"arguments"`
}

// A ToolDef describes a tool to an agent or a model.
type ToolDef struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Parameters is the JSON Schema of the tool's arguments.
	Parameters json.RawMessage `json:"parameters,omitempty"`
}

// ResponseFormat asks a model for "text", a "json_object" or a "json_schema".
type ResponseFormat struct {
	Type       string       `json:"type"`
	JSONSchema *NamedSchema `json:"json_schema,omitempty"`
}

// NamedSchema is the schema of a "json_schema" response format.
type NamedSchema struct {
	Name   string          `json:"name"`
	Schema json.RawMessage `json:"schema"`
	Strict bool            `json:"strict,omitempty"`
}

// FinishReason says why a completion ended.
type FinishReason string

// Only FinishStop and FinishToolCalls mean that the completion is whole.
const (
	FinishStop      FinishReason = "stop"
	FinishToolCalls FinishReason = "tool_calls"
	FinishLength    FinishReason = "length"
	FinishFiltered  FinishReason = "content_filter"
)

// ChatReply answers a chat request.
type ChatReply struct {
	Message          Message      `json:"message"`
	FinishReason     FinishReason `json:"finish_reason"`
	Model            string       `json:"model"`
	PromptTokens     int64        `json:"prompt_tokens"`
	CompletionTokens int64        `json:"completion_tokens"`
}

func (c *Chat) validate() error {
	switch {
	case len(c.Messages) == 0:
		return errors.New("messages is empty")
	case c.MaxTokens < 0:
		return errors.New("max_tokens is negative")
	case c.Temperature != nil && (*c.Temperature < 0 || *c.Temperature > 2):
		return errors.New("temperature is not between 0 and 2")
	}
	for i, message := range c.Messages {
		if err := message.validate(); err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	for i, tool := range c.Tools {
		if tool.Name == "" {
			return fmt.Errorf("tools[%d] has no name", i)
		}
	}
	return c.ResponseFormat.validate()
}

func (m *Message) validate() error {
	switch {
	case m.Role != RoleSystem && m.Role != RoleUser && m.Role != RoleAssistant && m.Role != RoleTool:
		return fmt.Errorf("role %.40q is not system, user, assistant or tool", m.Role)
	case (m.Role == RoleTool) != (m.ToolCallID != ""):
		return errors.New("a tool message, and no other, has a tool_call_id")
	case m.Role != RoleAssistant && len(m.ToolCalls) > 0:
		return errors.New("only an assistant message has tool_calls")
	}
	return nil
}

func (f *ResponseFormat) validate() error {
	switch {
	case f == nil:
		return nil
	case f.Type != "text" && f.Type != "json_object" && f.Type != "json_schema":
		return fmt.Errorf("response_format: type %.40q is not text, json_object or json_schema", f.Type)
	case (f.Type == "json_schema") != (f.JSONSchema != nil && len(f.JSONSchema.Schema) > 0):
		return errors.New("response_format: the type json_schema, and no other, has a schema")
	}
	return nil
}
