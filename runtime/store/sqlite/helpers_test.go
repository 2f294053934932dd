package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/record"
	"github.com/airlock/airlock/runtime/store/internal/sample"
)

func freshPath(t testing.TB) string { return filepath.Join(t.TempDir(), "home", "store.db") }

func openAt(t testing.TB, path string, options store.Options) *Store {
	t.Helper()
	s, err := Open(path, options)
	noError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func queryOne[T any](t testing.TB, s *Store, query string) (value T) {
	t.Helper()
	noError(t, s.read(context.Background(), func(tx *sql.Tx) error { return tx.QueryRow(query).Scan(&value) }))
	return value
}

// wantSound checks SQLite's own structures, and that the quotas' sums match what is stored.
func wantSound(t testing.TB, s *Store) {
	t.Helper()
	if got := queryOne[string](t, s, `PRAGMA quick_check`); got != "ok" {
		t.Errorf("the check of the file says: %s", got)
	}
	charged := queryOne[int64](t, s, `SELECT ifnull(sum(journal), 0) FROM tenants`)
	stored := queryOne[int64](t, s, fmt.Sprintf(`SELECT ifnull(sum(length(pack) + length(stake) + %d), 0) + (SELECT ifnull(sum(bytes), 0) FROM module_uses) FROM entries`, record.EntryOverhead))
	if charged != stored {
		t.Errorf("tenants are charged for %d bytes, but %d are stored", charged, stored)
	}
}

func fileBytes(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	noError(t, err)
	return data
}

var noError = sample.NoError
