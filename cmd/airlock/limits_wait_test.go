package main

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/sdk/trace"

	"github.com/airlock/airlock/internal/limittest"
)

// A pipeListener accepts the connections that are sent to it.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error { close(l); return nil }

func (pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

func TestLimitOfTheWaitForAnMCPClientsHeaders(t *testing.T) {
	wait := time.Duration(limittest.Figure(t, "served.headers"))
	synctest.Test(t, func(t *testing.T) {
		web, listener := mcpWebServer(http.NotFoundHandler(), slog.New(slog.DiscardHandler)), make(pipeListener)
		go func() { _ = web.Serve(listener) }()
		defer func() { _ = web.Close() }()
		client, served := net.Pipe()
		listener <- served
		start := time.Now()
		_, _ = io.WriteString(client, "POST /mcp HTTP/1.1\r\n")
		if _, err := io.ReadAll(client); err != nil || time.Since(start) != wait {
			t.Errorf("the connection ended with %v, after %v", err, time.Since(start))
		}
	})
}

// A slowCollector takes no spans until it is opened.
type slowCollector struct {
	opened chan struct{}
	spans  int
}

func (c *slowCollector) ExportSpans(_ context.Context, spans []trace.ReadOnlySpan) error {
	<-c.opened
	c.spans += len(spans)
	return nil
}

func (*slowCollector) Shutdown(context.Context) error { return nil }

func TestLimitOfWaitingSpans(t *testing.T) {
	t.Setenv("OTEL_BSP_MAX_QUEUE_SIZE", "")
	queue := limittest.Figure(t, "telemetry.queue")
	synctest.Test(t, func(t *testing.T) {
		collector := &slowCollector{opened: make(chan struct{})}
		provider := tracerProvider(nil, collector)
		end := func(spans int) {
			for range spans {
				_, span := provider.Tracer("test").Start(t.Context(), "span")
				span.End()
			}
		}
		// The first is sent, and holds up the rest.
		end(1)
		time.Sleep(trace.DefaultScheduleDelay*time.Millisecond + time.Second)
		end(queue + 1)
		close(collector.opened)
		if err := provider.Shutdown(t.Context()); err != nil || collector.spans != 1+queue {
			t.Errorf("%d spans arrived (%v), want all but the last", collector.spans, err)
		}
	})
}
