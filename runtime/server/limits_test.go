package server

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/limittest"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/sqlite"
)

func TestLimitsOfARequest(t *testing.T) {
	p := newSite(t).start(Options{})
	ann := p.as("ann")
	try := func(method, path, body string, headers ...string) any {
		got := ann.do(method, path, body, headers...)
		if got.status >= http.StatusBadRequest {
			return fmt.Errorf("%d %s", got.status, got.body)
		}
		return got.status
	}
	quick := order("quick")
	run := ann.begin(quick)
	ann.ends(run, abi.Done, "")
	limittest.Edge(t, "serve.body", func(n int) any {
		return try(http.MethodPost, "/v1/runs", quick+strings.Repeat(" ", n-len(quick)))
	}, "413", "the body may have 4MiB")
	limittest.Edge(t, "serve.items", func(n int) any {
		return try(http.MethodPost, "/v1/runs", `{"agent":"quick","brief":{"input":[`+limittest.List("0", 1+n)+`]}}`)
	}, "413", "may have 65536 items")
	limittest.Edge(t, "serve.name", func(n int) any {
		return try(http.MethodPost, "/v1/runs", quick, "Idempotency-Key", limittest.Text(n))
	}, "400", "1 to 256 bytes")
	limittest.Edge(t, "serve.wait", func(n int) any { return try(http.MethodGet, fmt.Sprint(run, "?wait=", time.Duration(n)), "") }, "400", "at most 5m")
	limittest.Edge(t, "serve.page", func(n int) any { return try(http.MethodGet, fmt.Sprint("/v1/runs?limit=", n), "") }, "400", "from 1 to 500")
	limittest.Edge(t, "serve.headers", func(n int) any {
		conn := must(net.Dial("tcp", strings.TrimPrefix(p.url, "http://")))
		defer func() { _ = conn.Close() }()
		must(io.WriteString(conn, limittest.Padded("GET /healthz HTTP/1.1\r\nHost: localhost\r\nFiller: …\r\n\r\n", n)))
		return limittest.Outcome(bufio.NewReader(conn).ReadString('\n'))
	}, "431 Request Header Fields Too Large")

	limittest.Pin(t, "serve.runs", p.options.MaxRuns)
	limittest.Pin(t, "serve.streams", p.options.MaxStreams)
	limittest.Pin(t, "serve.client", p.options.ClientTimeout)
	limittest.Pin(t, "serve.patience", p.options.Patience)
	limittest.Pin(t, "serve.lanes", largeBodies.width)
	limittest.Pin(t, "serve.lanes", largeReads.width)
	limittest.Pin(t, "serve.approvals", maxListed)
	limittest.Pin(t, "serve.stubs", maxStubs)
	limittest.Pin(t, "serve.crashes", maxCrashes)
}

func TestLimitOfApprovalsArguments(t *testing.T) {
	limittest.Edge(t, "serve.approval-args", func(n int) any {
		var waiting state
		waiting.seek(Approval{Path: "0.1", Args: []byte("{}")})
		posted, _ := waiting.seek(Approval{Path: "0.2", Args: []byte(limittest.Text(n - len("{}")))})
		return fmt.Sprint("listed: ", posted)
	}, "listed: false")
}

func TestLimitOfALease(t *testing.T) {
	lease := time.Duration(limittest.Figure(t, "serve.lease"))
	synctest.Test(t, func(t *testing.T) {
		kept := must(sqlite.Open(filepath.Join(t.TempDir(), "store.db"), store.Options{}))
		defer func() { _ = kept.Close() }()
		silent, other := &Server{store: kept, id: "silent"}, &Server{store: kept, id: "other"}
		if err := silent.beat(t.Context()); err != nil {
			t.Fatal(err)
		}
		aliveAfter := func(wait time.Duration) bool {
			time.Sleep(wait)
			return must(other.beacons(t.Context(), nil, false))["silent"].alive()
		}
		if before, after := aliveAfter(lease-1), aliveAfter(2); !before || after {
			t.Errorf("it counts as alive: %v just before its lease ends, and %v just after", before, after)
		}
	})
}
