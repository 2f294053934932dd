package openai_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
)

func TestRefusalsNameTheirCause(t *testing.T) {
	type e = host.ModelError
	for _, test := range []struct {
		status int
		body   string
		want   e
	}{
		{401, `{"error":{"message":"Incorrect key"}}`, e{Message: "rejected the API key (HTTP 401): Incorrect key", Setting: "api-key"}},
		{400, `[{"error":{"code":400,"message":"API key not valid."}}]`, e{Message: "rejected the API key", Setting: "api-key"}},
		{403, `{"detail":"Not in your region"}`, e{Message: "denied access (HTTP 403): Not in your region", Setting: "api-key"}},
		{404, `{"error":{"message":"The model small does not exist"}}`, e{Message: `does not know the model "small"`, Setting: "model"}},
		{404, `{"error":"model \"small\" not found, try pulling it first"}`, e{Message: "pulling", Setting: "model"}},
		{404, `{"error":{"type":"not_found_error","message":"model: small"}}`, e{Message: "does not know", Setting: "model"}},
		{400, `{"error":{"message":"Model Not Exist"}}`, e{Message: "does not know", Setting: "model"}},
		{404, `{"detail":"Not Found"}`, e{Message: "does not serve /chat/completions (HTTP 404)", Setting: "base-url"}},
		{429, `{"error":{"message":"Pay up","code":"insufficient_quota"}}`, e{Message: "quota or credit is used up", Setting: "api-key"}},
		{429, `{"error":{"message":"You exceeded your current quota"}}`, e{Message: "used up", Setting: "api-key"}},
		{402, `{}`, e{Message: "used up", Setting: "api-key"}},
		{429, `[{"error":{"message":"You exceeded your current quota","status":"RESOURCE_EXHAUSTED"}}]`, e{Message: "limiting the rate", Retry: true}},
		{429, `{"error":{"message":"Tokens per minute: reduce the length of the messages"}}`, e{Message: "limiting the rate", Retry: true}},
		{413, `Too big`, e{Message: "too large", Setting: "window"}},
		{400, `{"error":{"message":"bad\n\u001b[2Jschema"}}`, e{Message: "refused the request (HTTP 400): bad [2Jschema"}},
		{408, `late`, e{Message: "HTTP 408", Retry: true}},
		{503, `{"error":{"message":"Loading model"}}`, e{Message: "Loading model", Retry: true}},
		{502, `<html><title>Bad Gateway</title><script>…`, e{Message: "an HTML page with the title Bad Gateway", Retry: true}},
	} {
		server := always(t, response{Status: test.status, Body: test.body})
		_, err := newModel(t, server.URL, openai.Options{APIKey: "sesame"}).Complete(t.Context(), ask("?"))
		test.want.Unbilled = true
		wantError(t, err, test.want)
		if n := len(server.Requests()); n != 1 {
			t.Errorf("%s: %d requests, want one", test.body, n)
		}
	}
}

func TestAMissingKeyIsToldFromAWrongOne(t *testing.T) {
	_, err := complete(t, response{Status: 401}, ask("?"))
	wantError(t, err, host.ModelError{Message: "needs an API key", Setting: "api-key", Unbilled: true})
}

func TestAGatewayTimeoutMayBeBilled(t *testing.T) {
	_, err := complete(t, response{Status: 504}, ask("?"))
	wantError(t, err, host.ModelError{Message: "HTTP 504", Retry: true})
}

func TestABaseURLWithoutItsPath(t *testing.T) {
	baseURL := strings.TrimSuffix(always(t, response{}).URL, "/v1")
	_, err := newModel(t, baseURL, openai.Options{}).Complete(t.Context(), ask("?"))
	wantError(t, err, host.ModelError{Message: "end in /v1", Setting: "base-url", Unbilled: true})
}

func TestAFullContextIsRecognised(t *testing.T) {
	for name, r := range map[string]response{
		"OpenAI":        {Status: 400, Body: `{"error":{"message":"Too long.","param":"messages","code":"context_length_exceeded"}}`},
		"llama.cpp":     {Status: 400, Body: `{"error":{"code":400,"message":"Too long.","type":"exceed_context_size_error"}}`},
		"old llama.cpp": {Status: 500, Content: "the request exceeds the available context size. try increasing it"},
		"its stream":    {Body: `error: {"code":400,"message":"the request exceeds the available context size"}` + "\n\n"},
		"vLLM":          {Status: 400, Body: `{"object":"error","message":"'max_tokens' is too large. This model's maximum context length is 4096 tokens.","code":400}`},
		"Anthropic":     {Status: 400, Body: `{"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: 210000 tokens > 200000 maximum"}}`},
		"Gemini":        {Status: 400, Body: `[{"error":{"code":400,"message":"The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."}}]`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := complete(t, r, ask("?"))
			wantError(t, err, host.ModelError{Message: "does not fit", Setting: "window", Unbilled: true, ContextFull: true})
		})
	}
}

func TestRetryAfter(t *testing.T) {
	const noon = "Mon, 01 Jan 2001 12:00:00 GMT"
	for _, test := range []struct {
		header http.Header
		want   time.Duration
	}{
		{http.Header{"Retry-After": {"7"}}, 7 * time.Second},
		{http.Header{"Retry-After": {"0.5"}}, 500 * time.Millisecond},
		{http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"250"}}, 250 * time.Millisecond},
		{http.Header{"Retry-After": {"Mon, 01 Jan 2001 12:01:30 GMT"}, "Date": {noon}}, 90 * time.Second},
		{http.Header{"Retry-After": {noon}, "Date": nil}, 0},
		{http.Header{"Retry-After": {"1e30"}}, 365 * 24 * time.Hour},
		{http.Header{"Retry-After": {"-3"}}, 0},
		{http.Header{"Retry-After": {"NaN"}}, 0},
	} {
		_, err := complete(t, response{Status: 429, Header: test.header}, ask("?"))
		wantError(t, err, host.ModelError{Retry: true, RetryAfter: test.want, Unbilled: true})
	}
}
