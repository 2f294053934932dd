package catalog

import (
	"context"
	"fmt"
	"strings"

	"github.com/airlock/airlock/runtime/registry"
	"github.com/airlock/airlock/runtime/signature"
)

// A Puller returns the agent that a reference stands for, if it may be used.
type Puller func(registry.Reference) (*registry.Artifact, error)

func pullNothing(ref registry.Reference) (*registry.Artifact, error) {
	return nil, fmt.Errorf("this command does not read registries: first run 'airlock pull %s -o FILE'", ref)
}

const pulledPrefix = "oci:"

// A Publisher is where a pulled agent came from, and who signed it.
type Publisher struct {
	Repository string
	// Signer is zero for an agent that is not signed.
	Signer signature.Key
}

// pulledID outlasts an update by the same signer. With no signer, nothing ties two versions together.
func pulledID(a *registry.Artifact) string {
	if a.Signer.IsZero() {
		return pulledPrefix + strings.TrimPrefix(a.Reference.String(), "oci://")
	}
	return pulledPrefix + a.Reference.Repository() + "@" + a.Signer.String()
}

// PublisherOf reads the id of a pulled agent, or of an entry in one.
func PublisherOf(id string) (_ Publisher, isPulled bool) {
	id, _, _ = strings.Cut(id, "#")
	id, isPulled = strings.CutPrefix(id, pulledPrefix)
	if !isPulled {
		return Publisher{}, false
	}
	repository, signer, _ := strings.Cut(id, "@")
	key, _ := signature.ParseKey(signer)
	return Publisher{repository, key}, true
}

func (c *Catalog) pulledEntry(name string, origin Origin, reference string) (*Entry, error) {
	ref, err := registry.ParseReference(reference)
	if err != nil {
		return nil, err
	}
	var entry *Entry
	entry = newEntry(name, origin, ref.String(), func() (*Source, error) {
		pulled, err := entry.Pull(ref)
		if err != nil {
			return nil, err
		}
		source, err := moduleSource(name, func() ([]byte, error) { return pulled.Module, nil })
		if err != nil {
			return nil, err
		}
		if source.Pinned, source.ID = pulled.Reference.String(), pulledID(pulled); origin == FromRegistry {
			if source.Manifest.Name = c.untaken(source.Manifest.Name); source.Markdown != nil {
				source.Markdown.Manifest.Name = source.Manifest.Name
			}
		}
		return source, nil
	})
	entry.Pull = func(ref registry.Reference) (*registry.Artifact, error) { return c.Pull(ref) }
	return entry, nil
}

// sourceWithin stops waiting for a registry when ctx ends. The pull goes on, since others may wait for it too.
func (e *Entry) sourceWithin(ctx context.Context) (*Source, error) {
	if e.Pull == nil {
		return e.Source()
	}
	var source *Source
	done := make(chan error, 1)
	go func() {
		var err error
		source, err = e.Source()
		done <- err
	}()
	select {
	case err := <-done:
		return source, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// untaken keeps a stranger's agent from going by the name of one that the user trusts.
func (c *Catalog) untaken(name string) string {
	if known := c.byName[strings.ToLower(name)]; known != nil && known.Origin != FromWorkspace {
		return c.untaken("oci." + name)
	}
	return name
}
