package registry

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"oras.land/oras-go/v2/registry/remote/retry"
)

// ErrPlainHTTP says that a transfer would need [Client.PlainHTTP].
var ErrPlainHTTP = errors.New("the registry uses plain HTTP, where others can read your credentials")

// A guard sees every request, since a registry also chooses addresses: in a
// redirect, for its tokens, and for an upload.
type guard struct {
	next      http.RoundTripper
	plainHTTP bool
	// local says that the registry itself is on loopback.
	local bool
}

// ownLengthCheck marks a request whose caller can say how a length is wrong, which oras does not.
type ownLengthCheck struct{}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := g.check(request.URL); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	response, err := g.next.RoundTrip(request)
	if err == nil && request.Context().Value(ownLengthCheck{}) != nil {
		response.ContentLength = -1
	}
	return response, err
}

func (g guard) check(target *url.URL) error {
	switch toLoopback := isLoopback(target.Host); {
	case toLoopback && !g.local:
		return fmt.Errorf("the registry points to %q, which is this machine", target.Host)
	case target.Scheme != "https" && !toLoopback && !g.plainHTTP:
		return ErrPlainHTTP
	}
	return nil
}

func isLoopback(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// retrying asks a busy registry again. It does not wait again for a silent one.
func retrying(next http.RoundTripper) http.RoundTripper {
	policy := &retry.GenericPolicy{
		Backoff: retry.DefaultBackoff, MinWait: 200 * time.Millisecond, MaxWait: 3 * time.Second, MaxRetry: 3,
		Retryable: func(response *http.Response, err error) (bool, error) {
			if err != nil {
				return false, err
			}
			return retry.DefaultPredicate(response, nil)
		},
	}
	return &retry.Transport{Base: next, Policy: func() retry.Policy { return policy }}
}

func newNetwork(stall time.Duration) *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableCompression: true, MaxResponseHeaderBytes: 64 << 10,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := (&net.Dialer{Timeout: stall}).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return impatient{conn, stall}, nil
		},
	}
}

// An impatient connection fails when nothing has moved either way for a while.
type impatient struct {
	net.Conn
	stall time.Duration
}

func (c impatient) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall))
	return c.Conn.Read(p)
}

func (c impatient) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall))
	return c.Conn.Write(p)
}
