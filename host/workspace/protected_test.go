package workspace

import (
	"os"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
)

func TestSecretsNeedAGrantThatNamesThem(t *testing.T) {
	for _, name := range []string{
		".env", "app/.ENV", ".env.local", ".env.example.bak", "prod.env", ".ssh/config", ".ſsh/x", "a/.AWS/credentials", ".netrc", ".npmrc",
		".git-credentials", ".git/config", ".git/modules/a/config", "tls/server.PEM", "id_ed25519", "[x]/deploy",
	} {
		f := newFixture(t, files{name: "secret"})
		if strings.HasSuffix(name, "deploy") {
			f.write(files{name: "-----BEGIN OPENSSH PRIVATE KEY-----\n"})
		}
		needed := "Read(" + escapeGlob(name) + ")"
		for _, blanket := range []string{"*", "Read", "Read(**)", "Read(**/*)", "Read(.)"} {
			f.grant(blanket)
			f.fails("Read", file(name), abi.Denied, needed)
			f.narrow(needed)
			f.fails("Read", file(name), abi.Denied, needed)
		}
		f.grant(needed)
		f.ok("Read", file(name))
	}
}

func TestLookalikesAreNotProtected(t *testing.T) {
	for _, name := range []string{".env.example", ".env.local.sample", "example.env", "environment.md", "id_rsa.pub", "config", ".git/HEAD", "keys.go"} {
		newFixture(t, files{name: "x"}).shows("Read", file(name), "     1\tx\n")
	}
}

func TestWhichPatternsNameASecret(t *testing.T) {
	f := newFixture(t, files{"app/.env.local": "x", ".ssh/id_rsa": "x", "a.pem": "x", ".git/config": "x"})
	for _, test := range []struct {
		pattern, name string
		allowed       bool
	}{
		{"**/.env*", "app/.env.local", true},
		{"app", "app/.env.local", false},
		{"app/.*", "app/.env.local", false},
		{"{**,other/.env.local}", "app/.env.local", false},
		{".ssh", ".ssh/id_rsa", true},
		{"*.pem", "a.pem", true},
		{"a.*", "a.pem", false},
		{".git/**", ".git/config", false},
	} {
		f.grant("Read(" + test.pattern + ")")
		if _, err := f.call("Read", file(test.name)); (err == nil) != test.allowed {
			t.Errorf("Read(%s) of %s: %v", test.pattern, test.name, err)
		}
	}
}

func TestSearchesAndLinksDoNotReachSecrets(t *testing.T) {
	f := newFixture(t, files{".env": "needle", ".ssh/id_rsa": "needle"})
	f.link(files{"harmless": ".env"})
	f.fails("Read", file("harmless"), abi.Denied, "Read(.env)")
	f.fails("Grep", object{"pattern": "needle", "path": ".ssh"}, abi.Denied, "Grep(.ssh)")
	const reason = ": protected, as it may hold secrets]\n"
	f.shows("Glob", object{"pattern": "**"}, "[Skipped .env"+reason+"[Skipped .ssh"+reason+"[Skipped harmless"+reason)
	if text := f.ok("Grep", content("needle")).Text; strings.Contains(text, "needle") {
		t.Errorf("got %q", text)
	}
	f.grant("Grep(.ssh)")
	f.shows("Grep", content("needle"), ".ssh/id_rsa:1:needle\n")
}

func TestExcludedFoldersAreNeverReachable(t *testing.T) {
	f := newFixture(t, files{"a": "x"})
	f.link(files{"../alias": "ws", "door": "state/home"})
	f.reopen(Options{Exclude: []string{f.native("../alias/state/home"), f.native("../later")}})
	f.grant("*", "Read(state/home/code)")

	f.write(files{"state/home/code": "x", "moved/code": "x"})
	f.link(files{"../later": "ws/moved"})
	for _, name := range []string{"state/home/code", "state/home/none", "door/code", "moved/code"} {
		f.fails("Read", file(name), abi.Denied, "excluded")
	}
	f.fails("Glob", object{"pattern": "*", "path": "state/home"}, abi.Denied, "excluded")
	if text := f.ok("Glob", object{"pattern": "**"}).Text; strings.Contains(text, "code") || strings.Count(text, "excluded") != 3 {
		t.Errorf("got %q", text)
	}

	f.must(os.Mkdir(f.native("moved/below"), 0o755))
	if _, err := Open(f.native("moved/below"), Options{Exclude: []string{f.native("../later")}}); err == nil {
		t.Error("a workspace within an excluded folder was opened")
	}
}
