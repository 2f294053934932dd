package openaitest

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// A Response is a script's answer. The server sends all of it, whatever the
// request's cap: word by word if the request asks for a stream.
type Response struct {
	Content   string
	Reasoning string
	ToolCalls []abi.ToolCall
	// FinishReason is by default "tool_calls" if there are any, or else "stop".
	FinishReason abi.FinishReason
	// Usage is reported if it is not nil. A stream must also ask for it.
	Usage *host.TokenUsage

	// Cut ends a stream after its content, with no finish reason, usage or [DONE].
	Cut bool
	// Hang is like Cut, but holds the stream open until the request's Context ends.
	Hang bool

	// Status, unless it is 0 or 200, makes this an error whose message is Content.
	Status int
	Header http.Header
	// Body, if set, is sent as it is, in place of any completion or error.
	Body string
}

type object = map[string]any

func (r Response) write(w http.ResponseWriter, request Request) {
	status := cmp.Or(r.Status, http.StatusOK)
	contentType, parts := "application/json", []string(nil)
	switch {
	case r.Body != "":
		contentType, parts = http.DetectContentType([]byte(r.Body)), []string{r.Body}
	case status != http.StatusOK:
		parts = []string{encode(object{"error": object{"message": cmp.Or(r.Content, http.StatusText(status))}})}
	case request.Stream:
		contentType, parts = "text/event-stream", r.events(request)
	default:
		parts = []string{r.whole(request)}
	}

	w.Header().Set("Content-Type", contentType)
	maps.Copy(w.Header(), r.Header)
	w.WriteHeader(status)
	for _, part := range parts {
		if _, err := io.WriteString(w, part); err != nil {
			return
		}
	}
	if r.Hang && http.NewResponseController(w).Flush() == nil {
		<-request.Context.Done()
	}
}

func (r Response) whole(request Request) string {
	message := wireMessage{Role: abi.RoleAssistant, Content: r.Content, Reasoning: r.Reasoning}
	for i, call := range r.ToolCalls {
		message.ToolCalls = append(message.ToolCalls, wireCall{i, call.ID, "function", wireFunction{call.Name, call.Arguments}})
	}
	return encode(object{
		"object": "chat.completion", "model": request.Model, "usage": r.usage(),
		"choices": []object{{"index": 0, "message": message, "finish_reason": r.finishReason()}},
	})
}

func (r Response) events(request Request) []string {
	var events []string
	add := func(choices []object, usage object) {
		chunk := object{"object": "chat.completion.chunk", "model": request.Model, "choices": choices, "usage": usage}
		events = append(events, "data: "+encode(chunk)+"\n\n")
	}
	for _, delta := range r.deltas() {
		add([]object{{"index": 0, "delta": delta}}, nil)
	}
	if r.Cut || r.Hang {
		return events
	}
	add([]object{{"index": 0, "delta": object{}, "finish_reason": r.finishReason()}}, nil)
	if r.Usage != nil && request.includeUsage {
		add([]object{}, r.usage())
	}
	return append(events, "data: [DONE]\n\n")
}

func (r Response) deltas() []wireMessage {
	deltas := []wireMessage{{Role: abi.RoleAssistant}}
	for word := range strings.SplitAfterSeq(r.Reasoning, " ") {
		if word != "" {
			deltas = append(deltas, wireMessage{Reasoning: word})
		}
	}
	for word := range strings.SplitAfterSeq(r.Content, " ") {
		if word != "" {
			deltas = append(deltas, wireMessage{Content: word})
		}
	}
	for i, call := range r.ToolCalls {
		deltas = append(deltas, wireMessage{ToolCalls: []wireCall{{i, call.ID, "function", wireFunction{Name: call.Name}}}})
		for word := range strings.SplitAfterSeq(call.Arguments, " ") {
			deltas = append(deltas, wireMessage{ToolCalls: []wireCall{{Index: i, Function: wireFunction{Arguments: word}}}})
		}
	}
	return deltas
}

func (r Response) finishReason() abi.FinishReason {
	if len(r.ToolCalls) > 0 {
		return cmp.Or(r.FinishReason, abi.FinishToolCalls)
	}
	return cmp.Or(r.FinishReason, abi.FinishStop)
}

func (r Response) usage() object {
	if r.Usage == nil {
		return nil
	}
	return object{
		"prompt_tokens":         r.Usage.Prompt,
		"completion_tokens":     r.Usage.Completion,
		"total_tokens":          r.Usage.Prompt + r.Usage.Completion,
		"prompt_tokens_details": object{"cached_tokens": r.Usage.Cached},
	}
}

func encode(value object) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // Only strings and integers come here.
	}
	return string(data)
}
