package mcpserver

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

const hello = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`

func (w *world) guards(t *testing.T) {
	s := w.serve(t, Options{MaxMessage: 1000})
	if _, err := s.Handler("short"); err == nil {
		t.Error("a short token is accepted")
	}
	web := listen(t, s, "proxy.test", "Other.Proxy.test:8443", "[2001:db8::1]")
	const hello = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
	for _, test := range []struct {
		header, value, padding string
		want                   int
	}{
		{"Origin", web.URL, "", http.StatusOK},
		{"Host", "localhost:1", "", http.StatusOK},
		{"Host", "PROXY.test", "", http.StatusOK},
		{"Host", "proxy.test.:443", "", http.StatusOK},
		{"Host", "other.proxy.test:8443", "", http.StatusOK},
		{"Host", "[2001:db8::1]:80", "", http.StatusOK},
		{"Authorization", "bearer " + token, "", http.StatusOK},
		{"Authorization", "", "", http.StatusUnauthorized},
		{"Authorization", "Bearer " + token + "x", "", http.StatusUnauthorized},
		{"Host", "localhost.other.test", "", http.StatusForbidden},
		{"Host", "192.0.2.1", "", http.StatusForbidden},
		{"Origin", "http://other.test", "", http.StatusForbidden},
		{"Origin", "http://127.0.0.1:1", "", http.StatusForbidden},
		{"Origin", "null", "", http.StatusForbidden},
		{"Origin", web.URL, strings.Repeat(" ", 1000), http.StatusRequestEntityTooLarge},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, web.URL, strings.NewReader(hello+test.padding))
		must(t, err)
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"*/*"}}
		request.Header.Set(test.header, test.value)
		request.Host = request.Header.Get("Host")
		response, err := web.Client().Do(request)
		must(t, err)
		if must(t, response.Body.Close()); response.StatusCode != test.want {
			t.Errorf("%s: %s gave %s", test.header, test.value, response.Status)
		}
	}
}

func (w *world) missingBody(t *testing.T) {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", listen(t, w.serve(t, Options{})).Listener.Addr().String())
	must(t, err)
	defer func() { _ = conn.Close() }()
	_, err = io.WriteString(conn, "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10\r\n\r\n")
	must(t, err)
	if reply, err := io.ReadAll(conn); err != nil || !strings.HasPrefix(string(reply), "HTTP/1.1 401") {
		t.Errorf("got %q, %v", reply, err)
	}
}

func (w *world) sessions(t *testing.T) {
	s := w.serve(t, Options{})
	handler, err := s.Handler(token)
	must(t, err)
	send := func(method, session, body string) *httptest.ResponseRecorder {
		request := httptest.NewRequestWithContext(t.Context(), method, "http://localhost/", strings.NewReader(body))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"*/*"}, sessionHeader: {session}}
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, request)
		return response
	}
	c := link{true, withSessions}.connect(t, s, nil)
	oldest := slices.Collect(s.mcp.Sessions())[0]
	var newest string
	for range maxSessions {
		newest = send(http.MethodPost, "", hello).Header().Get(sessionHeader)
	}
	_ = oldest.Wait()
	if c.Ping(t.Context(), nil) == nil {
		t.Error("the oldest session is still open")
	}

	call, _ := json.Marshal(object{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": script(chat("hang"))})
	go send(http.MethodPost, newest, string(call))
	<-w.hanging
	r := w.onlyRun()
	send(http.MethodDelete, newest, "")
	w.wantCancelled(t, r)
}
