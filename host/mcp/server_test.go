package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

func text(content string) string { return `{"content":[{"type":"text","text":"` + content + `"}]}` }

func TestResults(t *testing.T) {
	eachTransport(t, func(t *testing.T, options Options) {
		options.MaxTextSize = 200
		s := connect(t, options)
		output := succeeds(t, s, "return", `{"structuredContent":{"key":"`+token+`"},"content":[{"type":"text","text":"hi"},
			{"type":"image","mimeType":"image/png","data":"AAAAAA=="},{"type":"resource_link","name":"n","uri":"x:1"},
			{"type":"resource","resource":{"uri":"x:2","text":"inside"}}]}`)
		want := "hi\n[Not shown: image, image/png, 4 bytes]\n[Link to the resource n: x:1]\n[The resource x:2]\ninside"
		if output.Text != want || string(output.Data) != `{"key":"[redacted]"}` || output.Sources != nil || output.Truncated {
			t.Errorf("%+v", output)
		}
		long := succeeds(t, s, "return", text(strings.Repeat("é", 97)+token))
		if mentions(t, long.Text, "é[redac\n[Cut here: 200 of 204"); !long.Truncated {
			t.Error("the cut is not marked")
		}
		fails(t, s, "return", `{"isError":true,`+text("bad " + token)[1:], abi.ToolFailed, "bad [redacted]")
		if find(t, s, "return").Spec().ReadOnly {
			t.Error("an annotation was believed")
		}

		var calls sync.WaitGroup
		for word := range strings.FieldsSeq("a b c d e f") {
			tool := find(t, s, "return")
			calls.Go(func() {
				if got, err := tool.Call(t.Context(), host.Call{Args: json.RawMessage(text(word))}); got.Text != word {
					t.Errorf("got %q, %v, want %q", got.Text, err, word)
				}
			})
		}
		calls.Wait()
		if err := s.Close(); err != nil {
			t.Error(err)
		}
		fails(t, s, "return", `{}`, abi.ToolFailed, "has been closed")
	})
}

func TestAStalledCall(t *testing.T) {
	eachTransport(t, func(t *testing.T, options Options) {
		s := connect(t, options)
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if _, err := find(t, s, "stall").Call(ctx, host.Call{}); !errors.Is(err, context.DeadlineExceeded) {
			t.Error(err)
		}
		succeeds(t, s, "return", text("still there"))

		options.Timeout = 200 * time.Millisecond
		fails(t, connect(t, options), "stall", `{}`, abi.ToolFailed, "did not answer within 200ms")
	})
}

func TestAMessageIsBounded(t *testing.T) {
	eachTransport(t, func(t *testing.T, options Options) {
		options.MaxMessageSize = 1 << 16
		fails(t, connect(t, options), "flood", `{}`, abi.ToolFailed, "over the limit of 65536 bytes")
	})
}

func TestTheMeterPaysForTheResult(t *testing.T) {
	spent := errors.New("spent")
	call := host.Call{Meter: func(units int64) error {
		if units > 1<<17 {
			return spent
		}
		return nil
	}}
	if _, err := find(t, connect(t, overStdio(t, "server")), "flood").Call(t.Context(), call); !errors.Is(err, spent) {
		t.Error(err)
	}
}

func TestADeadServerLeavesItsLastWords(t *testing.T) {
	s := connect(t, overStdio(t, "server"))
	for _, name := range []string{"die", "env"} {
		fails(t, s, name, `{}`, abi.ToolFailed, "exit status 3", "out of luck with [redacted]")
	}
}

func TestAServerThatDoesNotStart(t *testing.T) {
	_, err := Connect(t.Context(), "test", overStdio(t, "broken"))
	mentions(t, err, "exit status 2", "words: [31mbad key [redacted]")

	silent := overStdio(t, "stubborn")
	silent.StartTimeout = 100 * time.Millisecond
	_, err = Connect(t.Context(), "test", silent)
	mentions(t, err, "within 100ms")

	refusing := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	_, err = Connect(t.Context(), "test", refusing)
	mentions(t, err, "Unauthorized")

	_, err = Connect(t.Context(), "a__b", silent)
	mentions(t, err, "cannot be named")
	_, err = Connect(t.Context(), "test", Options{})
	mentions(t, err, "either a command or a URL")
}

func TestTheEnvironmentIsMinimal(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "ours")
	env := succeeds(t, connect(t, overStdio(t, "server")), "env", `{}`).Text
	if mentions(t, env, "PATH=", roleVariable); strings.Contains(env, "OPENAI") {
		t.Error(env)
	}
}

func TestHeadersStayWithTheirServer(t *testing.T) {
	mentions(t, succeeds(t, connect(t, overHTTP(t, sdk.StreamableHTTPOptions{})), "header", `{}`).Text, "got [redacted]")

	other := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	options := serve(t, http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	_, err := Connect(t.Context(), "test", options)
	mentions(t, err, "redirects to another server")

	_, err = newEndpoint(Options{URL: "http://tools.test", Headers: options.Headers}) // It dials nothing.
	mentions(t, err, "use https")
}

func TestAnHTTPServerThatDropsACall(t *testing.T) {
	server := newSDKServer()
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
	options := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Session-Id") != "" && r.Header.Get(versionHeader) == "" {
			t.Error("the protocol's version is not sent")
		}
		if r.ContentLength > 5000 {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	}))
	options.URL += "/?key=" + token
	options.Headers = nil
	s := connect(t, options)
	fails(t, s, "return", text(strings.Repeat("a", 5000)), abi.ToolFailed, "127.0.0.1")
	succeeds(t, s, "return", text("still there"))
}
