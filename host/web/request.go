package web

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/airlock/airlock/abi"
)

type arguments struct {
	URL    string `json:"url"`
	Prompt string `json:"prompt,omitempty"`
	Offset int    `json:"offset,omitempty"`

	// The rest are for programs, and are left out of the schema.
	Raw     bool              `json:"raw,omitempty"`
	Method  string            `json:"method,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    string            `json:"body,omitempty"`
}

// A request is one that a guest made, or that a redirect made of it.
type request struct {
	target
	method string
	header http.Header
	body   []byte
	// strayed says that a redirect has left the server that the guest named.
	strayed bool
}

var methods = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}

func onlyReads(method string) bool { return method == http.MethodGet || method == http.MethodHead }

func (a arguments) request(maxBodySize int) (r request, err error) {
	r.method = strings.ToUpper(cmp.Or(a.Method, http.MethodGet))
	switch {
	case a.Offset < 0:
		return r, errors.New("offset is negative")
	case a.Raw && a.Offset > 0:
		return r, errors.New("a raw reply has no pages, so it takes no offset")
	case !a.Raw && (r.method != http.MethodGet || len(a.Headers) > 0 || a.Body != ""):
		// Asking for the next page could repeat the request.
		return r, errors.New("method, headers and body need raw to be true")
	case !slices.Contains(methods, r.method):
		return r, fmt.Errorf("method must be one of %s", strings.Join(methods, ", "))
	case a.Body != "" && onlyReads(r.method):
		return r, fmt.Errorf("%s takes no body", r.method)
	}
	if r.body, err = base64.StdEncoding.DecodeString(a.Body); err != nil {
		return r, fmt.Errorf("body must be base64: %w", err)
	}
	if len(r.body) > maxBodySize {
		return r, abi.Errorf(abi.TooLarge, "the request's body is over the limit of %d bytes", maxBodySize)
	}
	if r.header, err = guestHeader(a.Headers); err != nil {
		return r, err
	}
	r.target, err = parseTarget(nil, a.URL)
	return r, err
}

func guestHeader(given map[string]string) (http.Header, error) {
	header, size := http.Header{}, 0
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if size += len(name) + len(given[name]); size > maxHeaderBytes {
			return nil, abi.Errorf(abi.TooLarge, "the request's headers are over the limit of %d bytes", maxHeaderBytes)
		}
		if err := checkHeader(name, given[name]); err != nil {
			return nil, err
		}
		header.Add(name, given[name])
	}
	return header, nil
}

// reservedHeaders could change the framing, or the site or method that a server
// takes a request to have, after the grant has been checked.
var reservedHeaders = []string{
	"host", "forwarded", "x-forwarded-host", "x-host",
	"x-http-method", "x-http-method-override", "x-method-override",
	"accept-encoding", "connection", "content-length", "expect", "keep-alive",
	"proxy-authorization", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade",
}

func checkHeader(name, value string) error {
	switch {
	case !httpguts.ValidHeaderFieldName(name):
		return errors.New("a header's name is not valid")
	case !httpguts.ValidHeaderFieldValue(value):
		return fmt.Errorf("the value of the header %s holds a control character", name)
	case slices.Contains(reservedHeaders, plainHeaderName(name)):
		return fmt.Errorf("the header %s cannot be set", name)
	}
	return nil
}

// plainHeaderName folds the spellings that CGI-style servers take as one.
func plainHeaderName(name string) string {
	return strings.ToLower(strings.ReplaceAll(name, "_", "-"))
}
