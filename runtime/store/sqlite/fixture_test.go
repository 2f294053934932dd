package sqlite

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/sample"
)

var writeFixture = flag.Bool("write-fixture", false, "write a store of the current format to testdata")

func openCopy(t *testing.T, data []byte) *Store {
	path := filepath.Join(t.TempDir(), "store.db")
	noError(t, os.WriteFile(path, data, 0o600))
	return openAt(t, path, store.Options{})
}

func TestStoresOfEveryFormatOpenWhole(t *testing.T) {
	path := freshPath(t)
	sample.MakeFixture(t, openAt(t, path, store.Options{}))
	made := fileBytes(t, path)
	current := openCopy(t, made)
	sample.WantFixture(t, current, true)
	latest := filepath.Join("testdata", fmt.Sprintf("format-%d.db.gz", current.format))
	if *writeFixture {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, err := packer.Write(made)
		noError(t, err, packer.Close(), os.WriteFile(latest, packed.Bytes(), 0o644))
	}
	fixtures, err := filepath.Glob(filepath.Join("testdata", "format-*.db.gz"))
	if noError(t, err); !slices.Contains(fixtures, latest) {
		t.Errorf("%s is missing: run this test with -write-fixture", latest)
	}
	for _, name := range fixtures {
		t.Run(filepath.Base(name), func(t *testing.T) {
			packed, err := gzip.NewReader(bytes.NewReader(fileBytes(t, name)))
			noError(t, err)
			data, err := io.ReadAll(packed)
			noError(t, err)
			s, layout := openCopy(t, data), `SELECT checksum FROM layout`
			if queryOne[int64](t, s, layout) != queryOne[int64](t, current, layout) {
				t.Fatal("a migration has changed. Add a new one instead or, if it was never released, run this test with -write-fixture")
			}
			wantMemorySound(t, s)
			sample.WantFixture(t, s, filepath.Base(name) != "format-2.db.gz")
			wantSound(t, s)
		})
	}
}
