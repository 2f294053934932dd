// Package sample makes and checks the runs that the tests of both stores use.
package sample

import (
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

// NoError stops the test at an error.
func NoError(t testing.TB, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

// Prose is words that compress about as well as English does.
func Prose(seed uint64, size int) []byte {
	random, text := rand.New(rand.NewPCG(seed, 0)), []byte{}
	for len(text) < size {
		for word := uint32(random.ExpFloat64()*random.ExpFloat64()*300) * 2654435761; word > 0; word /= 61 {
			text = append(text, 'a'+byte(word%26))
		}
		text = append(text, ' ')
	}
	return text[:size]
}

// RootOf is the start of a run's root.
func RootOf(run string) journal.Start {
	return journal.Start{Run: run, Path: lineage.Root, Agent: "reader", Goal: "read", Time: time.Now()}
}

// Begin begins a record, whose module follows from the length of its digest.
func Begin(t testing.TB, j journal.Journal, start journal.Start) journal.Writer {
	t.Helper()
	w, err := j.Begin(t.Context(), start, Prose(uint64(len(start.Module)), 20_000))
	NoError(t, err)
	return w
}

// Exchange writes frame seq, whose bytes follow from its number.
func Exchange(t testing.TB, j journal.Journal, w journal.Writer, seq, size int) error {
	if err := j.Intend(t.Context(), w, seq, journal.Intent{Request: Prose(uint64(2*seq), size)}); err != nil {
		return err
	}
	return j.Conclude(t.Context(), w, seq, journal.Outcome{Reply: Prose(uint64(2*seq+1), size)})
}

// Record writes a whole record of exchanges.
func Record(t testing.TB, j journal.Journal, start journal.Start, frames, size int, ending journal.Ending) {
	t.Helper()
	w := Begin(t, j, start)
	for seq := range frames {
		NoError(t, Exchange(t, j, w, seq, size))
	}
	NoError(t, j.End(t.Context(), w, ending))
}

// ReadExchanges reads a run of exchanges whole, and counts those that have a
// reply. It fails the test for wrong bytes, and returns any error of the store's.
func ReadExchanges(t testing.TB, s store.Store, run string, size int) (whole int, err error) {
	t.Helper()
	records, err := s.Records(t.Context(), run)
	if err != nil {
		return 0, err
	}
	for _, record := range records {
		if digest := record.Start.Module; digest != "" {
			if code, err := s.Module(t.Context(), digest); err != nil {
				return whole, err
			} else if string(code) != string(Prose(uint64(len(digest)), 20_000)) {
				t.Fatalf("the module %s has changed", digest)
			}
		}
		seq := uint64(0)
		for frame, err := range s.Frames(t.Context(), record.Writer) {
			if err != nil {
				return whole, err
			}
			if string(frame.Intent.Request) != string(Prose(2*seq, size)) || frame.Outcome != nil && string(frame.Outcome.Reply) != string(Prose(2*seq+1, size)) {
				t.Fatalf("frame %d of %s has changed", seq, run)
			}
			if seq++; frame.Outcome != nil {
				whole++
			}
		}
	}
	return whole, nil
}

// WantExchanges checks that a run has that many whole exchanges.
func WantExchanges(t testing.TB, s store.Store, run string, size, want int) {
	t.Helper()
	if got, err := ReadExchanges(t, s, run, size); err != nil || got != want {
		t.Errorf("%s has %d exchanges (%v), want %d", run, got, err, want)
	}
}

// WantWords checks that err says each of words.
func WantWords(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want an error that says %q", err, word)
		}
	}
}

// SkipUnderRace is for a long test with one goroutine, which the detector would only slow.
func SkipUnderRace(t *testing.T) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("it has nothing for the race detector")
	}
}

// WantStatus checks a run's status.
func WantStatus(t *testing.T, s store.Store, run string, want abi.Status) {
	t.Helper()
	if got, err := s.Run(t.Context(), run); err != nil || got.Status != want {
		t.Errorf("%s is %q (%v), want %q", run, got.Status, err, want)
	}
}

// IDs joins the ids of runs with spaces.
func IDs(runs []store.Summary) string {
	var ids []string
	for _, run := range runs {
		ids = append(ids, run.ID)
	}
	return strings.Join(ids, " ")
}
