package catalog

import (
	"context"
	"errors"
	"testing"

	"github.com/airlock/airlock/cmd/airlock/internal/settings"
	"github.com/airlock/airlock/guests/builtin"
	"github.com/airlock/airlock/runtime/registry"
)

func TestAPulledMarkdownAgentTakesNoTrustedName(t *testing.T) {
	trusted := builtin.Markdown()[0]
	module, err := trusted.ModuleManifest().AppendTo([]byte("\x00asm\x01\x00\x00\x00"))
	if err != nil {
		t.Fatal(err)
	}
	c, err := New(settings.Settings{}, t.TempDir(), 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	c.Pull = func(ref registry.Reference) (*registry.Artifact, error) {
		return &registry.Artifact{Reference: ref, Module: module}, nil
	}
	entry, err := c.Find("oci://registry.test/copy")
	if err != nil {
		t.Fatal(err)
	}
	source, err := entry.Source()
	if err != nil {
		t.Fatal(err)
	}
	if got := source.Markdown.Manifest.Name; got != "oci."+trusted.Manifest.Name {
		t.Errorf("it runs as %s", got)
	}
}

func TestARunDoesNotWaitForAPullOnceItHasEnded(t *testing.T) {
	c, err := New(settings.Settings{Agents: map[string]settings.Agent{"far": {Path: "oci://registry.test/far"}}}, t.TempDir(), 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	c.Pull = func(registry.Reference) (*registry.Artifact, error) {
		cancel()
		<-t.Context().Done()
		return nil, errors.New("the registry never answered")
	}
	loader := &Loader{Catalog: c}
	if _, err := loader.Resolve(ctx, "", "far"); !errors.Is(err, context.Canceled) {
		t.Errorf("Resolve: got %v, want the cancel", err)
	}
	if _, err := loader.List(ctx, ""); !errors.Is(err, context.Canceled) {
		t.Errorf("List: got %v, want the cancel", err)
	}
}
