// Package openaitest is a scripted OpenAI-compatible server for tests.
//
// Start one with [NewServer], and give its URL to a client as the base URL.
package openaitest

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// A Server answers chat completions on the loopback interface.
type Server struct {
	// URL is the base URL. It ends in /v1.
	URL string

	server *httptest.Server
	cancel context.CancelFunc

	mu       sync.Mutex
	requests []Request
}

// NewServer starts a server that closes when the test ends. It calls script
// for each request, on that request's goroutine. A script that blocks must
// return when the request's Context ends.
func NewServer(t testing.TB, script func(Request) Response) *Server {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{cancel: cancel}

	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		request, err := readRequest(r)
		if err != nil {
			Response{Status: http.StatusBadRequest, Content: err.Error()}.write(w, request)
			return
		}
		s.mu.Lock()
		s.requests = append(s.requests, request)
		s.mu.Unlock()
		script(request).write(w, request)
	})
	s.server = httptest.NewUnstartedServer(mux)
	s.server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	s.server.Start()
	s.URL = s.server.URL + "/v1"
	t.Cleanup(s.Close)
	return s
}

// Requests returns the requests so far, in the order of their arrival.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Close ends every request's Context, waits for the scripts, and leaves URL dead.
func (s *Server) Close() {
	s.cancel()
	s.server.Close()
}
