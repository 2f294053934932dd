package web

import (
	"net/netip"
	"strings"
	"testing"
)

// These tests call pure functions. Nothing is looked up or dialled.

func TestRestrictedAddresses(t *testing.T) {
	for kind, addresses := range map[string]string{
		"":                  "8.8.8.8 100.128.0.1 172.32.0.1 2606:4700::1",
		"loopback":          "127.0.0.1 127.255.0.9 ::1",
		"private":           "10.0.0.1 172.31.255.255 192.168.1.1 fd00:ec2::254",
		"link-local":        "169.254.169.254 fe80::1 fe80::1%eth0",
		"carrier-grade NAT": "100.64.0.0 100.127.255.255",
		"multicast":         "224.0.0.1 239.1.1.1 ff02::1",
		"unspecified":       "0.0.0.0 0.1.2.3 ::",
		"cloud platform":    "168.63.129.16",
		"reserved":          "255.255.255.255 198.18.0.1 192.0.0.192 ::7f00:1 ::ffff:0:7f00:1 64:ff9b:1::1 2001::1 fec0::1",
	} {
		for text := range strings.FieldsSeq(addresses) {
			forms := []netip.Addr{netip.MustParseAddr(text)}
			if forms[0].Is4() {
				b := forms[0].As4()
				forms = append(forms, netip.MustParseAddr("::ffff:"+text), netip.MustParseAddr("64:ff9b::"+text),
					netip.AddrFrom16([16]byte{0x20, 0x02, b[0], b[1], b[2], b[3], 15: 1}))
			}
			for _, address := range forms {
				if got := restriction(address); got != kind {
					t.Errorf("%s is %q, want %q", address, got, kind)
				}
			}
		}
	}
	if restriction(netip.Addr{}) == "" {
		t.Error("the zero address is public")
	}
}

func TestURLsAreNormalised(t *testing.T) {
	for given, want := range map[string]string{
		"HTTP://Example.COM.:80/A?q=a b#c": "http://example.com/A?q=a%20b",
		"https://BÜCHER。example:08443":     "https://xn--bcher-kva.example:8443",
		"http://r3---a_b.example/":         "http://r3---a_b.example/",
		"http://2130706433/":               "http://127.0.0.1/",
		"http://0x7F.1/":                   "http://127.0.0.1/",
		"http://0177.0.0.01./":             "http://127.0.0.1/",
		"http://１２７.0.0.1/":                "http://127.0.0.1/",
		"http://[::ffff:7f00:1]:81/":       "http://127.0.0.1:81/",
		"http://[0:0::1]/":                 "http://[::1]/",
	} {
		if got, err := parseTarget(nil, given); err != nil || got.url.String() != want {
			t.Errorf("%s: got %v, %v", given, got.url, err)
		}
	}
	for given := range strings.FieldsSeq(`example.com file:///etc/passwd ftp://a.example http:a.example http:// http://:80
		http://a@b.example http://a.example\@b.example http://a..example http://a.example.. http://a.example:0 http://a.example:65536
		http://1.2.3.4.5 http://1.2.3.4.5.6 http://256.1.1.1 http://08.1 http://a.1 http://4294967296 http://[fe80::1%25eth0] http://*.example http://a／b.example`) {
		if got, err := parseTarget(nil, given); err == nil {
			t.Errorf("%s passed as %s", given, got.url)
		}
	}
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, method, host string
		want                  bool
	}{
		{"domain:Example.com.", "GET", "example.com", true},
		{"domain:example.com", "HEAD", "example.com", true},
		{"domain:example.com", "GET", "a.example.com", false},
		{"domain:example.com", "POST", "example.com", false},
		{"domain:*.example.com", "GET", "a.b.example.com", true},
		{"domain:*.example.com", "GET", "example.com", false},
		{"domain:*.example.com", "GET", "badexample.com", false},
		{"domain:*.example.com:443", "GET", "a.example.com", true},
		{"domain:example.com:8443", "GET", "example.com", false},
		{"POST domain:example.com", "GET", "example.com", false},
		{"get, PUT domain:example.com", "PUT", "example.com", true},
		{"domain:::1", "GET", "::1", true},
		{"domain:[::1]:443", "GET", "::1", true},
	} {
		p, err := parsePattern(c.pattern)
		if err != nil || p.covers(c.method, endpoint{c.host, 443}) != c.want {
			t.Errorf("%+v: %v", c, err)
		}
	}
	for _, text := range []string{"example.com", "domain:", "domain:*", "domain:*.0.1", "domain:a.com/x", "domain:https://a.com", "CONNECT domain:a.com"} {
		if CheckPattern(text) == nil {
			t.Errorf("%q is valid", text)
		}
	}
}
