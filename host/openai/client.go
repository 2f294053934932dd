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
	// bufferBytes holds a request's header or an event. Each waiting call has two such buffers.
	bufferBytes = 1 << 10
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
		ReadBufferSize:         bufferBytes,
		WriteBufferSize:        bufferBytes,
	}}
	if custom != nil {
		client = *custom
	}
	client.CheckRedirect = stayOnServer
	return &client
}

// hangsUpAfterStreams knows llama.cpp, which closes a connection that it has promised to keep.
func hangsUpAfterStreams(response *http.Response) bool {
	return response.Header.Get("Server") == "llama.cpp"
}

// withoutReuse is for such a server: a request that met the close would be
// charged, since nobody could tell whether it had been read.
func withoutReuse(client *http.Client) *http.Client {
	transport, known := client.Transport.(*http.Transport)
	if !known || transport.DisableKeepAlives {
		return client
	}
	transport = transport.Clone()
	transport.DisableKeepAlives = true
	changed := *client
	changed.Transport = transport
	return &changed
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
