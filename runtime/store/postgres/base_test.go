package postgres

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/airlock/airlock/runtime/internal/coordination"
	"github.com/airlock/airlock/runtime/store"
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

func numberFrom(t testing.TB, s *Store, sql string) (n int64) {
	t.Helper()
	if err := s.read(t.Context(), func(ctx context.Context, t *tx) error { return t.row(ctx, sql).Scan(&n) }); err != nil {
		t.Fatal(err)
	}
	return n
}

func mustClaim(t testing.TB, s *Store, run, name string, want int) context.Context {
	t.Helper()
	fenced, number, err := coordination.Of(s).Claim(t.Context(), run, name)
	if err != nil || number != want {
		t.Fatalf("got claim %d, %v; want %d", number, err, want)
	}
	return fenced
}

func succeeds(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// awaitRow returns once a query finds a row.
func awaitRow(t testing.TB, s *Store, sql string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); numberFrom(t, s, `SELECT count(*) FROM (`+sql+`) AS found`) == 0; time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("no row came for %s", sql)
		}
	}
}

func inBackground(call func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return done
}

// exec runs a statement now.
func (t *tx) exec(ctx context.Context, sql string, args ...any) error {
	t.queue(sql, args...)
	return t.flush(ctx)
}
