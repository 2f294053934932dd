package registry

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/atomicfile"
	"github.com/airlock/airlock/runtime"
)

var (
	// ErrNotPinned is returned by [Cache.Get] for a reference that it has never been given.
	ErrNotPinned = errors.New("it has not been pulled")
	// ErrDamaged is in the error of [Cache.Get] when a file has changed or gone. Pinning again repairs it.
	ErrDamaged = errors.New("the cached copy is damaged")

	errNoDir = errors.New("the cache has no folder")
)

// A Cache keeps pulled agents in a private folder, which processes may share.
type Cache struct {
	Dir string
	// MaxModule is as in [Client].
	MaxModule int64
}

// Pin keeps an artifact, and makes ref and the artifact's own reference mean it from now on.
func (c Cache) Pin(ref Reference, a *Artifact) error {
	if c.Dir == "" {
		return errNoDir
	}
	if a.image == nil || ref.at(a.Reference.digest()) != a.Reference || ref.digest() != "" && ref != a.Reference {
		return fmt.Errorf("the artifact was not pulled from %s", ref)
	}
	pin := []byte(a.Reference.String() + "\n")
	// In this order, a crash leaves no pin without its content.
	for _, file := range []struct {
		path string
		data []byte
	}{
		{c.blobPath(digest.FromBytes(a.Module)), a.Module}, {c.blobPath(a.Reference.digest()), a.image},
		{c.pinPath(ref.anyVersion()), pin}, {c.pinPath(a.Reference), pin}, {c.pinPath(ref), pin},
	} {
		if err := replace(file.path, file.data); err != nil {
			return fmt.Errorf("keep %s: %w", ref, err)
		}
	}
	return nil
}

// Pinned returns the reference, by digest, that ref stands for.
func (c Cache) Pinned(ref Reference) (Reference, error) {
	if c.Dir == "" {
		return Reference{}, errNoDir
	}
	text, err := readAtMost(c.pinPath(ref), maxMetadata)
	if errors.Is(err, fs.ErrNotExist) {
		return Reference{}, ErrNotPinned
	} else if err != nil {
		return Reference{}, err
	}
	pinned, err := ParseReference(strings.TrimSpace(string(text)))
	if err != nil || pinned.digest() == "" || pinned != ref.at(cmp.Or(ref.digest(), pinned.digest())) {
		return Reference{}, damaged(ref, "its pin names something else")
	}
	return pinned, nil
}

// Get returns what is pinned, with no network. It checks the digests and the signature again.
func (c Cache) Get(ref Reference) (*Artifact, error) {
	pinned, err := c.Pinned(ref)
	if err != nil {
		return nil, err
	}
	image, err := c.blob(ref, "OCI manifest", pinned.digest(), maxMetadata)
	if err != nil {
		return nil, err
	}
	maxModule := cmp.Or(c.MaxModule, runtime.Defaults().MaxModule)
	_, layer, err := unpack(image, maxModule)
	if err = cmp.Or(err, checkDescriptor("module", layer, maxModule)); err != nil {
		return nil, about(ref.String(), err)
	}
	module, err := c.blob(ref, "module", layer.Digest, layer.Size)
	if err != nil {
		return nil, err
	}
	a, err := newArtifact(ref, image, module)
	return a, about(ref.String(), err)
}

// Latest is [Cache.Get] for what was pinned last in ref's repository, under any tag or digest.
func (c Cache) Latest(ref Reference) (*Artifact, error) { return c.Get(ref.anyVersion()) }

func (c Cache) blob(ref Reference, what string, d digest.Digest, limit int64) ([]byte, error) {
	data, err := readAtMost(c.blobPath(d), limit)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, damaged(ref, "the "+what+" is missing")
	case err == nil && digest.FromBytes(data) != d:
		return nil, damaged(ref, "the "+what+" does not match its digest")
	}
	return data, err
}

// damage is both [ErrDamaged] and a failure.
type damage struct{ *abi.Failure }

func (d damage) Unwrap() []error { return []error{d.Failure, ErrDamaged} }

func damaged(ref Reference, cause string) error {
	return damage{refusef("%s: %v: %s. Pull it again", ref, ErrDamaged, cause)}
}

func (c Cache) blobPath(d digest.Digest) string { return filepath.Join(c.Dir, "blobs", d.Encoded()) }

// pinPath hashes the reference, as tags differ by letter case and many disks do not.
func (c Cache) pinPath(ref Reference) string {
	return filepath.Join(c.Dir, "pins", digest.FromString(ref.String()).Encoded())
}

// readAtMost reads one byte more, so that a file that has grown does not pass for its start.
func readAtMost(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, limit+1))
}

// replace also makes the file's folder.
func replace(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := atomicfile.Write(path, data); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}
