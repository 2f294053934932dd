package openai_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
)

// cannedBody answers without a server, which would slow the fuzzer down.
type cannedBody string

func (b cannedBody) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(string(b)))}, nil
}

func FuzzAnyBodyGivesAReplyOrAModelError(f *testing.F) {
	f.Add(events(hello, stop, usageEvent(`{"prompt_tokens":3,"completion_tokens":1}`), done))
	f.Add(callStream(fragment(0, "a", "R", "{}"), `{"function":{"name":"G"},"extra_content":{}}`).Body)
	f.Add(`{"choices":[{"message":{"content":[{"type":"text","text":"hi"}]}}]}`)
	f.Add(`[{"error":{"code":400,"message":"no"}}]`)
	f.Add(": ping\nerror: {}\n")
	f.Fuzz(func(t *testing.T, body string) {
		model := newModel(t, "http://model.test/v1", openai.Options{HTTPClient: &http.Client{Transport: cannedBody(body)}})
		got, err := model.Complete(t.Context(), ask("?"))
		if _, classified := errors.AsType[*host.ModelError](err); !classified && (err != nil || got.FinishReason == "") {
			t.Fatalf("%+v, %v", got, err)
		}
		if u := got.Usage; u != nil && (u.Prompt <= 0 || u.Completion < 0 || u.Cached < 0 || u.Cached > u.Prompt) {
			t.Errorf("usage = %+v", u)
		}
		if got.Echo != nil && !json.Valid(got.Echo) {
			t.Errorf("echo = %s", got.Echo)
		}
		seen := map[string]bool{"": true}
		for _, call := range got.Message.ToolCalls {
			if seen[call.ID] {
				t.Errorf("calls = %+v", got.Message.ToolCalls)
			}
			seen[call.ID] = true
		}
	})
}
