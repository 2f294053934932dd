package openai_test

import (
	"sync"
	"testing"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/host/openai/openaitest"
)

const noMaxTokens = `{"error":{"message":"Unsupported parameter: 'max_tokens' is not supported with this model. ` +
	`Use 'max_completion_tokens' instead.","type":"invalid_request_error","param":"max_tokens","code":"unsupported_parameter"}}`

// rejecting answers 400 with the body that goes with a field, if that field is sent.
func rejecting(t *testing.T, bodies map[string]string) *openaitest.Server {
	return openaitest.NewServer(t, func(r request) response {
		for name, body := range bodies {
			if field(t, r, name) != "" {
				return response{Status: 400, Body: body}
			}
		}
		return response{Content: "hi"}
	})
}

func TestRejectedFieldsAreLearnt(t *testing.T) {
	for _, test := range []struct{ model, field, body string }{
		{"small", "max_tokens", noMaxTokens},
		{"small", "max_tokens", `{"error":"Use max_completion_tokens in place of max_tokens"}`},
		{"o3", "max_completion_tokens", `{"error":{"message":"Unrecognized request argument supplied: max_completion_tokens","param":null}}`},
		{"small", "stream_options", `{"message":{"detail":[{"type":"extra_forbidden","loc":["body","stream_options"],"msg":"Extra inputs are not permitted"}]}}`},
		{"small", "stream_options", `[{"error":{"code":400,"message":"Unknown name \"stream_options\": Cannot find field."}}]`},
		{"small", "temperature", `{"error":{"message":"Unsupported value: 'temperature' does not support 0 with this model.","param":"temperature"}}`},
		{"small", "temperature", `{"error":{"message":"invalid temperature: only 1 is allowed for this model"}}`},
	} {
		t.Run(test.field, func(t *testing.T) {
			server := rejecting(t, map[string]string{test.field: test.body})
			model := newModel(t, server.URL, openai.Options{Model: test.model})
			prompt := ask("?")
			prompt.Temperature = new(0.0)

			_, err := model.Complete(t.Context(), prompt)
			wantError(t, err, host.ModelError{Message: "does not take " + test.field, Retry: true, Unbilled: true})
			mustComplete(t, model, prompt)
			sent := server.Requests()
			if caps := field(t, sent[1], "max_tokens") + field(t, sent[1], "max_completion_tokens"); len(sent) != 2 || caps != "100" {
				t.Errorf("%d requests, the second: %s", len(sent), sent[1].Body)
			}
		})
	}
}

func TestParallelRejectionsTeachOneLesson(t *testing.T) {
	const calls = 8
	var arrived, callers sync.WaitGroup
	arrived.Add(calls)
	server := openaitest.NewServer(t, func(r request) response {
		if field(t, r, "max_tokens") == "" {
			return response{Content: "hi"}
		}
		arrived.Done()
		arrived.Wait()
		return response{Status: 400, Body: noMaxTokens}
	})
	model := newModel(t, server.URL, openai.Options{})
	errs := make([]error, calls)
	for i := range calls {
		callers.Go(func() { _, errs[i] = model.Complete(t.Context(), ask("?")) })
	}
	callers.Wait()
	for _, err := range errs {
		wantError(t, err, host.ModelError{Retry: true, Unbilled: true})
	}
	mustComplete(t, model, ask("?"))
}

func TestTheLastCapFieldIsNeverGivenUp(t *testing.T) {
	server := rejecting(t, map[string]string{
		"max_tokens": noMaxTokens, "max_completion_tokens": `{"error":"unknown field max_completion_tokens"}`,
	})
	final := host.ModelError{Message: "without an output cap", Setting: "model", Unbilled: true}

	guessing := newModel(t, server.URL, openai.Options{})
	for _, want := range []host.ModelError{{Retry: true, Unbilled: true}, final, final} {
		_, err := guessing.Complete(t.Context(), ask("?"))
		wantError(t, err, want)
	}
	_, err := newModel(t, server.URL, openai.Options{CapField: "max_tokens"}).Complete(t.Context(), ask("?"))
	wantError(t, err, final)
}

func TestAGuestCannotTeachTheModel(t *testing.T) {
	for name, test := range map[string]struct{ question, body string }{
		"by being quoted":       {"unsupported Stream_Options", `{"error":"bad message: unsupported Stream_Options"}`},
		"by a cap out of range": {"?", `{"error":{"message":"This model does not support more than 50 max_tokens","param":"max_tokens"}}`},
	} {
		t.Run(name, func(t *testing.T) {
			server := always(t, response{Status: 400, Body: test.body})
			model := newModel(t, server.URL, openai.Options{})
			for range 2 {
				_, err := model.Complete(t.Context(), ask(test.question))
				wantError(t, err, host.ModelError{Message: "refused the request", Unbilled: true})
			}
			if sent := server.Requests(); string(sent[0].Body) != string(sent[1].Body) {
				t.Errorf("the request changed to %s", sent[1].Body)
			}
		})
	}
}
