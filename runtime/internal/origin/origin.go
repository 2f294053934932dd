// Package origin keeps other sites' pages from calling a server through their visitor's browser.
package origin

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// KnownHost reports whether a request is for a loopback name, the address that it arrived at,
// or one of hosts. That stops a page whose own name has been pointed at the server.
func KnownHost(r *http.Request, hosts []string) bool {
	name := HostName(r.Host)
	if address, err := netip.ParseAddr(name); err == nil {
		local, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		if address.IsLoopback() || isTCP && local.AddrPort().Addr().Unmap() == address {
			return true
		}
	}
	return name == "localhost" || slices.ContainsFunc(hosts, func(known string) bool { return HostName(known) == name })
}

// HostName is the form in which hosts are compared.
func HostName(host string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
}

// Foreign finds an Origin of the request's that is neither its own host nor one of allowed.
func Foreign(r *http.Request, allowed ...string) (origin string, found bool) {
	allowed = slices.Concat(allowed, []string{"http://" + r.Host, "https://" + r.Host})
	for _, origin := range r.Header.Values("Origin") {
		if !slices.ContainsFunc(allowed, func(own string) bool { return strings.EqualFold(own, origin) }) {
			return origin, true
		}
	}
	return "", false
}
