package extism_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/extism"
	"github.com/airlock/airlock/internal/limittest"
)

func TestLimits(t *testing.T) {
	call := func(options extism.Options, input string) any {
		args, _ := json.Marshal(map[string]string{"input": input})
		options.Name = "plugin"
		tool, err := extism.Open(t.Context(), options)
		if err != nil {
			return err
		}
		defer func() { check(t, tool.Close()) }()
		_, err = tool.Call(t.Context(), host.Call{Args: args})
		return err
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if left, _ := strconv.Atoi(r.FormValue("redirects")); left > 0 {
			http.Redirect(w, r, fmt.Sprint("/?redirects=", left-1), http.StatusFound)
			return
		}
		size, _ := strconv.Atoi(r.FormValue("size"))
		_, _ = io.WriteString(w, limittest.Text(size))
	}))
	defer server.Close()
	fetcher := open(t, extism.Options{Manifest: manifest(t, t.TempDir(), "http_headers", `"allowed_hosts":["127.0.0.1"]`)})
	fetch := func(query string) func(int) any {
		return func(n int) any {
			args, _ := json.Marshal(map[string]string{"input": fmt.Sprintf(`{"url":"%s?%s=%d"}`, server.URL, query, n)})
			return limittest.Outcome(fetcher.Call(t.Context(), host.Call{Args: args}))
		}
	}
	limittest.Edge(t, "plugin.redirects", fetch("redirects"), "redirected more than 10 times")
	limittest.Edge(t, "plugin.response", fetch("size"), "too_large", "over 16MiB (max_http_response_bytes)")

	module := func(pages, bytes int, use string) extism.Options {
		return extism.Options{Manifest: save(t, t.TempDir(), "a.wasm", allocator(pages, bytes, use))}
	}
	limittest.Edge(t, "plugin.output", func(n int) any { return call(module(0, n, "output_set"), "") }, "too_large", "the limit is 1MiB")
	limittest.Edge(t, "plugin.vars", func(n int) any {
		// The SDK counts a name and a value by their headers too.
		const name, headers = 1, 16 + 24
		return call(module(0, n-name-headers-1, "var_set"), "")
	}, "Variable store is full")
	limittest.Edge(t, "plugin.memory", func(n int) any {
		const page = 64 << 10
		return call(module((n+page-1)/page, 1, "output_set"), "")
	}, "over limit of 4096 pages")
	limittest.Edge(t, "plugin.most-memory", func(n int) any {
		options := module(1, 1, "output_set")
		options.Memory = int64(n)
		return call(options, "")
	}, "the most is 2GiB")
}

// number encodes n in four bytes, which read the same with a sign.
func number(n int) string {
	return string([]byte{byte(n) | 0x80, byte(n>>7) | 0x80, byte(n>>14) | 0x80, byte(n >> 21)})
}

func sized(text string) string { return number(len(text)) + text }

// allocator assembles a plugin whose memory may grow to so many pages. It makes a block
// of so many bytes, and hands it to output_set or to var_set.
func allocator(pages, bytes int, use string) string {
	block := func(n int) string { return "\x42" + number(n) + "\x10\x00" }
	arguments := block(bytes) + "\x42" + number(bytes)
	if use == "var_set" {
		arguments = block(1) + block(bytes)
	}
	const kernel = "\x0fextism:host/env"
	return "\x00asm\x01\x00\x00\x00" +
		"\x01" + sized("\x03\x60\x01\x7e\x01\x7e\x60\x02\x7e\x7e\x00\x60\x00\x01\x7f") +
		"\x02" + sized("\x02"+kernel+sized("alloc")+"\x00\x00"+kernel+sized(use)+"\x00\x01") +
		"\x03" + sized("\x01\x02") +
		"\x05" + sized("\x01\x00"+number(pages)) +
		"\x07" + sized("\x01"+sized("run")+"\x00\x02") +
		"\x0a" + sized("\x01"+sized("\x00"+arguments+"\x10\x01\x41\x00\x0b"))
}
