package mcp

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/limittest"
)

func TestLimitsOfAList(t *testing.T) {
	warningsOn := func(name, tools string) any {
		s, err := Connect(t.Context(), name, listing(t, `{"tools":[`+tools+`]}`))
		if err != nil {
			return err
		}
		defer func() { _ = s.Close() }()
		return s.Warnings()
	}
	limittest.Edge(t, "mcp.server-name", func(n int) any { return warningsOn(limittest.Text(n), "") }, "cannot be named", "32")
	limittest.Edge(t, "mcp.tools", func(n int) any { return warningsOn("a", limittest.List(`{"name":"t#"}`, n)) }, "more than 512 tools")
	limittest.Edge(t, "mcp.name", func(n int) any {
		return warningsOn("a", `{"name":"`+limittest.Text(n-len("mcp__a__"))+`"}`)
	}, "is named mcp__a__xxx")
	limittest.Edge(t, "mcp.description", func(n int) any {
		return warningsOn("a", `{"name":"t","description":"`+limittest.Text(n)+`"}`)
	}, "description cut to 4096 bytes")
	limittest.Edge(t, "mcp.schema", func(n int) any {
		return warningsOn("a", `{"name":"t","inputSchema":`+limittest.Padded(`{"title":"…"}`, n)+`}`)
	}, "is left out", "over the limit of 65536 bytes")
}

func TestLimitsOfAResult(t *testing.T) {
	// The server sends this result, as a message of the wanted size if there is one.
	var result atomic.Pointer[string]
	var size atomic.Int64
	s := connect(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		if json.NewDecoder(r.Body).Decode(&request) != nil || request.ID == nil {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		answer := `"error":{"code":-32601,"message":"unknown"}`
		switch request.Method {
		case "initialize":
			answer = `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s"}}`
		case "tools/list":
			answer = `"result":{"tools":[{"name":"do"}]}`
		case "tools/call":
			answer = `"result":` + *result.Load()
		}
		w.Header().Set("Content-Type", "application/json")
		message := fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`, request.ID, answer)
		_, _ = io.WriteString(w, strings.Repeat(" ", max(int(size.Load())-len(message), 0))+message)
	})))
	limittest.Pin(t, "mcp.start", s.options.StartTimeout)
	limittest.Pin(t, "mcp.timeout", s.options.Timeout)
	try := func(answer string) any {
		result.Store(&answer)
		output, err := find(t, s, "do").Call(t.Context(), host.Call{Args: json.RawMessage("{}")})
		return limittest.Outcome(fmt.Sprint(output.Text, " truncated: ", output.Truncated), err)
	}
	limittest.Edge(t, "mcp.text", func(n int) any { return try(text(limittest.Text(n))) }, "[Cut here: 65536 of 65537 bytes", "truncated: true")
	limittest.Edge(t, "mcp.parts", func(n int) any {
		return try(`{"content":[` + limittest.List(`{"type":"text"}`, n) + `]}`)
	}, "first 4096 of 4097 parts", "truncated: true")
	limittest.Edge(t, "mcp.data", func(n int) any {
		return try(`{"structuredContent":` + limittest.Padded(`{"a":"…"}`, n) + "," + text("a")[1:])
	}, "structured content is left out", "truncated: true")
	limittest.Edge(t, "mcp.error", func(n int) any {
		return fmt.Sprint(try(`{"isError":true,` + text(limittest.Text(n))[1:]))
	}, "tool_failed", "[Cut here: 4096 of 4097 bytes")
	limittest.Edge(t, "mcp.message", func(n int) any {
		size.Store(int64(n))
		return try(text("a"))
	}, "tool_failed", "over the limit of 8388608 bytes")
	limittest.Edge(t, "mcp.last-words", func(n int) any {
		printed := &tail{redactor: s.redactor}
		_, _ = io.WriteString(printed, limittest.Text(n))
		return printed.lastWords()
	}, "…x")
}
