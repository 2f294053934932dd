package runtime

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/runes"
)

const (
	maxArtifacts = 64
	defaultPage  = 16 << 10
	maxPage      = 256 << 10
)

// A draft is an artifact that its agent may still add to.
type draft struct {
	name string
	text *strings.Builder
}

// checkArtifactName lets a name be that of a file, too.
func checkArtifactName(name string) error {
	if !host.ValidName(name) || name[0] == '.' {
		return abi.Errorf(abi.BadRequest, "an artifact cannot be named %.80q: use up to 128 letters, digits, '_', '-' and '.', and no '.' first", name)
	}
	return nil
}

func (g *gate) save(x *exchange) (saved abi.Artifact, err error) {
	if err := checkArtifactName(x.Name); err != nil {
		return saved, err
	}
	text := x.Text
	if x.Handle > 0 {
		if text, err = g.artifact(x.Handle, x.Name); err != nil {
			return saved, err
		}
	}
	at := slices.IndexFunc(g.drafts, func(d draft) bool { return d.name == x.Name })
	growth := int64(len(text))
	if at >= 0 && !x.Append {
		growth -= int64(g.drafts[at].text.Len())
	}
	if limit := g.runtime.options.MaxArtifacts; g.draftBytes+growth > limit || at < 0 && len(g.drafts) == maxArtifacts {
		return saved, abi.Errorf(abi.TooLarge, "an agent may save %d artifacts, of %s in all (setting: max-artifacts)", maxArtifacts, abi.Size(limit))
	}
	if err := x.burn(int64(len(text))); err != nil {
		return saved, err
	}
	if err := g.hold(max(growth, 0)); err != nil {
		return saved, err
	}
	g.unhold(-growth)
	g.draftBytes += growth
	if at < 0 {
		at, g.drafts = len(g.drafts), append(g.drafts, draft{name: x.Name})
	}
	if g.drafts[at].text == nil || !x.Append {
		g.drafts[at].text = new(strings.Builder)
	}
	g.drafts[at].text.WriteString(text)
	return abi.Artifact{Name: x.Name, Bytes: int64(g.drafts[at].text.Len())}, nil
}

func (g *gate) savedArtifacts() (artifacts []abi.Artifact) {
	for _, d := range g.drafts {
		artifacts = append(artifacts, abi.Artifact{Name: d.name, Bytes: int64(d.text.Len()), Content: d.text.String()})
	}
	return artifacts
}

// artifact can name only what is the agent's own, was given to it, or is its own child's.
func (g *gate) artifact(handle int, name string) (string, error) {
	artifacts, whose := append(g.savedArtifacts(), g.spec.Artifacts...), "this agent"
	if handle != 0 {
		papers, err := g.papersOf(handle)
		if err != nil {
			return "", err
		}
		artifacts, whose = papers.artifacts, fmt.Sprint("the child ", handle)
	}
	for _, artifact := range artifacts {
		if artifact.Name == name {
			return artifact.Content, nil
		}
	}
	return "", abi.Errorf(abi.NotFound, "%s has no artifact named %.80q", whose, name)
}

func (g *gate) read(x *exchange) (abi.Page, error) {
	text, err := g.artifact(x.Handle, x.Name)
	size := int64(len(text))
	switch {
	case err != nil:
		return abi.Page{}, err
	case x.Offset > size:
		return abi.Page{}, abi.Errorf(abi.BadRequest, "offset %d is past the end of the artifact, which has %d bytes", x.Offset, size)
	}
	boundary := func(at int64) int64 { return int64(runes.Boundary(text, int(min(at, size)))) }
	start := boundary(x.Offset)
	end := boundary(start + max(pageBytes(x), utf8.UTFMax))
	page := abi.Page{Text: text[start:end], Bytes: size}
	if end < size {
		page.Next = end
	}
	return page, nil
}

func pageBytes(x *exchange) int64 { return min(cmp.Or(x.MaxBytes, defaultPage), maxPage) }

// artifactsFor returns the artifacts that a task hands on, and makes its resources name them as the child will.
func (g *gate) artifactsFor(x *exchange, resources []abi.Resource) (given []abi.Artifact, _ error) {
	for i := range resources {
		resource := &resources[i]
		switch {
		case !resource.Artifact && resource.Handle == 0:
			continue
		case !resource.Artifact || resource.Content != "":
			return nil, abi.Errorf(abi.BadRequest, "the resource %.80q must have either content, or artifact and perhaps a handle", resource.Name)
		case len(given) == maxArtifacts:
			return nil, abi.Errorf(abi.TooLarge, "a task may name %d artifacts", maxArtifacts)
		}
		text, err := g.artifact(resource.Handle, resource.Name)
		if err != nil {
			return nil, err
		}
		if err := x.burn(int64(len(text)) * searchFuelPerByte); err != nil {
			return nil, err
		}
		given = give(given, resource, text)
	}
	return given, nil
}

// give renames an artifact whose name is taken, as when two children each wrote a "report.md".
func give(given []abi.Artifact, resource *abi.Resource, text string) []abi.Artifact {
	name := resource.Name
	for n := 2; slices.ContainsFunc(given, func(a abi.Artifact) bool { return a.Name == name }); n++ {
		name = fmt.Sprintf("%d-%s", n, resource.Name)
	}
	hash := digestOf(text)
	*resource = abi.Resource{
		Name: name, Artifact: true, Bytes: int64(len(text)),
		Version: cmp.Or(resource.Version, versionOf(hash)), Changed: differs(resource.Version, hash),
	}
	return append(given, abi.Artifact{Name: name, Bytes: resource.Bytes, Content: text})
}

func digestOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func artifactsSize(artifacts []abi.Artifact) (size int64) {
	for _, artifact := range artifacts {
		size += int64(len(artifact.Name) + len(artifact.Content))
	}
	return size
}

func withoutContent(artifacts []abi.Artifact) []abi.Artifact {
	artifacts = slices.Clone(artifacts)
	for i := range artifacts {
		artifacts[i].Content = ""
	}
	return artifacts
}
