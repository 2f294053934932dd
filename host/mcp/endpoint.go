package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const versionHeader = "Mcp-Protocol-Version"

// An endpoint is the link to a streamable HTTP server.
type endpoint struct {
	url       *url.URL
	headers   map[string]string
	limit     int
	transport *http.Transport
	// version is what the handshake agreed on. The SDK cannot tell its own
	// connection through a guard.
	version atomic.Pointer[string]
}

func newEndpoint(options Options) (*endpoint, error) {
	// The URL may hold a key, so errors do not repeat it.
	u, err := url.Parse(options.URL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil {
		return nil, errors.New("its URL must be http or https, with a host and no user name")
	}
	address, _ := netip.ParseAddr(u.Hostname()) // A name gives the zero address.
	if len(options.Headers) > 0 && u.Scheme == "http" && u.Hostname() != "localhost" && !address.IsLoopback() {
		return nil, errors.New("its headers would cross the network unencrypted: use https")
	}
	transport := &http.Transport{
		ForceAttemptHTTP2:      true,
		MaxResponseHeaderBytes: 64 << 10,
		TLSHandshakeTimeout:    options.StartTimeout,
		IdleConnTimeout:        time.Minute,
	}
	return &endpoint{url: u, headers: maps.Clone(options.Headers), limit: options.MaxMessageSize, transport: transport}, nil
}

func (e *endpoint) Connect(ctx context.Context) (sdk.Connection, error) {
	transport := sdk.StreamableClientTransport{
		Endpoint:             e.url.String(),
		HTTPClient:           &http.Client{Transport: e},
		DisableStandaloneSSE: true,
		MaxEventSize:         -1, // RoundTrip bounds the whole stream.
	}
	return transport.Connect(ctx)
}

func (e *endpoint) learnVersion(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if agreed, ok := result.(*sdk.InitializeResult); ok && agreed != nil {
			e.version.Store(&agreed.ProtocolVersion)
		}
		return result, err
	}
}

func (e *endpoint) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != e.url.Scheme || request.URL.Host != e.url.Host {
		return nil, errors.New("it redirects to another server, which is not followed")
	}
	request = request.Clone(request.Context())
	for name, value := range e.headers {
		request.Header.Set(name, value)
	}
	if version := e.version.Load(); version != nil {
		request.Header.Set(versionHeader, *version)
	}
	response, err := e.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body := &boundedBody{ReadCloser: response.Body, limit: e.limit, exchange: exchangeOf(request.Context())}
	if response.StatusCode == http.StatusOK && strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		response.Body = body
		return response, nil
	}
	// A failure here costs one call. In the SDK's own read, it costs the session.
	defer func() { _ = body.Close() }()
	whole, err := io.ReadAll(body)
	if err != nil {
		return nil, fmt.Errorf("its answer broke off: %w", err)
	}
	response.Body = io.NopCloser(bytes.NewReader(whole))
	return response, nil
}

// explain leaves out the URL's path and query, which may hold a key.
func (e *endpoint) explain(failure string) string {
	return strings.ReplaceAll(failure, e.url.String(), e.url.Host)
}

func (e *endpoint) close() { e.transport.CloseIdleConnections() }

// A boundedBody fails its exchange by name, since the SDK hides a stream's errors.
type boundedBody struct {
	io.ReadCloser
	read, limit int
	exchange    *exchange
}

func (b *boundedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if b.read += n; b.read > b.limit {
		n, err = 0, tooLarge(b.limit)
		if b.exchange != nil {
			b.exchange.abort(err)
		}
	}
	return n, err
}
