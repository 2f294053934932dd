package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/airlock/airlock/abi"
)

// A response is a server's answer, read whole.
type response struct {
	url    *url.URL
	status int
	header http.Header
	body   []byte
	// route holds the requests that led here, this one last.
	route []hop
}

// A hop is what the grants were asked about one request.
type hop struct {
	endpoint
	addresses []netip.Addr
}

// fetch follows redirects itself, so that each is checked as the first request is.
func (v *visit) fetch(ctx context.Context, r request) (*response, error) {
	var route []hop
	method := r.method
	for {
		answer, err := v.exchange(ctx, r)
		if err != nil {
			if len(route) > 0 {
				err = afterRedirect(method, err)
			}
			return nil, err
		}
		route = append(route, answer.route...)
		if !redirects(answer.status, answer.header) {
			answer.route = route
			return answer, nil
		}
		if len(route) > maxRedirects {
			return nil, abi.Errorf(abi.ToolFailed, "the server redirected more than %d times", maxRedirects)
		}
		if r, err = v.redirect(r, answer); err != nil {
			return nil, abi.Errorf(abi.Denied, "the server's redirect cannot be followed: %s", v.excerpt(err.Error()))
		}
	}
}

func (v *visit) exchange(ctx context.Context, r request) (*response, error) {
	if err := v.permit(r.method, r.endpoint); err != nil {
		return nil, err
	}
	if err := v.charge(requestCost + len(r.body)); err != nil {
		return nil, err
	}
	addresses, err := v.addresses(ctx, r)
	if err != nil {
		return nil, v.failure(r, err)
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, r.url.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, v.failure(r, err)
	}
	outgoing.Header = r.header.Clone()
	if outgoing.Header["User-Agent"] == nil {
		outgoing.Header.Set("User-Agent", "Airlock")
	}
	authorized, err := v.authorize(r, outgoing.Header)
	if err != nil {
		return nil, err
	}
	incoming, err := v.transport(ctx, addresses, r.port).RoundTrip(outgoing)
	if err != nil {
		return nil, v.failure(r, err)
	}
	defer func() { _ = incoming.Body.Close() }()

	// A session that a credential opened is as good as the credential.
	if authorized && incoming.Header["Set-Cookie"] != nil {
		incoming.Header.Set("Set-Cookie", "[redacted]")
	}
	answer := &response{url: r.url, status: incoming.StatusCode, header: incoming.Header, route: []hop{{r.endpoint, addresses}}}
	if err := v.charge(headerSize(incoming.Header)); err != nil {
		return nil, err
	}
	if r.method != http.MethodHead && !redirects(answer.status, answer.header) {
		if answer.body, err = v.readBody(incoming); err != nil {
			return nil, v.failure(r, err)
		}
	}
	return answer, nil
}

func headerSize(header http.Header) (size int) {
	for name, values := range header {
		for _, value := range values {
			size += len(name) + len(value)
		}
	}
	return size
}

// readBody pays as it reads. net/http has already undone gzip.
func (v *visit) readBody(incoming *http.Response) ([]byte, error) {
	if coding := strings.Join(incoming.Header["Content-Encoding"], ", "); coding != "" && !strings.EqualFold(coding, "identity") {
		return nil, abi.Errorf(abi.Unsupported, "the response has the encoding %s, which was not asked for", v.excerpt(coding))
	}
	var body bytes.Buffer
	for limit := v.options.MaxBodySize; ; {
		n, err := io.CopyN(&body, incoming.Body, 32<<10)
		switch {
		case v.charge(int(n)) != nil:
			return nil, v.stopped
		case body.Len() > limit || incoming.ContentLength > int64(limit):
			return nil, abi.Errorf(abi.TooLarge, "the response is over the limit of %d bytes", limit)
		case errors.Is(err, io.EOF):
			return body.Bytes(), nil
		case err != nil:
			return nil, fmt.Errorf("the response broke off after %d bytes: %w", body.Len(), err)
		}
	}
}

func (v *visit) failure(r request, err error) error {
	if _, coded := errors.AsType[*abi.Error](err); coded {
		return err
	}
	return abi.Errorf(abi.ToolFailed, "the request to %s failed: %s", r.url.Host, v.excerpt(err.Error()))
}
