package openai_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/host/openai/openaitest"
)

type (
	request  = openaitest.Request
	response = openaitest.Response
)

const (
	hello = `{"choices":[{"delta":{"content":"hello"}}]}`
	stop  = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
	done  = `[DONE]`
)

// events frames each payload as a server-sent event.
func events(payloads ...string) string {
	return "data: " + strings.Join(payloads, "\n\ndata: ") + "\n\n"
}

func countWords(text string) int64 { return int64(len(strings.Fields(text))) }

func ask(question string) host.Prompt {
	return host.Prompt{
		Chat:  abi.Chat{Messages: []abi.Message{{Role: abi.RoleUser, Content: question}}, MaxTokens: 100},
		Count: countWords,
	}
}

func always(t *testing.T, r response) *openaitest.Server {
	return openaitest.NewServer(t, func(request) response { return r })
}

// serveRaw returns the base URL of a server that reads each request and then calls handle.
func serveRaw(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		handle(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}

// send reports whether the client is still there.
func send(w http.ResponseWriter, text string) bool {
	_, err := io.WriteString(w, text)
	return err == nil && http.NewResponseController(w).Flush() == nil
}

func newModel(t *testing.T, baseURL string, options openai.Options) *openai.Model {
	t.Helper()
	if baseURL == "" {
		t.Fatal("a test must name its own server")
	}
	options.BaseURL, options.Model = baseURL, cmp.Or(options.Model, "small")
	model, err := openai.New(options)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func complete(t *testing.T, r response, prompt host.Prompt) (host.Completion, error) {
	t.Helper()
	return newModel(t, always(t, r).URL, openai.Options{}).Complete(t.Context(), prompt)
}

func mustComplete(t *testing.T, model host.Model, prompt host.Prompt) host.Completion {
	t.Helper()
	completion, err := model.Complete(t.Context(), prompt)
	if err != nil {
		t.Fatal(err)
	}
	return completion
}

func completionOf(t *testing.T, r response, prompt host.Prompt) host.Completion {
	t.Helper()
	return mustComplete(t, newModel(t, always(t, r).URL, openai.Options{}), prompt)
}

// wantError compares every field, but needs only a part of the message.
func wantError(t *testing.T, err error, want host.ModelError) {
	t.Helper()
	e, ok := errors.AsType[*host.ModelError](err)
	if !ok {
		t.Fatalf("error = %v, want a ModelError with %q", err, want.Message)
	}
	got := *e
	if strings.Contains(got.Message, want.Message) {
		got.Message = want.Message
	}
	if got != want {
		t.Errorf("error = %#v\nwant    %#v", *e, want)
	}
}

// field returns the JSON of one top-level field of a request, or "".
func field(t *testing.T, r request, name string) string {
	t.Helper()
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(r.Body, &fields); err != nil {
		t.Error(err)
	}
	return string(fields[name])
}
