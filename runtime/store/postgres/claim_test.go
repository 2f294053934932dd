package postgres

import (
	"context"
	"errors"
	"testing"

	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/runtime/internal/coordination"
	"github.com/airlock/airlock/runtime/journal"
)

func TestNewerClaimShutsOutTheOlder(t *testing.T) {
	url := postgrestest.URL(t)
	s, other := openAt(t, url), openAt(t, url)
	old, beside, elsewhere := mustClaim(t, s, "run", "0", 1), mustClaim(t, s, "run", "0.1", 1), mustClaim(t, s, "other", "0", 1)
	succeeds(t, coordination.Of(s).Announce(old, "topic"))
	newer := mustClaim(t, other, "run", "0", 2)
	succeeds(t, coordination.Of(s).Announce(beside, "topic"), coordination.Of(s).Announce(elsewhere, "topic"), coordination.Of(s).Announce(newer, "topic"))
	for name, err := range map[string]error{
		"a write":               execute(old, s, `DELETE FROM claims`),
		"through another Store": execute(old, other, `DELETE FROM claims`),
		"without its cancel":    execute(context.WithoutCancel(old), s, `DELETE FROM claims`),
		"one that refuses":      s.write(old, func(context.Context, *tx) error { return journal.ErrOutOfOrder }),
	} {
		if !errors.Is(err, journal.ErrSuperseded) {
			t.Errorf("%s: got %v, want ErrSuperseded", name, err)
		}
	}
	if n := numberFrom(t, s, `SELECT count(*) FROM claims`); n != 3 {
		t.Errorf("%d claims are left, want 3", n)
	}
}

func TestClaimWaitsForTheHoldersWrite(t *testing.T) {
	s := openCounter(t, postgrestest.URL(t))
	var seen int64
	var claimed <-chan error
	err := s.write(mustClaim(t, s, "run", "0", 1), func(ctx context.Context, tx *tx) error {
		if err := tx.exec(ctx, increment, ""); err != nil || claimed != nil {
			return err
		}
		claimed = inBackground(func() error {
			_, _, err := coordination.Of(s).Claim(t.Context(), "run", "0")
			return errors.Join(err, s.pool.QueryRow(t.Context(), `SELECT n FROM counter`).Scan(&seen))
		})
		awaitRow(t, s, `SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`)
		return nil
	})
	if succeeds(t, err, <-claimed); seen != 1 {
		t.Error("the old holder's write was committed after the new claim")
	}
}
