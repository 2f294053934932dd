package web

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
)

func TestKindsOfContent(t *testing.T) {
	tool, padding := newTool(t, Options{}), strings.Repeat("a", 2000)
	for _, c := range []struct{ kind, body, want string }{
		{"text/plain", "a  <b>\n", "a  <b>\n"},
		{"application/problem+json", `{"a": "é"}`, `{"a": "é"}`},
		{"text/plain", padding + "é", padding + "é"},
		{"", "<!DOCTYPE html><p>hi", "hi"},
		{"text/plain; charset=shift_jis", "\x93\xfa\x96\x7b", "日本"},
		{"text/html", "<meta charset=windows-1251>\xe4\xe0", "да"},
		{"text/plain", "\xff\xfeh\x00i\x00", "hi"},
		{"text/plain", "caf\xe9 x", "[The page is not UTF-8. It was read as Windows-1252, which may be wrong.]\ncafé x"},
		{"text/plain; charset=utf-8", "a\xffb", "[Some bytes are not valid utf-8, and are shown as �.]\na�b"},
		{"text/html", "<script>draw()</script>", "[The page has no text. Scripts are not run.]\n"},
	} {
		if got := succeeds(t, tool, newSite(t, serving(c.kind, c.body)).URL, local).Text; got != c.want {
			t.Errorf("%s: got %q, want %q", c.kind, got, c.want)
		}
	}
	for kind, body := range map[string]string{"image/png": "x", "text/plain": "a\x00b", "application/octet-stream": "%PDF-1.7"} {
		fails(t, tool, abi.Unsupported, "not text", newSite(t, serving(kind, body)).URL, local)
	}
}

func TestPagesGiveEverythingFromOneFetch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		var text, whole strings.Builder
		for range 300 {
			text.WriteRune([]rune("aé日😀 \n")[random.IntN(6)])
		}
		s, tool := newSite(t, serving("text/plain", text.String())), newTool(t, Options{PageSize: 1 + random.IntN(80)})
		for args := json.RawMessage(`{"url":"` + s.URL + `"}`); args != nil; {
			output := succeeds(t, tool, args, local)
			part := output.Sources[0].Text
			if output.Truncated != (output.Next != nil) || !strings.HasPrefix(output.Text, part) || !strings.Contains(output.Text, string(output.Next)) {
				t.Fatalf("%+v", output)
			}
			whole.WriteString(part)
			args = output.Next
		}
		if whole.String() != text.String() || s.hits.Load() != 1 {
			t.Fatalf("%d fetches gave %q, want %q", s.hits.Load(), &whole, &text)
		}
		fails(t, tool, abi.Denied, "loopback", object{"url": s.URL, "offset": 1}, "WebFetch")
		fails(t, tool, abi.BadRequest, "past the end", object{"url": s.URL, "offset": 9999}, local)
	}
}

func TestBounds(t *testing.T) {
	tool := newTool(t, Options{MaxBodySize: 4000})
	succeeds(t, tool, newSite(t, serving("text/plain", strings.Repeat("a", 4000))).URL, local)
	for _, c := range []struct {
		code    abi.Code
		words   string
		handler http.HandlerFunc
	}{
		{abi.TooLarge, "4000 bytes", serving("text/plain", strings.Repeat("a", 4001))},
		{abi.TooLarge, "4000 bytes", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			packer := gzip.NewWriter(w)
			_, _ = packer.Write(make([]byte, 1<<20))
			_ = packer.Close()
		}},
		{abi.ToolFailed, "headers exceeded", serving(strings.Repeat("a", 2*maxHeaderBytes), "")},
		{abi.ToolFailed, "broke off", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") }},
		{abi.Unsupported, "encoding br", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Encoding", "br") }},
	} {
		for _, raw := range []bool{false, true} {
			fails(t, tool, c.code, c.words, object{"url": newSite(t, c.handler).URL, "raw": raw}, local)
		}
	}
}

func TestAStalledServer(t *testing.T) {
	stalled := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	fails(t, newTool(t, Options{Timeout: 50 * time.Millisecond}), abi.ToolFailed, "within 50ms", stalled.URL, local)

	ctx, cancel := context.WithCancel(t.Context())
	cancelling := newSite(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	if _, err := newTool(t, Options{}).Call(ctx, newCall(t, cancelling.URL, local)); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestTheMeterStopsADownload(t *testing.T) {
	spent, fuel := errors.New("spent"), int64(100_000)
	call := newCall(t, newSite(t, serving("text/plain", strings.Repeat("a", 1<<20))).URL, local)
	call.Meter = func(units int64) error {
		if fuel -= units; fuel < 0 {
			return spent
		}
		return nil
	}
	if _, err := newTool(t, Options{}).Call(t.Context(), call); !errors.Is(err, spent) || fuel < -32<<10 {
		t.Errorf("%v, with %d fuel", err, fuel)
	}
}

func TestRawKeepsAnyStatusAndBytes(t *testing.T) {
	s, tool := newSite(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusNotFound)
		_, _ = w.Write([]byte{0, 0xff})
	}), newTool(t, Options{})
	fails(t, tool, abi.NotFound, "404", s.URL, local)
	output := succeeds(t, tool, object{"url": s.URL, "raw": true}, local)
	if reply := rawOf(t, output); reply.Status != http.StatusNotFound || string(reply.Body) != "\x00\xff" || output.Sources != nil {
		t.Errorf("%+v", output)
	}
	head := succeeds(t, tool, object{"url": s.URL, "raw": true, "method": "HEAD"}, local)
	if !strings.Contains(string(head.Data), `"body":""`) {
		t.Error(string(head.Data))
	}
	var schema struct{ Properties object }
	if err := json.Unmarshal(tool.Spec().Parameters, &schema); err != nil || len(schema.Properties) != 3 || schema.Properties["raw"] != nil {
		t.Errorf("models see %v (%v)", schema.Properties, err)
	}
}
