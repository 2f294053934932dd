package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"time"
)

const (
	maxAddresses = 16
	// patience is how long one address may keep the next from its turn.
	patience = 3 * time.Second
)

// addresses looks a host up, once, and keeps the addresses that may be dialled.
func (v *visit) addresses(ctx context.Context, r request) (permitted []netip.Addr, err error) {
	found, err := v.resolve(ctx, r.host)
	if err != nil {
		return nil, err
	}
	var refusal error
	for _, address := range found[:min(len(found), maxAddresses)] {
		address = address.Unmap()
		if err := v.permitAddress(r.method, r.endpoint, address); err != nil {
			refusal = cmp.Or(refusal, err)
			continue
		}
		permitted = append(permitted, address)
	}
	if len(permitted) == 0 {
		return nil, cmp.Or(refusal, fmt.Errorf("%s has no address", r.host))
	}
	return permitted, nil
}

func (v *visit) resolve(ctx context.Context, name string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(name); err == nil {
		return []netip.Addr{address}, nil
	}
	if name == localhost {
		return localAddresses, nil
	}
	return v.options.Resolver(ctx, name)
}

// transport serves one request. It can dial only the given addresses, so a second
// answer from DNS, a proxy or another call's connection cannot change where it goes.
func (v *visit) transport(ctx context.Context, addresses []netip.Addr, port uint16) *http.Transport {
	return &http.Transport{
		// The context that net/http offers here outlives the request.
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			conn, err := dial(ctx, addresses, port)
			if err == nil {
				context.AfterFunc(ctx, func() { _ = conn.Close() })
			}
			return conn, err
		},
		TLSClientConfig:        &tls.Config{RootCAs: v.options.RootCAs},
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
}

func dial(ctx context.Context, addresses []netip.Addr, port uint16) (net.Conn, error) {
	var first error
	for i, address := range addresses {
		var dialer net.Dialer
		if i < len(addresses)-1 {
			dialer.Timeout = patience
		}
		conn, err := dialer.DialContext(ctx, "tcp", netip.AddrPortFrom(address, port).String())
		if err == nil {
			return conn, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}
