package web

import (
	"crypto/x509"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
)

const token = "tok-Zq81xxPPa7"

func withToken(domain string) Options {
	return Options{Credentials: []Credential{{Domain: domain, Header: "Authorization", Value: "Bearer " + token}}}
}

func TestWhereACredentialGoes(t *testing.T) {
	plain, secure := newSite(t, echoing), httptest.NewTLSServer(http.HandlerFunc(echoing))
	defer secure.Close()
	secureAs := func(name string) string { return strings.Replace(secure.URL, "127.0.0.1", name, 1) }
	self := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			redirecting(http.StatusFound, "/next")(w, r)
			return
		}
		echoing(w, r)
	})
	for _, c := range []struct {
		domain, url string
		sent        bool
	}{
		{"127.0.0.1", plain.URL, true},
		{"127.0.0.1", self.URL, true},
		{"127.0.0.1", newSite(t, redirecting(http.StatusFound, plain.URL)).URL, false},
		{"127.0.0.1:1", plain.URL, false},
		{"EXAMPLE.com", secureAs("example.com"), true},
		{"example.com", secureAs("a.example.com"), false},
		{"example.com", plain.as("example.com"), false},
	} {
		options := withToken(c.domain)
		options.RootCAs = x509.NewCertPool()
		options.RootCAs.AddCert(secure.Certificate())
		text := succeeds(t, newTool(t, options), c.url, "WebFetch; "+local).Text
		if strings.Contains(text, "auth=[redacted]") != c.sent || strings.Contains(text, token) {
			t.Errorf("%+v: %s", c, text)
		}
	}
}

func TestAGuestCannotReplaceOrReadACredential(t *testing.T) {
	s, tool := newSite(t, echoing), newTool(t, withToken("127.0.0.1"))
	reply := rawOf(t, succeeds(t, tool, object{"url": s.URL, "raw": true, "headers": object{"authorization": "mine"}}, local))
	if string(reply.Body) != "GET auth=[redacted] body=" || reply.Headers["x-echo"] != "[redacted]" || reply.Headers["content-length"] != "25" {
		t.Errorf("%v %s", reply.Headers, reply.Body)
	}
	fails(t, tool, abi.BadRequest, "Range", object{"url": s.URL, "raw": true, "headers": object{"range": "bytes=0-3"}}, local)

	hits := s.hits.Load()
	fails(t, tool, abi.Denied, "a secret", newSite(t, redirecting(http.StatusFound, s.URL+"/?"+token)).URL, local)
	if s.hits.Load() != hits {
		t.Error("the secret went to another server")
	}
	refusing := newSite(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "bad "+token, http.StatusUnauthorized) })
	fails(t, tool, abi.ToolFailed, "401 Unauthorized: bad [redacted]", refusing.URL, local)
}

func TestRedactionComesBeforePaging(t *testing.T) {
	options := withToken("other.test")
	options.PageSize = 5
	s, tool := newSite(t, serving("text/html", "is "+token[:6]+"<b>"+token[6:]+"</b>")), newTool(t, options)
	whole := ""
	for args := json.RawMessage(`{"url":"` + s.URL + `"}`); args != nil; {
		output := succeeds(t, tool, args, local)
		whole, args = whole+output.Sources[0].Text, output.Next
	}
	if whole != "is [redacted]" {
		t.Error(whole)
	}
}

func TestBadCredentialsAreRefused(t *testing.T) {
	for _, c := range []Credential{{"*.a.test", "X-Key", token}, {"a.test", "Host", token}, {"a.test", "X-Key", token + "\nb"}, {"a.test", "X-Key", ""}} {
		if _, err := New(Options{Credentials: []Credential{c}}); err == nil || strings.Contains(err.Error(), token) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
