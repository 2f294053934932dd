package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"

	goopenai "github.com/sashabaranov/go-openai"
)

// modelName has the larger of the tokenizer's two tables.
const modelName = "gpt-4o"

// A script answers a request's body, which it must not keep.
type script func(body []byte) goopenai.ChatCompletionMessage

var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// serve starts an instant model on the loopback interface, and returns its base URL.
// Unlike openaitest it decodes no request, which would drown what a client adds.
func (b *bench) serve(answer script) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := bodies.Get().(*bytes.Buffer)
		defer bodies.Put(body)
		body.Reset()
		if _, err := body.ReadFrom(r.Body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		kind, reply := completion(body.Bytes(), answer(body.Bytes()))
		w.Header().Set("Content-Type", kind)
		w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
		_, _ = w.Write(reply)
	}))
	b.onClose(server.Close)
	return server.URL + "/v1"
}

// completion is a stream of one piece if the request asks for a stream.
func completion(request []byte, message goopenai.ChatCompletionMessage) (contentType string, body []byte) {
	message.Role = goopenai.ChatMessageRoleAssistant
	choice := map[string]any{"index": 0, "finish_reason": "stop"}
	if len(message.ToolCalls) > 0 {
		choice["finish_reason"] = "tool_calls"
	}
	prompted, completed := len(request)/5, 8+16*len(message.ToolCalls)
	usage := map[string]int{"prompt_tokens": prompted, "completion_tokens": completed, "total_tokens": prompted + completed}
	encode := func(object string) []byte {
		encoded, _ := json.Marshal(map[string]any{"id": "1", "object": object, "created": 1, "model": modelName, "choices": []any{choice}, "usage": usage})
		return encoded
	}
	// Every client here that streams asks for usage, and a rare first byte makes this search quick.
	if bytes.Contains(request, []byte(`_options":{"include_usage"`)) {
		choice["delta"] = message
		return "text/event-stream", fmt.Appendf(nil, "data: %s\n\ndata: [DONE]\n\n", encode("chat.completion.chunk"))
	}
	choice["message"] = message
	return "application/json", encode("chat.completion")
}
