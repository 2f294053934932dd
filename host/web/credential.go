package web

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"strings"

	"github.com/airlock/airlock/abi"
)

// A Credential is a header that the host adds to requests for one domain. It is
// sent only over https or to a loopback address, and grants nothing by itself.
type Credential struct {
	// Domain is one exact host, with a port or else for any port.
	Domain string
	Header string
	Value  string
}

type credential struct {
	endpoint
	header, value string
}

func (c Credential) check() (credential, error) {
	at, err := parseEndpoint(c.Domain)
	if err != nil {
		return credential{}, fmt.Errorf("its domain must be one exact host: %w", err)
	}
	value := strings.TrimSpace(c.Value)
	if value == "" {
		return credential{}, errors.New("its value is empty")
	}
	return credential{at, c.Header, value}, checkHeader(c.Header, value)
}

// authorize adds the credentials for r to header, and reports whether there are any.
func (t *tool) authorize(r request, header http.Header) (added bool, err error) {
	address, _ := netip.ParseAddr(r.host) // A name gives the zero address.
	if r.strayed || r.url.Scheme != "https" && r.host != localhost && !address.IsLoopback() {
		return false, nil
	}
	for _, c := range t.credentials {
		if c.covers(r.endpoint) {
			maps.DeleteFunc(header, func(name string, _ []string) bool { return plainHeaderName(name) == plainHeaderName(c.header) })
			header.Set(c.header, c.value)
			added = true
		}
	}
	// An echo of the credential, fetched a few bytes at a time, would not be redacted.
	if added && header["Range"] != nil {
		return false, abi.Errorf(abi.BadRequest, "the header Range cannot be set for %s, which is sent a credential", r.host)
	}
	return added, nil
}
