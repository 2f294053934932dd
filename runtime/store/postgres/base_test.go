package postgres

import (
	"context"
	"errors"
	"testing"

	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/postgres/postgrestest"
)

// openAt opens a store that is closed with the test.
func openAt(t testing.TB, url string) *Store {
	t.Helper()
	s, err := Open(t.Context(), url, store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func execute(ctx context.Context, s *Store, sql string, args ...any) error {
	return s.write(ctx, func(_ context.Context, t *tx) error {
		t.queue(sql, args...)
		return nil
	})
}

func numberFrom(t testing.TB, s *Store, sql string, args ...any) (n int64) {
	t.Helper()
	if err := s.read(t.Context(), func(ctx context.Context, t *tx) error { return t.row(ctx, sql, args...).Scan(&n) }); err != nil {
		t.Fatal(err)
	}
	return n
}

func mustClaim(t testing.TB, s *Store, run, name string, want int) context.Context {
	t.Helper()
	fenced, number, err := s.Claim(t.Context(), run, name)
	if err != nil || number != want {
		t.Fatalf("got claim %d, %v; want %d", number, err, want)
	}
	return fenced
}

func TestNewerClaimShutsOutTheOlder(t *testing.T) {
	url := postgrestest.URL(t)
	s, other := openAt(t, url), openAt(t, url)
	changed, stop := other.Watch("topic")
	defer stop()
	<-changed // the listener has connected
	old, beside := mustClaim(t, s, "run", "0", 1), mustClaim(t, s, "run", "0.1", 1)
	for _, ctx := range []context.Context{old, mustClaim(t, other, "other", "0", 1), beside} {
		if err := s.Announce(ctx, "topic"); err != nil {
			t.Fatal(err)
		}
		<-changed
	}
	mustClaim(t, other, "run", "0", 2)
	if err := execute(old, s, `DELETE FROM claims`); !errors.Is(err, journal.ErrSuperseded) {
		t.Errorf("got %v, want ErrSuperseded", err)
	}
	if n := numberFrom(t, s, `SELECT count(*) FROM claims`); n != 3 {
		t.Errorf("%d claims are left, want 3", n)
	}
}

func TestVectorExtensionLoads(t *testing.T) {
	server := postgrestest.NewServer(t)
	s := openAt(t, server.URL(t))
	server.Restart(t, postgrestest.Immediate)
	if err := execute(t.Context(), s, `CREATE EXTENSION IF NOT EXISTS vector`); err != nil {
		t.Fatal(err)
	}
	numberFrom(t, s, `SELECT length(to_tsvector('english', 'cats') || to_tsvector('simple', (date_trunc('hour', now(), 'UTC') AT TIME ZONE 'UTC')::text))`)
}
