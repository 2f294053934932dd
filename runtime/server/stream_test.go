package server

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/tenant"
)

func TestAStreamResumesAndEnds(t *testing.T) {
	s := newSite(t)
	ann := s.start(Options{}).as("ann")
	run := ann.begin(order("slow"))
	for entry := range ann.follow(run) {
		if entry.Number == 2 {
			break
		}
	}
	rest := ann.follow(run, "Last-Event-ID", "2")
	s.release()
	if got := story(rest); got != "3:model_called 4:finished 0:end" || get[Run](ann, run).Status != abi.Done {
		t.Errorf("got %s", got)
	}
	if got := story(ann.follow(run)); got != "1:started 2:model_called 3:model_called 4:finished 0:end" {
		t.Errorf("a late reader gets %s", got)
	}
	ann.expect(http.StatusBadRequest, http.MethodGet, run+"/events", "", "Last-Event-ID", "x")
}

func TestStreamsAreBoundedAndEndWithTheirToken(t *testing.T) {
	s := newSite(t)
	p := s.start(Options{MaxStreams: 1})
	ann, bob := p.as("ann"), p.as("bob")
	run := ann.begin(order("slow"))
	stream := ann.follow(run)
	ann.expect(http.StatusTooManyRequests, http.MethodGet, run+"/events", "")
	ann.expect(http.StatusTooManyRequests, http.MethodGet, run+"?wait=1m", "")
	story(bob.follow(bob.begin(order("quick"))))
	must(tenant.Tokens{Shelf: p.store}.Revoke(t.Context(), ann.token))
	if got := story(stream); strings.Contains(got, "end") {
		t.Errorf("got %s", got)
	}
	ann.expect(http.StatusUnauthorized, http.MethodGet, run, "")
}

// tightListener keeps the system from buffering a whole stream.
type tightListener struct{ net.Listener }

func (l tightListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		err = conn.(*net.TCPConn).SetWriteBuffer(4096)
	}
	return conn, err
}

func (p *process) streams() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lingering["ann"]
}

// mount serves the handler as an embedder would, with no timeouts of its own.
func (p *process) mount() client {
	web := httptest.NewUnstartedServer(p.Server)
	web.Listener = tightListener{web.Listener}
	web.Start()
	p.site.Cleanup(web.Close)
	return client{p.site, web.URL, p.as("ann").token}
}

// dial sends a request's headers, and then neither writes nor reads.
func (c client) dial(line, headers string) net.Conn {
	conn := must(net.Dial("tcp", strings.TrimPrefix(c.url, "http://")))
	c.Cleanup(func() { _ = conn.Close() })
	_ = conn.(*net.TCPConn).SetReadBuffer(4096)
	must(fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n%s\r\n", line, c.token, headers))
	return conn
}

func TestAReaderThatDoesNotReadHoldsUpNoRun(t *testing.T) {
	s := newSite(t)
	p := s.start(Options{ClientTimeout: time.Hour})
	ann := p.mount()
	run := ann.begin(order("chatty"))
	ann.dial("GET "+run+"/events", "")
	s.until("the stream is open", func() bool { return p.streams() == 1 })
	s.release()
	ann.ends(run, abi.Done, "")
	if p.streams() != 1 {
		t.Error("the reader was never stuck")
	}
	if got := story(p.as("ann").follow(run)); !strings.HasSuffix(got, "202:logged 203:finished 0:end") {
		t.Errorf("another reader gets %s", got)
	}
}

func TestSlowClientsAreDropped(t *testing.T) {
	s := newSite(t)
	patient, hasty := s.start(Options{}).as("ann"), s.start(Options{ClientTimeout: time.Second})
	ann, run := hasty.mount(), patient.begin(order("chatty"))
	keepAlives := 0
	for entry := range ann.follow(run) {
		if entry.Number == 0 {
			if keepAlives++; keepAlives == 2 {
				break
			}
		}
	}
	if keepAlives != 2 {
		t.Errorf("got %d keep-alives", keepAlives)
	}
	s.until("that stream has closed", func() bool { return hasty.streams() == 0 })
	ann.dial("GET "+run+"/events", "")
	s.until("the stream is open", func() bool { return hasty.streams() == 1 })
	s.release()
	s.until("the reader is dropped", func() bool { return hasty.streams() == 0 })

	if got := must(io.ReadAll(ann.dial("POST /v1/runs", "Content-Length: 10\r\n"))); !strings.HasPrefix(string(got), "HTTP/1.1 408") {
		t.Errorf("a body that never comes gets %s", got)
	}
	if got := must(io.ReadAll(hasty.as("ann").dial("GET /healthz", "Unfinished: headers"))); strings.Contains(string(got), "200") {
		t.Errorf("headers that never end get %s", got)
	}
}
