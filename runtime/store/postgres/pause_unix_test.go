//go:build unix

package postgres

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime/journal"
)

const pausedWorkerURL = "AIRLOCK_TEST_PAUSED_WORKER"

var pausedCall = ledger.Call{ID: "call", MaxCompletion: 100}

// settleSlowly is the other process. It holds its claim and the tree's lock until its input ends.
func settleSlowly(t *testing.T, database string) {
	s := openAt(t, database)
	fenced, books := mustClaim(t, s, "run", "0", 1), s.Ledger()
	succeeds(t, books.Open(fenced, ledger.Account{ID: "run/0", Parent: "team"}), onlyError(books.Reserve(fenced, "run/0", pausedCall)))
	err := s.write(fenced, func(ctx context.Context, tx *tx) error {
		tx.queue(increment, "")
		if err := books.Settle(ctx, "run/0", ledger.Use{ID: pausedCall.ID, Completion: 7}, nil); err != nil {
			return err
		}
		if err := tx.flush(ctx); err != nil {
			return err
		}
		fmt.Println("all but committed")
		return onlyError(io.ReadAll(os.Stdin))
	})
	wantRefusal(t, "the settlement", err, journal.ErrSuperseded)
}

func TestProcessStoppedInASettlementIsTakenOver(t *testing.T) {
	if database := os.Getenv(pausedWorkerURL); database != "" {
		settleSlowly(t, database)
		return
	}
	t.Parallel()
	ctx, database := t.Context(), postgrestest.URL(t)
	s := openCounter(t, database)
	books := s.Ledger()
	worker := exec.CommandContext(ctx, os.Args[0], "-test.run=^"+t.Name()+"$")
	worker.Env = append(os.Environ(), pausedWorkerURL+"="+database, "GORACE=atexit_sleep_ms=0")
	input, inErr := worker.StdinPipe()
	pipe, outErr := worker.StdoutPipe()
	succeeds(t, inErr, outErr, books.Open(ctx, ledger.Account{ID: "team"}), worker.Start())
	output := bufio.NewReader(pipe)
	if line, _ := output.ReadString('\n'); line != "all but committed\n" {
		t.Fatalf("the worker said %q", line)
	}
	succeeds(t, worker.Process.Signal(syscall.SIGSTOP))

	fenced := mustClaim(t, s, "run", "0", 2)
	succeeds(t, books.Open(fenced, ledger.Account{ID: "run/0", Parent: "team", Takeover: 1}), onlyError(books.Reserve(fenced, "run/0", pausedCall)),
		input.Close(), worker.Process.Signal(syscall.SIGCONT))
	if said, _ := io.ReadAll(output); worker.Wait() != nil {
		t.Errorf("the worker failed: %s", said)
	}
	succeeds(t, books.Settle(fenced, "run/0", ledger.Use{ID: pausedCall.ID, Completion: 20}, nil))
	wantCounter(t, s, 0)
	if tokens := usageIn(t, books, "team").TotalTokens; tokens != 120 {
		t.Errorf("%d tokens are charged, want the lost call's 100 and the new one's 20", tokens)
	}
}
