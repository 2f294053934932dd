package openai

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/airlock/airlock/internal/limittest"
)

func TestLimitsOfTime(t *testing.T) {
	limittest.Pin(t, "model.stall", defaultStallTimeout)
	limittest.Pin(t, "model.trailer", trailerWait)
	limittest.Pin(t, "model.margin", capMarginTokens)

	// wantGivenUp gives an embedder a pipe at whose other end nothing answers.
	wantGivenUp := func(options Options, limit int, words string) {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			defer func() { _ = far.Close() }()
			options.Model, options.HTTPClient = "small", newClient(nil)
			transport := options.HTTPClient.Transport.(*http.Transport)
			transport.Proxy, transport.DialContext = nil, func(context.Context, string, string) (net.Conn, error) { return near, nil }
			embedder, err := NewEmbedder(options)
			if err != nil {
				t.Fatal(err)
			}
			start := time.Now()
			if _, err := embedder.Embed(t.Context(), []string{"a"}); !strings.Contains(fmt.Sprint(err), words) || time.Since(start) != time.Duration(limit) {
				t.Errorf("got %v after %v", err, time.Since(start))
			}
		})
	}
	wantGivenUp(Options{BaseURL: "http://model.test/v1"}, limittest.Figure(t, "model.embed-stall"), "no output for 30s (StallTimeout)")
	wantGivenUp(Options{BaseURL: "https://model.test/v1", StallTimeout: time.Hour}, limittest.Figure(t, "model.connect"), "TLS handshake timeout")
}
