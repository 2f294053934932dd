package openai_test

import (
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/host/openai/openaitest"
)

func TestADeadServerIsUnbilled(t *testing.T) {
	server := always(t, response{})
	server.Close()
	_, err := newModel(t, server.URL, openai.Options{}).Complete(t.Context(), ask("?"))
	wantError(t, err, host.ModelError{Message: server.URL + " cannot be reached", Setting: "base-url", Retry: true, Unbilled: true})
}

func TestAServerThatHangsUpMayHaveWorked(t *testing.T) {
	baseURL := serveRaw(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	_, err := newModel(t, baseURL, openai.Options{}).Complete(t.Context(), ask("?"))
	wantError(t, err, host.ModelError{Message: "gave no answer", Setting: "base-url", Retry: true})
}

func TestAConnectionToLlamaCppServesOneCall(t *testing.T) {
	for server, want := range map[string]int{"llama.cpp": 3, "other": 1} {
		var peers sync.Map
		model := newModel(t, serveRaw(t, func(w http.ResponseWriter, r *http.Request) {
			peers.Store(r.RemoteAddr, true)
			w.Header().Set("Server", server)
			_, _ = io.WriteString(w, events(hello, stop, done))
		}), openai.Options{})
		for range 3 {
			if _, err := model.Complete(t.Context(), ask("?")); err != nil {
				t.Fatal(err)
			}
		}
		connections := 0
		for range peers.Range {
			connections++
		}
		if connections < want || want == 1 && connections == 3 {
			t.Errorf("%s: three calls took %d connections, want %d", server, connections, want)
		}
	}
}

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		send(w, events(`{"choices":[{"delta":{"content":"`+r.Proto+`"}}]}`, stop, done))
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	trusting := newModel(t, server.URL, openai.Options{HTTPClient: server.Client()})
	if got := mustComplete(t, trusting, ask("?")).Message.Content; got != "HTTP/2.0" {
		t.Errorf("protocol = %q", got)
	}
	for want, baseURL := range map[string]string{
		"certificate":   server.URL,
		"HTTP response": strings.Replace(always(t, response{}).URL, "http:", "https:", 1),
	} {
		_, err := newModel(t, baseURL, openai.Options{}).Complete(t.Context(), ask("?"))
		wantError(t, err, host.ModelError{Message: want, Setting: "base-url", Unbilled: true})
	}
}

func TestRedirectsStayOnTheServer(t *testing.T) {
	other := always(t, response{Content: "hi"})
	for _, client := range []*http.Client{nil, {}} {
		for _, location := range []string{other.URL + "/chat/completions", "/v1/chat/completions"} {
			server := always(t, response{Status: 307, Header: http.Header{"Location": {location}}})
			_, err := newModel(t, server.URL, openai.Options{HTTPClient: client}).Complete(t.Context(), ask("?"))
			wantError(t, err, host.ModelError{Message: "not followed (HTTP 307): " + location, Setting: "base-url", Unbilled: true})
		}
	}
	if n := len(other.Requests()); n != 0 {
		t.Errorf("the other server got %d requests", n)
	}

	moved := serveRaw(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/new" {
			http.Redirect(w, r, "/new", http.StatusPermanentRedirect)
			return
		}
		send(w, events(hello, done))
	})
	mustComplete(t, newModel(t, moved, openai.Options{}), ask("?"))
}

func TestHundredsOfConnectionsAreReused(t *testing.T) {
	const calls = 200
	var arrived sync.WaitGroup
	var serial, dials atomic.Int64
	server := openaitest.NewServer(t, func(request) response {
		arrived.Done()
		arrived.Wait()
		if serial.Add(1)%2 == 0 {
			return response{Status: 429}
		}
		return response{Content: strings.Repeat("word ", 50)}
	})
	model := newModel(t, server.URL, openai.Options{})
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{ConnectStart: func(_, _ string) { dials.Add(1) }})
	for range 3 {
		arrived.Add(calls)
		var callers sync.WaitGroup
		for range calls {
			callers.Go(func() { _, _ = model.Complete(ctx, ask("?")) })
		}
		callers.Wait()
	}
	// net/http may drop a few connections when the machine is busy.
	if n := dials.Load(); n < calls || n >= 2*calls {
		t.Errorf("%d connections for three rounds of %d calls", n, calls)
	}
}

// watcher counts open bodies, and calls onRead after each read.
type watcher struct {
	open   atomic.Int64
	onRead func()
}

func (w *watcher) RoundTrip(r *http.Request) (*http.Response, error) {
	answer, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
	if err == nil {
		w.open.Add(1)
		answer.Body = &watchedBody{answer.Body, w}
	}
	return answer, err
}

type watchedBody struct {
	io.ReadCloser
	watcher *watcher
}

func (b *watchedBody) Read(p []byte) (int, error) {
	defer b.watcher.onRead()
	return b.ReadCloser.Read(p)
}

func (b *watchedBody) Close() error {
	b.watcher.open.Add(-1)
	return b.ReadCloser.Close()
}

func TestEveryBodyIsClosed(t *testing.T) {
	for _, r := range []response{
		{Content: "hi"}, {Content: "hi", Cut: true}, {Content: strings.Repeat("word ", 200), Hang: true},
		{Status: 429}, {Body: "<html>"}, {Body: events(`{"error":"no"}`), Hang: true},
	} {
		w := &watcher{onRead: func() {}}
		model := newModel(t, always(t, r).URL, openai.Options{HTTPClient: &http.Client{Transport: w}})
		if _, err := model.Complete(t.Context(), ask("?")); w.open.Load() != 0 {
			t.Errorf("%+v ended with %v and %d open bodies", r, err, w.open.Load())
		}
	}
}

func TestCancellingClosesTheRequestAndKeepsThePart(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := always(t, response{Body: events(hello), Hang: true})
	model := newModel(t, server.URL, openai.Options{HTTPClient: &http.Client{Transport: &watcher{onRead: cancel}}})
	got, err := model.Complete(ctx, ask("?"))
	if !errors.Is(err, context.Canceled) || got.Message.Content != "hello" || got.FinishReason != "" {
		t.Errorf("%+v, %v", got, err)
	}
	<-server.Requests()[0].Context.Done()
}
