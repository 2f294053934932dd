package registry

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/airlock/airlock/abi"
)

func pinned(t *testing.T) (Cache, Reference, *Artifact) {
	ref := serve(t, newMock(signedAgent(t)))
	cache, artifact := Cache{Dir: filepath.Join(t.TempDir(), "pulled")}, must(Client{}.Pull(t.Context(), ref))
	if err := cache.Pin(ref, artifact); err != nil {
		t.Fatal(err)
	}
	return cache, ref, artifact
}

func TestAPinIsPrivateAndOfOneRepository(t *testing.T) {
	cache, ref, artifact := pinned(t)
	for _, ref := range []Reference{ref, artifact.Reference} {
		if got := must(cache.Get(ref)); !bytes.Equal(got.Module, artifact.Module) || got.Reference != artifact.Reference || got.Signer != artifact.Signer {
			t.Errorf("%v gives %v", ref, got.Reference)
		}
	}
	elsewhere := artifact.Reference
	elsewhere.parts.Repository = "other"
	if _, err := cache.Get(elsewhere); !errors.Is(err, ErrNotPinned) {
		t.Errorf("the same digest in another repository: %v", err)
	}
	wantCause(t, cache.Pin(elsewhere, artifact), "was not pulled from")
	_ = filepath.WalkDir(cache.Dir, func(path string, entry fs.DirEntry, _ error) error {
		if mode := must(entry.Info()).Mode(); mode&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has the mode %v", path, mode)
		}
		return nil
	})
}

func TestADamagedCacheIsRefusedUntilItIsPinnedAgain(t *testing.T) {
	cache, ref, artifact := pinned(t)
	for _, path := range []string{cache.pinPath(ref), cache.blobPath(artifact.Reference.digest()), cache.blobPath(digest.FromBytes(artifact.Module))} {
		whole := must(os.ReadFile(path))
		for _, spoiled := range [][]byte{nil, whole[:len(whole)/2], append(bytes.Clone(whole), 'x'), changed(whole, "ferry", "merry")} {
			if err := os.WriteFile(path, spoiled, 0o600); err != nil {
				t.Fatal(err)
			}
			if _, err := cache.Get(ref); !errors.Is(err, ErrDamaged) || !errors.Is(err, abi.InvalidModule) {
				t.Errorf("%.60q: %v", spoiled, err)
			}
		}
		if err := cache.Pin(ref, artifact); err != nil {
			t.Fatal(err)
		}
		must(cache.Get(ref))
	}
}
