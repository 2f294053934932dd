package openai_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
)

// pipeListener joins a real HTTP server and client without a socket, which
// would hold back the fake clock.
type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l pipeListener) Close() error { close(l.closed); return nil }

func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

func (l pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	l.conns <- server
	return client, nil
}

// dripping returns a model whose server sends one part a minute, and then
// repeats filler for ever.
func dripping(t *testing.T, options openai.Options, filler string, parts ...string) *openai.Model {
	listener := pipeListener{make(chan net.Conn), make(chan struct{})}
	server := &http.Server{ReadHeaderTimeout: time.Hour, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		for {
			select {
			case <-r.Context().Done():
				return
			case <-time.After(time.Minute):
			}
			if len(parts) > 0 {
				send(w, parts[0])
				parts = parts[1:]
			} else if filler != "" {
				send(w, filler)
			}
		}
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	options.HTTPClient = &http.Client{Transport: &http.Transport{DialContext: listener.dial}}
	return newModel(t, "http://model.test/v1", options)
}

func TestAStallEndsTheAttempt(t *testing.T) {
	for name, test := range map[string]struct {
		filler  string
		parts   []string
		minutes time.Duration
	}{
		"no first byte":  {"", nil, 10},
		"between chunks": {"", []string{events(hello)}, 11},
		"only comments":  {": ping\n\n", nil, 10},
		"empty chunks":   {events(`{"choices":[{"delta":{"role":"assistant","content":""}}]}`), []string{events(hello)}, 11},
		"endless JSON":   {" ", []string{"{"}, 10},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				_, err := dripping(t, openai.Options{}, test.filler, test.parts...).Complete(t.Context(), ask("?"))
				wantError(t, err, host.ModelError{Message: "no output for 10m0s", Setting: "base-url", Retry: true})
				if waited := time.Since(start); waited != test.minutes*time.Minute {
					t.Errorf("waited %v", waited)
				}
			})
		})
	}
}

func TestASlowStreamIsNotAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model := dripping(t, openai.Options{StallTimeout: 90 * time.Second}, "", events(hello), events(hello), events(hello, done))
		if got := mustComplete(t, model, ask("?")).Message.Content; got != "hellohellohello" {
			t.Errorf("content = %q", got)
		}
	})
}

func TestAFinishedStreamThatStaysOpenIsLeft(t *testing.T) {
	for body, want := range map[string]time.Duration{events(hello, stop): 10 * time.Second, events(hello, stop, done): time.Second} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			got := mustComplete(t, dripping(t, openai.Options{}, "", body), ask("?"))
			if waited := time.Since(start) - time.Minute; got.Message.Content != "hello" || waited != want {
				t.Errorf("%+v after %v, want %v", got, waited, want)
			}
		})
	}
}

func TestADeadlineIsNotAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := dripping(t, openai.Options{}, "").Complete(ctx, ask("?")); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("error = %v", err)
		}
	})
}
