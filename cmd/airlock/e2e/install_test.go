package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const modulePath = "github.com/airlock/airlock"

func TestInstalledProgramNeedsNoCheckout(t *testing.T) {
	optIn(t)
	t.Parallel()
	airlock := installed(t)
	s := newShell(t).with("PATH=")
	s.write("notes/boats.md", "The harbour has two piers.\nThe ferry leaves at nine.\n")
	s.write("notes/shops.md", "The bakery opens at six.\n")
	wantIn(t, s.run(airlock, "run", "research", "When does the ferry leave?", "--dir", "notes"), "The ferry leaves at nine.", "boats.md", "[verified]")
	wantIn(t, s.run(airlock, "replay", "last"), "repeats exactly")
	wantIn(t, s.run(airlock, "doctor"), "ok       store")
	_, commit := origin(t)
	wantIn(t, s.run(airlock, "version", "--json"), commit)
}

// The module is fetched as Go fetches any that has no proxy, with git, which is told where it lies.
func TestAnotherModuleEmbedsTheRuntime(t *testing.T) {
	optIn(t)
	t.Parallel()
	s := newShell(t)
	address, commit := origin(t)
	s = s.with(
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url."+address+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+modulePath,
		"GOPRIVATE="+modulePath, "GOSUMDB=off", "GOWORK=off",
		// A cache of its own keeps this version out of the user's, from which the dependencies come.
		"GOPROXY="+fileURL(filepath.Join(s.run("go", "env", "GOMODCACHE"), "cache", "download")),
		"GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw",
	)
	for _, name := range []string{"main.go", "agent/main.go"} {
		source, err := os.ReadFile(filepath.Join("../../../examples/embed", name))
		if err != nil {
			t.Fatal(err)
		}
		s.write(name, strings.ReplaceAll(string(source), modulePath+"/examples/embed", "example.com/office"))
	}
	s.run("go", "mod", "init", "example.com/office")
	s.run("go", "get", modulePath+"@"+commit)
	wantIn(t, s.run("go", "run", "-mod=mod", "."), "done - ", "28 days")
	linked := s.run("go", "list", "-deps", ".")
	for _, optional := range []string{"modernc.org/sqlite", "oras.land", "modelcontextprotocol"} {
		if strings.Contains(linked, optional) {
			t.Errorf("a program that only embeds the runtime links %s", optional)
		}
	}
}
