package web

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/airlock/airlock/internal/limittest"
)

func TestLimits(t *testing.T) {
	defaults, _ := Options{}.withDefaults()
	limittest.Pin(t, "web.timeout", defaults.Timeout)
	tool := newTool(t, Options{})
	try := func(args any) any {
		output, err := tool.Call(t.Context(), newCall(t, args, local, local))
		return limittest.Outcome(output.Text, err)
	}
	text := func(n int) string { return newSite(t, serving("text/plain", limittest.Text(n))).URL }
	short := text(1)
	limittest.Edge(t, "web.body", func(n int) any { return try(text(n)) }, "too_large", "5242880 bytes")
	limittest.Edge(t, "web.page", func(n int) any { return try(text(n)) }, `"offset":32768`)
	limittest.Edge(t, "web.url", func(n int) any { return try(limittest.Padded(short+"/…", n)) }, "bad_request", "longer than 8192 bytes")
	limittest.Edge(t, "web.headers", func(n int) any {
		return try(object{"url": short, "raw": true, "headers": object{"A": limittest.Text(n - 1)}})
	}, "too_large", "headers are over the limit of 65536 bytes")
	limittest.Edge(t, "web.headers", func(n int) any {
		return try(newSite(t, func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = io.WriteString(conn, limittest.Padded("HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nFiller: …\r\n\r\n", n))
				_ = conn.Close()
			}
		}).URL)
	}, "tool_failed", "headers exceeded 65536 bytes")
	limittest.Edge(t, "web.host", func(n int) any {
		return limittest.Outcome(parseTarget(nil, "http://"+limittest.Padded(strings.Repeat(limittest.Text(49)+".", 4)+"….test", n)))
	}, "host")
	limittest.Edge(t, "web.redirects", func(n int) any {
		return try(newSite(t, func(w http.ResponseWriter, r *http.Request) {
			if len(r.URL.RawQuery) < n {
				http.Redirect(w, r, "/?x"+r.URL.RawQuery, http.StatusFound)
			}
		}).URL)
	}, "tool_failed", "redirected more than 10 times")
	limittest.Edge(t, "web.addresses", func(n int) any {
		// Only the last is an address at all.
		found := append(make([]netip.Addr, n-1), localAddresses[0])
		tool := newTool(t, Options{Resolver: func(context.Context, string) ([]netip.Addr, error) { return found, nil }})
		return limittest.Outcome(tool.Call(t.Context(), newCall(t, strings.Replace(short, "127.0.0.1", "site.test", 1), local+"; WebFetch(domain:site.test)")))
	}, "denied")
}

func TestLimitsOfTheCache(t *testing.T) {
	firstAfter := func(sizes ...int) any {
		c := newCache()
		for i, size := range sizes {
			c.put(cacheKey{url: fmt.Sprint(i)}, &document{text: limittest.Text(size)})
		}
		return fmt.Sprint("kept: ", c.get(cacheKey{url: "0"}) != nil)
	}
	limittest.Edge(t, "web.cached", func(n int) any { return firstAfter(make([]int, n)...) }, "kept: false")
	limittest.Edge(t, "web.cached-bytes", func(n int) any { return firstAfter(1, n-1) }, "kept: false")
}
