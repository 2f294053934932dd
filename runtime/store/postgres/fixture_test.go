package postgres

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/runtime/store/internal/sample"
)

var writeFixture = flag.Bool("write-fixture", false, "write a dump of the current format to testdata")

// runClient runs one of PostgreSQL's own programs.
func runClient(t *testing.T, input io.Reader, program string, args ...string) []byte {
	command := exec.CommandContext(t.Context(), filepath.Join(os.Getenv("AIRLOCK_CLUSTER_BIN"), program), args...)
	command.Stdin, command.Stderr = input, t.Output()
	output, err := command.Output()
	succeeds(t, err)
	return output
}

// dump leaves out comments, and the key that pg_dump makes up each time.
func dump(t *testing.T, args ...string) []byte {
	return regexp.MustCompile(`(?m)^(--|\\(un)?restrict).*\n`).ReplaceAll(runClient(t, nil, "pg_dump", append([]string{"--no-owner"}, args...)...), nil)
}

func TestDumpsOfEveryFormatOpenWhole(t *testing.T) {
	t.Parallel()
	made, latest := postgrestest.URL(t), filepath.Join("testdata", fmt.Sprintf("format-%d.sql.gz", format))
	sample.MakeFixture(t, openAt(t, made))
	if *writeFixture {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		succeeds(t, onlyError(packer.Write(dump(t, made))), packer.Close(), os.MkdirAll("testdata", 0o755), os.WriteFile(latest, packed.Bytes(), 0o644))
	}
	sample.WantFixture(t, openAt(t, made), true)
	layout := dump(t, "--schema-only", made)
	fixtures, err := filepath.Glob(filepath.Join("testdata", "format-*.sql.gz"))
	if succeeds(t, err); !slices.Contains(fixtures, latest) {
		t.Errorf("%s is missing: run this test with -write-fixture", latest)
	}
	for _, name := range fixtures {
		t.Run(filepath.Base(name), func(t *testing.T) {
			packed, readErr := os.ReadFile(name)
			script, err := gzip.NewReader(bytes.NewReader(packed))
			succeeds(t, readErr, err)
			url := postgrestest.URL(t)
			runClient(t, script, "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", url)
			s := openAt(t, url)
			if !bytes.Equal(dump(t, "--schema-only", url), layout) {
				t.Fatal("a migration has changed. Add a new one instead or, if it was never released, run this test with -write-fixture")
			}
			wantMemorySound(t, s)
			sample.WantFixture(t, s, true)
			wantSound(t, s)
		})
	}
}
