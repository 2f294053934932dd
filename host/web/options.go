// Package web provides the tool WebFetch, which fetches pages from the domains
// that an agent is granted. Start with [New].
package web

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"net"
	"net/netip"
	"time"
)

// Options configure WebFetch. The zero value has finite limits and no credentials.
type Options struct {
	// Credentials are added to requests by the host, so no guest holds them.
	Credentials []Credential
	// Secrets are redacted as the credentials are. It must happen here, since a
	// secret that is split between two pages cannot be recognised later.
	Secrets []string

	// Timeout bounds one call, redirects included. The default is 30 seconds.
	Timeout time.Duration
	// MaxBodySize bounds a request's body, and a response's after
	// decompression. The default is 5 MiB.
	MaxBodySize int
	// PageSize bounds the bytes of a document in one reply. The default is 32 KiB.
	PageSize int

	// Resolver finds the addresses of a name. The default is the system's.
	Resolver func(ctx context.Context, name string) ([]netip.Addr, error)
	// RootCAs replaces the system's certificate authorities.
	RootCAs *x509.CertPool
}

// Limits that are not options.
const (
	maxURLBytes    = 8 << 10
	maxHeaderBytes = 64 << 10
	maxRedirects   = 10
)

func (o Options) withDefaults() (Options, error) {
	if o.Timeout < 0 || o.MaxBodySize < 0 || o.PageSize < 0 {
		return o, errors.New("a limit of WebFetch is negative")
	}
	o.Timeout = cmp.Or(o.Timeout, 30*time.Second)
	o.MaxBodySize = cmp.Or(o.MaxBodySize, 5<<20)
	o.PageSize = cmp.Or(o.PageSize, 32<<10)
	if o.Resolver == nil {
		o.Resolver = func(ctx context.Context, name string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		}
	}
	if o.RootCAs != nil {
		o.RootCAs = o.RootCAs.Clone()
	}
	return o, nil
}
