package web

import (
	"context"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
)

func TestLoopbackMustBeNamedByTheOperator(t *testing.T) {
	s, tool := newSite(t, serving("text/plain", "inside")), newTool(t, Options{})
	for _, name := range []string{"127.0.0.1", "LOCALHOST.", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "public.test", "a.localhost"} {
		fails(t, tool, abi.Denied, "loopback", s.as(name), "WebFetch")
		fails(t, tool, abi.Denied, "loopback", s.as(name), "WebFetch", "WebFetch; "+local+"; WebFetch(domain:localhost)")
	}
	fails(t, tool, abi.Denied, "loopback", s.as("public.test"), "WebFetch(domain:public.test)")
	fails(t, tool, abi.Denied, "loopback", s.as("public.test"), "WebFetch(domain:public.test); WebFetch(domain:localhost)")
	fails(t, tool, abi.Denied, "loopback", s.URL, "WebFetch; WebFetch(domain:127.0.0.1:1)")
	fails(t, tool, abi.Denied, "not granted", s.URL, local, "WebFetch(domain:other.test)")
	fails(t, tool, abi.Denied, "covers nothing", s.URL, "WebFetch(127.0.0.1)")
	fails(t, tool, abi.Denied, "not granted", s.URL)
	fails(t, tool, abi.BadRequest, "user name", s.as("ann:pw@127.0.0.1"), local)
	if s.hits.Load() != 0 {
		t.Fatal("a refused request arrived")
	}
	succeeds(t, tool, s.as("0x7f.1"), local)
	succeeds(t, tool, s.as("localhost"), "WebFetch(domain:localhost)")
	succeeds(t, tool, s.as("wiki.corp.test"), "WebFetch(domain:*.corp.test); "+local)
	for _, url := range []string{s.URL, s.as("localhost")} {
		succeeds(t, tool, url, fails(t, tool, abi.Denied, "", url, "WebFetch(domain:other.test)").Grant)
	}
}

func TestANameIsLookedUpOnceAndOnlyIfGranted(t *testing.T) {
	var asked []string
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) { serving("text/plain", r.Host)(w, r) })
	proxy := newSite(t, serving("text/plain", "proxy"))
	t.Setenv("HTTP_PROXY", proxy.URL)
	tool := newTool(t, Options{Resolver: func(_ context.Context, name string) ([]netip.Addr, error) {
		asked = append(asked, name)
		return localAddresses[:1], nil
	}})
	fails(t, tool, abi.Denied, "not granted", s.as("leak.test"), local)
	got := succeeds(t, tool, s.as("Wiki.Test."), "WebFetch(domain:wiki.test); "+local).Sources[0].Text
	if got != "wiki.test:"+s.port() || strings.Join(asked, " ") != "wiki.test" {
		t.Errorf("got %q after looking up %q", got, asked)
	}
}

func TestEveryRedirectIsChecked(t *testing.T) {
	inner, tool := newSite(t, serving("text/plain", "inside")), newTool(t, Options{})
	for _, to := range []string{inner.URL, inner.as("public.test"), inner.as("localhost"), inner.as("ann@127.0.0.1"), "ftp" + inner.URL[4:]} {
		outer := newSite(t, redirecting(http.StatusFound, to))
		only := "WebFetch(domain:127.0.0.1:" + outer.port() + ")"
		fails(t, tool, abi.Denied, "redirect", outer.URL, only)
		fails(t, tool, abi.Denied, "redirect", outer.URL, "WebFetch; "+only)
	}
	if inner.hits.Load() != 0 {
		t.Fatal("a refused redirect was followed")
	}
	output := succeeds(t, tool, newSite(t, redirecting(http.StatusFound, inner.URL+"/x")).URL, local)
	if output.Sources[0].Name != inner.URL+"/x" || output.Text != "[This page is "+inner.URL+"/x]\ninside" {
		t.Errorf("%+v", output)
	}
	fails(t, tool, abi.ToolFailed, "more than 10", newSite(t, redirecting(http.StatusFound, "/")).URL, local)
}

func TestOtherMethodsMustBeNamedByTheOperator(t *testing.T) {
	const posting = "WebFetch(POST domain:127.0.0.1)"
	s, tool := newSite(t, echoing), newTool(t, Options{})
	post := func(url string) object {
		return object{"url": url, "raw": true, "method": "post", "body": []byte("hi")}
	}
	fails(t, tool, abi.Denied, "POST", post(s.URL), "WebFetch; "+local, posting)
	fails(t, tool, abi.Denied, "POST", post(s.URL), posting, local)
	fails(t, tool, abi.BadRequest, "need raw", object{"url": s.URL, "method": "POST"}, posting)
	for _, name := range []string{"hOst", "X-HTTP-Method-Override", "x_method_override", "Transfer-Encoding"} {
		fails(t, tool, abi.BadRequest, "cannot be set", object{"url": s.URL, "raw": true, "headers": object{name: "x"}}, local)
	}
	seeOther := newSite(t, redirecting(http.StatusSeeOther, s.URL))
	if denial := fails(t, tool, abi.Denied, "the POST was sent", post(seeOther.URL), posting); denial.Grant != "" || s.hits.Load() != 0 {
		t.Fatalf("%d hits, %+v", s.hits.Load(), denial)
	}
	succeeds(t, tool, post(s.URL), fails(t, tool, abi.Denied, "POST", post(s.URL), local).Grant)
	for url, want := range map[string]string{
		s.URL:        "POST auth= body=hi",
		seeOther.URL: "GET auth= body=",
		newSite(t, redirecting(http.StatusTemporaryRedirect, s.URL)).URL: "POST auth= body=hi",
	} {
		if got := rawOf(t, succeeds(t, tool, post(url), posting+"; "+local)); string(got.Body) != want {
			t.Errorf("got %q, want %q", got.Body, want)
		}
	}
}
