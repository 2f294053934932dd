package sqlite

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

func noError(t testing.TB, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func freshPath(t testing.TB) string { return filepath.Join(t.TempDir(), "home", "store.db") }

func openAt(t testing.TB, path string, options store.Options) *Store {
	t.Helper()
	s, err := Open(path, options)
	noError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// prose is words that compress about as well as English does.
func prose(seed uint64, size int) []byte {
	random, text := rand.New(rand.NewPCG(seed, 0)), []byte{}
	for len(text) < size {
		for word := uint32(random.ExpFloat64()*random.ExpFloat64()*300) * 2654435761; word > 0; word /= 61 {
			text = append(text, 'a'+byte(word%26))
		}
		text = append(text, ' ')
	}
	return text[:size]
}

func rootOf(run string) journal.Start {
	return journal.Start{Run: run, Path: rootPath, Agent: "reader", Goal: "read", Time: time.Now()}
}

func beginRecord(t testing.TB, j journal.Journal, start journal.Start) journal.Writer {
	t.Helper()
	w, err := j.Begin(t.Context(), start, prose(uint64(len(start.Module)), 20_000))
	noError(t, err)
	return w
}

// exchange writes frame seq, whose bytes follow from its number.
func exchange(t testing.TB, j journal.Journal, w journal.Writer, seq, size int) error {
	if err := j.Intend(t.Context(), w, seq, journal.Intent{Request: prose(uint64(2*seq), size)}); err != nil {
		return err
	}
	return j.Conclude(t.Context(), w, seq, journal.Outcome{Reply: prose(uint64(2*seq+1), size)})
}

// recordRun writes a whole record of exchanges.
func recordRun(t testing.TB, j journal.Journal, start journal.Start, frames, size int, ending journal.Ending) {
	t.Helper()
	w := beginRecord(t, j, start)
	for seq := range frames {
		noError(t, exchange(t, j, w, seq, size))
	}
	noError(t, j.End(t.Context(), w, ending))
}

// readExchanges reads a run of exchanges whole, and counts those that have a
// reply. It fails the test for wrong bytes, and returns any error of the store's.
func readExchanges(t testing.TB, s *Store, run string, size int) (whole int, err error) {
	t.Helper()
	records, err := s.Records(t.Context(), run)
	if err != nil {
		return 0, err
	}
	for _, record := range records {
		if digest := record.Start.Module; digest != "" {
			if code, err := s.Module(t.Context(), digest); err != nil {
				return whole, err
			} else if string(code) != string(prose(uint64(len(digest)), 20_000)) {
				t.Fatalf("the module %s has changed", digest)
			}
		}
		seq := uint64(0)
		for frame, err := range s.Frames(t.Context(), record.Writer) {
			if err != nil {
				return whole, err
			}
			if string(frame.Intent.Request) != string(prose(2*seq, size)) || frame.Outcome != nil && string(frame.Outcome.Reply) != string(prose(2*seq+1, size)) {
				t.Fatalf("frame %d of %s has changed", seq, run)
			}
			if seq++; frame.Outcome != nil {
				whole++
			}
		}
	}
	return whole, nil
}

func wantExchanges(t testing.TB, s *Store, run string, size, want int) {
	t.Helper()
	if got, err := readExchanges(t, s, run, size); err != nil || got != want {
		t.Errorf("%s has %d exchanges (%v), want %d", run, got, err, want)
	}
}

func queryOne[T any](t testing.TB, s *Store, query string) (value T) {
	t.Helper()
	noError(t, s.read(t.Context(), func(tx *sql.Tx) error { return tx.QueryRow(query).Scan(&value) }))
	return value
}

// wantSound checks SQLite's own structures, and that the quotas' sums match what is stored.
func wantSound(t testing.TB, s *Store) {
	t.Helper()
	if got := queryOne[string](t, s, `PRAGMA quick_check`); got != "ok" {
		t.Errorf("the check of the file says: %s", got)
	}
	charged := queryOne[int64](t, s, `SELECT ifnull(sum(journal), 0) FROM tenants`)
	stored := queryOne[int64](t, s, fmt.Sprintf(`SELECT ifnull(sum(length(pack) + length(stake) + %d), 0) + (SELECT ifnull(sum(bytes), 0) FROM module_uses) FROM entries`, entryOverhead))
	if charged != stored {
		t.Errorf("tenants are charged for %d bytes, but %d are stored", charged, stored)
	}
}

func wantWords(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want an error that says %q", err, word)
		}
	}
}

func fileBytes(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	noError(t, err)
	return data
}

// skipUnderRace is for a long test with one goroutine, which the detector would only slow.
func skipUnderRace(t *testing.T) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("it has nothing for the race detector")
	}
}
