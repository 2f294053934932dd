package openai

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
)

const maxErrorBytes = 64 << 10

// Do is go-openai's HTTP client for this attempt. It amends the request, keeps
// the headers of a refusal, and bounds the response.
func (a *attempt) Do(standard *http.Request) (*http.Response, error) {
	body, err := a.request.amend(standard.Body)
	if err != nil {
		return nil, err
	}
	response, err := a.send(standard, body)
	if err != nil {
		return nil, err
	}
	a.events = newEventReader(response.Body, a.model.maxResponseBytes)
	response.Body = a.events
	return response, nil
}

// send returns a response only if the server has accepted the request.
func (a *attempt) send(standard *http.Request, body []byte) (*http.Response, error) {
	target := *standard.URL
	target.User, target.RawQuery = a.model.baseURL.User, a.model.baseURL.RawQuery
	ctx := a.connection.trace(standard.Context())
	amended, err := http.NewRequestWithContext(ctx, standard.Method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	amended.Header = standard.Header

	client := a.model.client.Load()
	response, err := client.Do(amended)
	if err != nil {
		return nil, err
	}
	if hangsUpAfterStreams(response) {
		a.model.client.Store(withoutReuse(client))
	}
	if response.StatusCode/100 != 2 {
		defer response.Body.Close() //nolint:errcheck // The outcome is known by then.
		a.waitAtMost(trailerWait)
		// The status stands even if its explanation breaks off.
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
		refusal := parseComplaint(text)
		refusal.status, refusal.header = response.StatusCode, response.Header
		return nil, refusal
	}
	return response, nil
}

// A connection records whether a request is still looking for one.
type connection struct{ sought atomic.Bool }

func (c *connection) trace(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { c.sought.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { c.sought.Store(false) },
	})
}

// failed reports that the request cannot have reached the server. A transport
// that reports nothing is assumed to have reached it.
func (c *connection) failed() bool { return c.sought.Load() }
