package openaitest

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/airlock/airlock/abi"
)

// A Request is one chat completion as the server received it.
type Request struct {
	// Chat holds the messages, the tools and the model's name. Its MaxTokens
	// is the cap, whether that came as max_tokens or as max_completion_tokens.
	abi.Chat
	Stream bool
	Header http.Header
	Body   []byte
	// Context ends when the client leaves or the server closes.
	Context context.Context

	includeUsage bool
}

type wireRequest struct {
	Model    string        `json:"model"`
	Messages []wireMessage `json:"messages"`
	Tools    []struct {
		Function abi.ToolDef `json:"function"`
	} `json:"tools"`
	MaxTokens           int64               `json:"max_tokens"`
	MaxCompletionTokens int64               `json:"max_completion_tokens"`
	Temperature         *float64            `json:"temperature"`
	ResponseFormat      *abi.ResponseFormat `json:"response_format"`
	Stream              bool                `json:"stream"`
	StreamOptions       struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

type wireMessage struct {
	Role       string     `json:"role,omitempty"`
	Content    string     `json:"content,omitempty"`
	Reasoning  string     `json:"reasoning_content,omitempty"`
	ToolCalls  []wireCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type wireCall struct {
	Index    int          `json:"index"`
	ID       string       `json:"id,omitempty"`
	Type     string       `json:"type,omitempty"`
	Function wireFunction `json:"function"`
}

type wireFunction struct {
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments"`
}

func readRequest(r *http.Request) (Request, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return Request{}, err
	}
	var wire wireRequest
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	chat := abi.Chat{
		Model:          wire.Model,
		MaxTokens:      cmp.Or(wire.MaxCompletionTokens, wire.MaxTokens),
		Temperature:    wire.Temperature,
		ResponseFormat: wire.ResponseFormat,
	}
	for _, message := range wire.Messages {
		chat.Messages = append(chat.Messages, message.decode())
	}
	for _, tool := range wire.Tools {
		chat.Tools = append(chat.Tools, tool.Function)
	}
	return Request{
		Chat: chat, Stream: wire.Stream, Header: r.Header, Body: body, Context: r.Context(),
		includeUsage: wire.StreamOptions.IncludeUsage,
	}, nil
}

func (m wireMessage) decode() abi.Message {
	message := abi.Message{Role: m.Role, Content: m.Content, ToolCallID: m.ToolCallID}
	for _, call := range m.ToolCalls {
		message.ToolCalls = append(message.ToolCalls,
			abi.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
	}
	return message
}
