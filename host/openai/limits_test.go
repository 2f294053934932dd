package openai_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/internal/limittest"
)

func TestLimits(t *testing.T) {
	uncapped := ask("?")
	uncapped.MaxTokens = 1 << 30
	try := func(r response) any { return limittest.Outcome(complete(t, r, uncapped)) }
	limittest.Edge(t, "model.event", func(n int) any {
		return try(response{Body: limittest.Padded(": …\n", n) + events(hello, stop, done)})
	}, "more than 8MiB in one piece")
	limittest.Edge(t, "model.response", func(n int) any {
		// Only what follows the finish reason may be lost without a fault.
		end := strings.TrimSuffix(events(hello, stop), "\n\n")
		comments := strings.Repeat(limittest.Padded(": …\n", 1<<20), n>>20-1)
		return try(response{Body: comments + limittest.Padded(": …\n"+end, n-len(comments))})
	}, "more than 64MiB (MaxResponseBytes)")
	limittest.Edge(t, "model.tool-calls", func(n int) any {
		return try(response{ToolCalls: slices.Repeat([]abi.ToolCall{{Name: "a", Arguments: "{}"}}, n)})
	}, "more than 256 tool calls")
	limittest.Edge(t, "model.call-id", func(n int) any {
		return completionOf(t, response{ToolCalls: []abi.ToolCall{{ID: limittest.Text(n), Name: "a"}}}, uncapped).Message.ToolCalls[0].ID
	}, "call0")
	limittest.Edge(t, "model.quote", func(n int) any {
		return fmt.Sprint(try(response{Status: http.StatusBadRequest, Content: limittest.Text(n)}))
	}, "x…")
	limittest.Edge(t, "model.usage", func(n int) any {
		return completionOf(t, response{Content: "a", Usage: &host.TokenUsage{Prompt: 1, Completion: int64(n - 1)}}, uncapped).Usage
	}, "<nil>")

	served := func(handle http.HandlerFunc) *openai.Model { return newModel(t, serveRaw(t, handle), openai.Options{}) }
	limittest.Edge(t, "model.redirects", func(n int) any {
		return limittest.Outcome(served(func(w http.ResponseWriter, r *http.Request) {
			if len(r.URL.RawQuery) < n {
				http.Redirect(w, r, "?x"+r.URL.RawQuery, http.StatusTemporaryRedirect)
				return
			}
			send(w, events(hello, stop, done))
		}).Complete(t.Context(), uncapped))
	}, "not followed (HTTP 307)")
	limittest.Edge(t, "model.headers", func(n int) any {
		return limittest.Outcome(served(func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = io.WriteString(conn, limittest.Padded("HTTP/1.1 200 OK\r\nFiller: …\r\n\r\n", n)+events(hello, stop, done))
				_ = conn.Close()
			}
		}).Complete(t.Context(), uncapped))
	}, "headers exceeded 65536 bytes")
	limittest.Edge(t, "model.list", func(n int) any {
		return served(func(w http.ResponseWriter, _ *http.Request) {
			send(w, limittest.Padded(`{"data":[{"id":"small"},{"id":"…"}]}`, n))
		}).Listed(t.Context())
	}, "false")
}
