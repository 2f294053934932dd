//go:build linux || darwin

package sqlite

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/sample"
)

func init() {
	beforeWriting = func(t *testing.T) {
		if os.Getenv("WRITER_LIMITED") != "" {
			noError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: 1 << 20}))
		}
	}
}

func TestWritesThatTheSystemRefusesLoseNothing(t *testing.T) {
	path := freshPath(t)
	process := writerProcess(t, path, "run", 10_000)
	process.Env = append(process.Env, "WRITER_LIMITED=1")
	output, err := process.CombinedOutput()
	written := strings.Count(string(output), "written\n")
	if err == nil || written == 0 || !strings.Contains(string(output), ErrDiskFull.Error()) {
		t.Fatalf("%v: %s", err, output)
	}
	s := openAt(t, path, store.Options{})
	sample.WantExchanges(t, s, "run", writerSize, written)
	wantSound(t, s)
}
