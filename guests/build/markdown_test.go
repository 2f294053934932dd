package build_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/airlock/airlock/guests/build"
	"github.com/airlock/airlock/guests/builtin"
	"github.com/airlock/airlock/guests/markdown"
	"github.com/airlock/airlock/internal/buildtest"
	"github.com/airlock/airlock/runtime"
)

func TestABuiltMarkdownAgentIsItsFile(t *testing.T) {
	buildtest.Need(t, "md")
	const text = "---\nname: fixer\ntools: Read, Agent\ndisallowedTools: AskUserQuestion\nmodel: fast\nmaxTurns: 3\n---\nMend <é> & \"it\"."
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "agent.md"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	module, err := build.Folder(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	r, err := runtime.New(runtime.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	got, err := r.Load(t.Context(), module)
	if err != nil {
		t.Fatal(err)
	}
	file, _ := markdown.Parse("agent.md", []byte(text))
	if want := file.Agent(got); got.Entry != want.Entry || string(got.Config) != string(want.Config) {
		t.Errorf("got the entry %q with %s, want %q with %s", got.Entry, got.Config, want.Entry, want.Config)
	}
	if read, ok := markdown.FromManifest(got.Manifest); !ok || !reflect.DeepEqual(read, file) {
		t.Errorf("the manifest reads as %+v, want %+v", read, file)
	}
	for _, entry := range append(builtin.Manifest().Entries, builtin.Manifest()) {
		if _, found := got.Sibling(entry.Name); found {
			t.Errorf("%s is still in the module", entry.Name)
		}
	}
	got.Manifest.Config = []byte(`{"instructions":"","colour":"red"}`)
	if _, ok := markdown.FromManifest(got.Manifest); ok {
		t.Error("another agent's config passes for a Markdown agent's")
	}
}
