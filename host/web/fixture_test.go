package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

const local = "WebFetch(domain:127.0.0.1)"

type object = map[string]any

// A site is a loopback server that counts its requests.
type site struct {
	*httptest.Server
	hits atomic.Int64
}

func newSite(t *testing.T, handler http.HandlerFunc) *site {
	s := &site{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.hits.Add(1)
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

// as returns the site's URL under another name.
func (s *site) as(name string) string { return strings.Replace(s.URL, "127.0.0.1", name, 1) }

func (s *site) port() string { return s.URL[strings.LastIndexByte(s.URL, ':')+1:] }

func serving(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = []string{contentType}
		_, _ = io.WriteString(w, body)
	}
}

func redirecting(status int, to string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, to, status) }
}

func echoing(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("X-Echo", r.Header.Get("Authorization"))
	_, _ = fmt.Fprintf(w, "%s auth=%s body=%s", r.Method, r.Header.Get("Authorization"), body)
}

// newTool resolves every name to loopback, so that no test can reach further.
func newTool(t *testing.T, options Options) host.Tool {
	t.Helper()
	if options.Resolver == nil {
		options.Resolver = func(context.Context, string) ([]netip.Addr, error) { return localAddresses[:1], nil }
	}
	tool, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	return tool
}

// newCall takes a list of grants for each party, with "; " between grants.
func newCall(t *testing.T, args any, lists ...string) host.Call {
	t.Helper()
	var grants host.Grants
	for _, list := range lists {
		parsed, err := host.ParseGrants(strings.Split(list, "; "))
		if err != nil {
			t.Fatal(err)
		}
		grants = append(grants, parsed)
	}
	if url, ok := args.(string); ok {
		args = object{"url": url, "prompt": "anything"}
	}
	encoded, err := json.Marshal(args)
	if err != nil {
		t.Fatal(err)
	}
	return host.Call{Args: encoded, Scope: grants.Scope(toolName)}
}

func succeeds(t *testing.T, tool host.Tool, args any, lists ...string) host.Output {
	t.Helper()
	output, err := tool.Call(t.Context(), newCall(t, args, lists...))
	if err != nil {
		t.Fatalf("%v under %q: %v", args, lists, err)
	}
	return output
}

func fails(t *testing.T, tool host.Tool, code abi.Code, words string, args any, lists ...string) abi.Error {
	t.Helper()
	_, err := tool.Call(t.Context(), newCall(t, args, lists...))
	coded, ok := errors.AsType[*abi.Error](err)
	if !ok || coded.Code != code || !strings.Contains(coded.Message, words) {
		t.Fatalf("%.200v under %q: got %v, want %s with %q", args, lists, err, code, words)
	}
	return *coded
}

func rawOf(t *testing.T, output host.Output) (reply rawReply) {
	t.Helper()
	if err := abi.Decode(output.Data, &reply); err != nil {
		t.Fatal(err)
	}
	return reply
}
