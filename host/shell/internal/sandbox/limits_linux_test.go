package sandbox

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/airlock/airlock/internal/limittest"
)

func TestASandboxThatNeverReportsIsGivenUp(t *testing.T) {
	limittest.Pin(t, "bash.setup", setupTime)
	silent, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = errors.Join(silent.Close(), writer.Close()) }()
	if err := new(process).attach(silent, silent, time.Now().Add(time.Millisecond)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v, want the end of the wait", err)
	}
}
