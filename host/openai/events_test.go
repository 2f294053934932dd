package openai_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
)

func TestEveryFramingGivesTheSameReply(t *testing.T) {
	whole := events(hello, stop, done)
	for name, body := range map[string]string{
		"standard":         whole,
		"CRLF and a BOM":   "\uFEFF" + strings.ReplaceAll(whole, "\n", "\r\n"),
		"no blank lines":   strings.ReplaceAll(whole, "\n\n", "\n"),
		"no spaces":        strings.ReplaceAll(whole, " ", ""),
		"no last newline":  strings.TrimSpace(events(hello, stop)),
		"no finish reason": events(hello, done),
		"no end marker":    events(hello, stop),
		"many comments":    strings.Repeat(": ping\n\n", 1000) + whole,
		"other fields":     "event: ping\nid: 1\nretry: 5\ndata: {}\n\ndata:\n\n" + whole,
		"several lines":    "data: {\"choices\":\ndata: [{\"delta\":{\"content\":\"hello\"}}]}\n\n" + events(stop, done),
		"a null error":     events(`{"error":null,`+hello[1:], stop, done),
		"content in parts": events(`{"choices":[{"delta":{"content":[{"type":"thinking","thinking":[{"text":"hm"}]},{"type":"text","text":"hello"}]}}]}`, done),
		"a final summary":  events(hello, `{"choices":[{"message":{"content":"hello"},"finish_reason":"eos"}]}`),
		"plain JSON":       "\n\n{\n \"choices\": [{\"message\": {\"content\": \"hello\"},\n \"finish_reason\": \"stop\"}]\n}\n",
	} {
		got, err := complete(t, response{Body: body}, ask("?"))
		if err != nil || got.Message.Content != "hello" || got.FinishReason != abi.FinishStop || got.Usage != nil {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestFinishReasons(t *testing.T) {
	for choice, want := range map[string]abi.FinishReason{
		`{"finish_reason":"length"}`:                             abi.FinishLength,
		`{"finish_reason":"MAX_TOKENS"}`:                         abi.FinishLength,
		`{"finish_reason":"content_filter"}`:                     abi.FinishFiltered,
		`{"finish_reason":"tool_calls"}`:                         abi.FinishStop,
		`{"finish_reason":"stop","delta":{"refusal":"I can't"}}`: abi.FinishFiltered,
	} {
		// A later "stop" must not hide the first reason.
		got := completionOf(t, response{Body: events(hello, `{"choices":[`+choice+`]}`, stop, done)}, ask("?"))
		if got.FinishReason != want {
			t.Errorf("%s: %q, want %q", choice, got.FinishReason, want)
		}
	}
}

func TestReasoningIsKeptOnce(t *testing.T) {
	body := events(`{"choices":[{"delta":{"reasoning":"a"}}]}`, `{"choices":[{"delta":{"reasoning":"b","reasoning_content":"b"}}]}`, hello, done)
	if got := completionOf(t, response{Body: body}, ask("?")); got.Reasoning != "ab" || got.Echo != nil {
		t.Errorf("completion = %+v", got)
	}
}

func TestAFailedStreamReturnsWhatItHad(t *testing.T) {
	running := `{"choices":[{"delta":{"content":"hello"}}],"usage":{"prompt_tokens":5,"completion_tokens":1}}`
	for name, test := range map[string]struct{ rest, want string }{
		"it just ends":          {"", "cut its reply short"},
		"it ends in an event":   {`data: {"choices":[{"del`, "cut its reply short"},
		"an error event":        {": ping\n\n" + events(`{"error":{"message":"GPU lost"}}`, done), "GPU lost"},
		"an error field":        {`error: {"code":500,"message":"GPU lost"}` + "\n\n" + events(done), "GPU lost"},
		"a bare error":          {`{"error":"GPU lost"}` + "\n", "GPU lost"},
		"an event with no JSON": {events("<oops>", done), "not JSON"},
		"a wrong type":          {events(`{"choices":[{"delta":{"content":7}}]}`, done), "not a chat completion"},
		"an image":              {events(`{"choices":[{"delta":{"content":[{"type":"image_url"}]}}]}`, done), "is not text"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := complete(t, response{Body: events(running) + test.rest}, ask("?"))
			wantError(t, err, host.ModelError{Message: test.want, Retry: true})
			if got.Message.Content != "hello" || got.FinishReason != "" || got.Usage != nil {
				t.Errorf("completion = %+v", got)
			}
		})
	}
}

func TestABrokenConnectionIsACutStream(t *testing.T) {
	baseURL := serveRaw(t, func(w http.ResponseWriter, _ *http.Request) {
		send(w, events(hello))
		panic(http.ErrAbortHandler)
	})
	got, err := newModel(t, baseURL, openai.Options{}).Complete(t.Context(), ask("?"))
	wantError(t, err, host.ModelError{Message: "cut its reply short", Retry: true})
	if got.Message.Content != "hello" {
		t.Errorf("content = %q", got.Message.Content)
	}
}

func TestASuccessfulStatusWithNoCompletion(t *testing.T) {
	for body, want := range map[string]host.ModelError{
		`{"error":{"message":"slow down","code":429}}`: {Message: "slow down", Retry: true, Unbilled: true},
		`{"error":{"message":"upstream died"}}`:        {Message: "upstream died", Retry: true},
		`{"object":"error","message":"no","code":400}`: {Message: "refused the request: no", Unbilled: true},
		`{"choices":[]}`:                         {Message: "no choices", Retry: true},
		`{"choices":[{"message":{"content":"hel`: {Message: "cut its reply short", Retry: true},
		"\n":                                     {Message: "cut its reply short", Retry: true},
		events(done):                             {Message: "no choices", Retry: true},
		events(`{"choices":[{"finish_reason":"abort"}]}`): {Message: "abort", Retry: true},
		events(hello, stop) + `error: {"message":"undo"}`: {Message: "undo", Retry: true},
		"It works!": {Message: "no chat completion: It works!", Setting: "base-url"},
		"<html>\n<title>Sign in</title><p>Welcome</html>":    {Message: "HTML page with the title Sign in", Setting: "base-url", Unbilled: true},
		events(`{"error":{"code":"model_not_found"}}`):       {Message: "does not know", Setting: "model", Unbilled: true},
		events(`{"error":{"message":"prompt is too long"}}`): {Message: "does not fit", Setting: "window", Unbilled: true, ContextFull: true},
	} {
		_, err := complete(t, response{Body: body}, ask("?"))
		wantError(t, err, want)
	}
}

func TestEndlessResponsesAreBounded(t *testing.T) {
	filler := strings.Repeat("a", 64<<10)
	for name, test := range map[string]struct {
		status        int
		start, repeat string
		maxBytes      int64
		want          host.ModelError
	}{
		"comments": {200, "", ": " + filler + "\n", 1 << 20, host.ModelError{Message: "more than 1MiB (MaxResponseBytes)"}},
		"line":     {200, "data: ", filler, 0, host.ModelError{Message: "more than 8MiB in one piece"}},
		"event":    {200, "", "data: " + filler + "\n", 0, host.ModelError{Message: "more than 8MiB in one piece"}},
		"document": {200, "{\n", filler, 0, host.ModelError{Message: "more than 8MiB in one piece"}},
		"error":    {500, "", filler, 0, host.ModelError{Message: "a…", Retry: true, Unbilled: true}},
	} {
		t.Run(name, func(t *testing.T) {
			baseURL := serveRaw(t, func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(test.status)
				for open := send(w, test.start); open; {
					open = send(w, test.repeat)
				}
			})
			_, err := newModel(t, baseURL, openai.Options{MaxResponseBytes: test.maxBytes}).Complete(t.Context(), ask("?"))
			wantError(t, err, test.want)
			if len(err.Error()) > 1000 {
				t.Errorf("the message has %d bytes", len(err.Error()))
			}
		})
	}
}

func TestHeadersAreBounded(t *testing.T) {
	_, err := complete(t, response{Header: http.Header{"Filler": {strings.Repeat("a", 100<<10)}}}, ask("?"))
	wantError(t, err, host.ModelError{Message: "headers exceeded", Setting: "base-url", Retry: true})
}
