package web

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

const localhost = "localhost"

// An endpoint is a host in its one normal spelling, and a port.
type endpoint struct {
	host string
	// port is 0, in a grant or a credential, for any port.
	port uint16
}

func (e endpoint) String() string {
	both := net.JoinHostPort(e.host, strconv.Itoa(int(e.port)))
	return strings.TrimSuffix(both, ":0")
}

func (e endpoint) covers(other endpoint) bool {
	return e.host == other.host && (e.port == 0 || e.port == other.port)
}

// A target is a URL, rewritten so that the host checked is the host requested.
type target struct {
	url *url.URL
	endpoint
}

var defaultPorts = map[string]uint16{"http": 80, "https": 443}

// parseTarget reads a URL, which may be relative if there is a base.
func parseTarget(base *url.URL, text string) (target, error) {
	if len(text) > maxURLBytes {
		return target{}, fmt.Errorf("the URL is longer than %d bytes", maxURLBytes)
	}
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil {
		return target{}, fmt.Errorf("the URL is not valid: %w", errors.Unwrap(err))
	}
	if base != nil {
		u = base.ResolveReference(u)
	}
	switch {
	case defaultPorts[u.Scheme] == 0 || u.Host == "":
		return target{}, errors.New("the URL must start with http:// or https:// and a host")
	case u.User != nil:
		return target{}, errors.New("the URL must not hold a user name or password")
	}
	at, err := parseEndpoint(u.Host)
	if err != nil {
		return target{}, err
	}
	if at.port == 0 || at.port == defaultPorts[u.Scheme] {
		u.Host, at.port = endpoint{host: at.host}.String(), defaultPorts[u.Scheme]
	} else {
		u.Host = at.String()
	}
	u.Fragment, u.RawFragment = "", ""
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	return target{u, at}, nil
}

// parseEndpoint reads "host", "host:port", or IPv6 with or without brackets.
func parseEndpoint(text string) (e endpoint, err error) {
	name, port, err := net.SplitHostPort(text)
	if err != nil {
		name, port = text, ""
		if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
			name = text[1 : len(text)-1]
		}
	}
	if port != "" {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return e, errors.New("the port must be a number from 1 to 65535")
		}
		e.port = uint16(number)
	}
	e.host, err = normalHost(name)
	return e, err
}

// browserNames allows underscores and "a--b", which real hosts have.
var browserNames = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))

func normalHost(name string) (string, error) {
	if strings.Contains(name, ":") {
		address, err := netip.ParseAddr(name)
		if err != nil || address.Zone() != "" {
			return "", errors.New("the host is not a name, or an IP address without a zone")
		}
		return address.Unmap().String(), nil
	}
	// Punycode takes quadratic time.
	if len(name) > 1024 {
		return "", errors.New("the host's name is too long")
	}
	name, err := browserNames.ToASCII(name)
	name = strings.TrimSuffix(name, ".")
	labels := strings.Split(name, ".")
	for _, label := range labels {
		if err != nil || len(name) > 253 || label == "" || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return "", errors.New("the host is not a valid name")
		}
	}
	last := labels[len(labels)-1]
	if hex, ok := strings.CutPrefix(last, "0x"); ok && strings.Trim(hex, "0123456789abcdef") == "" || strings.Trim(last, "0123456789") == "" {
		return normalIPv4(labels)
	}
	return name, nil
}

// normalIPv4 reads the spellings that C's resolver takes for an address, such as
// 0x7f.1 and 2130706433, so that none passes for a name.
func normalIPv4(parts []string) (string, error) {
	var address uint64
	for i, part := range parts {
		bits, shift := 8, 24-8*i
		if i == len(parts)-1 {
			bits, shift = 32-8*i, 0
		}
		base := 10
		if digits, ok := strings.CutPrefix(part, "0x"); ok {
			base, part = 16, digits
		} else if part[0] == '0' {
			base = 8
		}
		number, err := strconv.ParseUint(part, base, bits)
		if err != nil || len(parts) > 4 {
			return "", errors.New("the host ends in a number, but is not an IP address")
		}
		address |= number << shift
	}
	return netip.AddrFrom4([4]byte{byte(address >> 24), byte(address >> 16), byte(address >> 8), byte(address)}).String(), nil
}
