// Package conformance runs the transcripts of guests/conformance. It is here
// because a transcript takes the place of the gate, which only the engine allows.
package conformance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock/airlock/guests/build"
	"github.com/airlock/airlock/internal/buildtest"
	"github.com/airlock/airlock/internal/templates"
)

const (
	suite    = "../../../guests/conformance"
	cExample = "../../../examples/c"
)

// A guest is a new project, with further entries.
type guest struct {
	language string
	// source is copied to target. In the file main, the text old then gives way to joined.
	source, target, main, old, joined string
	// lacks are the entries for which the language has no SDK.
	lacks []string
}

var guests = []guest{
	{language: "go", source: "guest.go", target: "guest.go"},
	{language: "rust", source: "guest.rs", target: "src/guest.rs", main: "src/lib.rs", old: "airlock::agent!(answer);", joined: "mod guest;"},
	{
		language: "ts", source: "guest.ts", target: "assembly/guest.ts", main: "assembly/index.ts", old: "\nexport ", joined: "\nexport * from './guest';\nexport ",
		lacks: []string{"parallel", "chain"},
	},
	{language: "c", lacks: []string{"sum", "crash", "tools", "work", "children", "parallel", "chain"}},
}

// project returns the folder of the small agent that every language has.
func project(t testing.TB, language string) string {
	buildtest.Need(t, language)
	if language == "c" {
		return cExample
	}
	dir := filepath.Join(t.TempDir(), "ferry")
	check(t, templates.Write(dir, language))
	return dir
}

func (g guest) build(t *testing.T) []byte {
	dir := project(t, g.language)
	if g.source != "" {
		check(t, os.WriteFile(filepath.Join(dir, g.target), read(t, suite, "_guests", g.source), 0o600))
	}
	if g.main != "" {
		joined := strings.Replace(string(read(t, dir, g.main)), g.old, g.joined, 1)
		check(t, os.WriteFile(filepath.Join(dir, g.main), []byte(joined), 0o600))
	}
	module, err := build.Folder(t.Context(), dir)
	check(t, err)
	return module
}

func read(t testing.TB, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return data
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
