package openai

import (
	"net"
	"net/http"
	"time"
)

const (
	maxHeaderBytes     = 64 << 10
	maxIdleConnections = 1024
	maxRedirects       = 3
	connectTimeout     = 30 * time.Second
	idleTimeout        = 90 * time.Second
)

func newClient(custom *http.Client) *http.Client {
	client := http.Client{Transport: &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		MaxIdleConnsPerHost:    maxIdleConnections,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}}
	if custom != nil {
		client = *custom
	}
	client.CheckRedirect = stayOnServer
	return &client
}

// stayOnServer keeps the prompt and the key from going anywhere else. It also
// declines the redirects that turn a POST into a GET.
func stayOnServer(next *http.Request, via []*http.Request) error {
	first := via[0]
	if next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host ||
		next.Method != first.Method || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}
