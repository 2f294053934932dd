package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// A pattern is the inside of a grant: "[METHOD,…] domain:[*.]host[:port]".
type pattern struct {
	methods []string
	endpoint
	// below says that the pattern is for the names below host, and not for host.
	below bool
}

// CheckPattern says why the pattern of a WebFetch grant, such as
// "domain:example.com", is not valid. Such a pattern covers nothing.
func CheckPattern(text string) error {
	_, err := parsePattern(text)
	return err
}

func parsePattern(text string) (p pattern, err error) {
	verbs, domain, found := strings.Cut(text, "domain:")
	if !found {
		return p, errors.New(`it must look like "domain:example.com" or "POST domain:*.example.com:8443"`)
	}
	p.methods = strings.Fields(strings.ToUpper(strings.ReplaceAll(verbs, ",", " ")))
	for _, method := range p.methods {
		if !slices.Contains(methods, method) {
			return p, fmt.Errorf("%.20q is not one of %s", method, strings.Join(methods, ", "))
		}
	}
	if len(p.methods) == 0 || slices.Contains(p.methods, http.MethodGet) {
		p.methods = append(p.methods, http.MethodGet, http.MethodHead)
	}
	domain, p.below = strings.CutPrefix(strings.TrimSpace(domain), "*.")
	if p.endpoint, err = parseEndpoint(domain); err != nil {
		return p, err
	}
	if _, err := netip.ParseAddr(p.host); err == nil && p.below {
		return p, errors.New("an IP address has no names below it")
	}
	return p, nil
}

func (p pattern) covers(method string, at endpoint) bool {
	if p.below {
		if !strings.HasSuffix(at.host, "."+p.host) {
			return false
		}
		at.host = p.host
	}
	return p.endpoint.covers(at) && slices.Contains(p.methods, method)
}

// permit checks a request against the grants, before its name is looked up.
func (v *visit) permit(method string, at endpoint) error {
	var advice string
	covers := func(text string) bool {
		p, err := v.parse(text)
		if err != nil {
			advice = fmt.Sprintf("; the pattern %.80q covers nothing: %s", text, err)
		}
		return err == nil && p.covers(method, at)
	}
	if v.call.Scope.Allows(covers) && (onlyReads(method) || v.call.Scope.Names(covers)) {
		return v.stopped
	}
	if at.port == 80 || at.port == 443 {
		at.port = 0
	}
	return deny(method, at, fmt.Sprintf("a %s request to %s is not granted%s", method, at, advice))
}

// permitAddress checks an address that the host of a permitted request stands for.
func (v *visit) permitAddress(method string, at endpoint, address netip.Addr) error {
	kind := restriction(address)
	if kind == "" {
		return nil
	}
	literal := endpoint{address.String(), at.port}
	// A grant of localhost does not let every other name point there.
	local := slices.Contains(localAddresses, address) && (at.host == localhost || at.host == literal.host)
	if v.call.Scope.Names(func(text string) bool {
		p, err := v.parse(text)
		return err == nil && (p.covers(method, literal) || local && p.covers(method, endpoint{localhost, at.port}))
	}) {
		return v.stopped
	}
	if at.host == localhost {
		literal.host = localhost
	}
	return deny(method, literal, fmt.Sprintf("%s leads to the %s address %s, which the operator must name", at.host, kind, address))
}

// parse charges for a pattern, since a guest can write many long ones.
func (v *visit) parse(text string) (pattern, error) {
	if err := v.charge(len(text)); err != nil {
		return pattern{}, err
	}
	return parsePattern(text)
}

func deny(method string, at endpoint, reason string) error {
	grant := host.Grant{Tool: toolName, Pattern: "domain:" + at.String()}
	if !onlyReads(method) {
		grant.Pattern = method + " " + grant.Pattern
	}
	return &abi.Error{Code: abi.Denied, Message: fmt.Sprintf("%s. It needs the grant %s", reason, grant), Grant: grant.String()}
}
