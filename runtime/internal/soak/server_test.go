package soak

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/airlock/airlock/abi"
)

// A fault is what the server does in place of a whole answer.
type fault string

const (
	none       fault = ""
	busy       fault = "429"
	broken     fault = "500"
	cut        fault = "cut"
	reset      fault = "reset"
	badChunk   fault = "bad-chunk"
	refuse     fault = "400"
	busyForDay fault = "429-for-a-day"
	webPage    fault = "web-page"
	noUsage    fault = "no-usage"
	silence    fault = "silence"
	stall      fault = "stall"
)

// A server speaks OpenAI's protocol, and repeats a prompt whose first word is the id of
// a run. Unlike openaitest it keeps no requests, which would pass for a leak.
type server struct {
	*httptest.Server
	// trials holds those that are under way, by the ids of their runs.
	trials sync.Map
	idle   sync.Map
}

func newServer(t *testing.T) *server {
	s := &server{}
	s.Server = httptest.NewUnstartedServer(s)
	s.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateNew || state == http.StateIdle {
			s.idle.Store(conn, true)
		} else {
			s.idle.Delete(conn)
		}
	}
	s.Start()
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

// closeIdle does what a timeout would. It spares a call that its client never ended, which is a leak.
func (s *server) closeIdle() {
	for conn := range s.idle.Range {
		_ = conn.(net.Conn).Close()
	}
}

// trial returns nil for a run that has ended.
func (s *server) trial(run string) *trial {
	found, _ := s.trials.Load(run)
	trial, _ := found.(*trial)
	return trial
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct{ Messages []abi.Message }
	// Only once the body has been read does the request's context end with its connection.
	if body, err := io.ReadAll(r.Body); err != nil || json.Unmarshal(body, &request) != nil {
		return
	}
	prompt := request.Messages[0].Content
	run, _, _ := strings.Cut(prompt, " ")
	trial := s.trial(run)
	if trial == nil {
		return
	}
	event := func(format string, args ...any) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprintf(w, "data: "+format+"\n\n", args...)
		_ = http.NewResponseController(w).Flush()
	}
	content := func() { event(`{"choices":[{"delta":{"content":%q}}]}`, run) }

	switch fault := trial.nextFault(); fault {
	case none, noUsage:
		content()
		event(`{"choices":[{"delta":{},"finish_reason":"stop"}]}`)
		if fault == none {
			// This is no tokenizer's count, so the bill agrees only if it was taken from here.
			prompted, completed := int64(5+len(prompt)%7), int64(3)
			trial.served.Add(prompted + completed)
			event(`{"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`, prompted, completed)
		}
		event("[DONE]")
	case busyForDay:
		w.Header().Set("Retry-After", "86400")
		fallthrough
	case busy:
		http.Error(w, `{"error":{"message":"slow down"}}`, http.StatusTooManyRequests)
	case broken:
		http.Error(w, "it broke", http.StatusInternalServerError)
	case refuse:
		http.Error(w, `{"error":{"message":"no"}}`, http.StatusBadRequest)
	case webPage:
		_, _ = io.WriteString(w, "<!DOCTYPE html><title>Not a model</title>")
	case cut:
		content()
	case badChunk:
		content()
		event("{\"choices\":[\x00\xff")
	case reset:
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_ = conn.(*net.TCPConn).SetLinger(0)
			_ = conn.Close()
		}
	case stall:
		content()
		fallthrough
	case silence:
		trial.reach()
		<-r.Context().Done()
	}
}
