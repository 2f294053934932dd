package sqlite

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/sample"
)

func TestARunIsSeenAliveThroughALink(t *testing.T) {
	path, link := freshPath(t), filepath.Join(t.TempDir(), "link.db")
	sample.Begin(t, openAt(t, path, store.Options{}), sample.RootOf("run"))
	if err := os.Symlink(path, link); err != nil {
		t.Skip(err)
	}
	sample.WantStatus(t, openAt(t, link, store.Options{}), "run", store.Running)
}

func TestPruneGivesSpaceBackAndKeepsWhatOthersUse(t *testing.T) {
	ctx, s := t.Context(), openAt(t, freshPath(t), store.Options{})
	for _, run := range [][3]string{{"large", "old", "its own"}, {"small", "old", "shared"}, {"kept", "new", "shared"}} {
		start, frames := sample.RootOf(run[0]), 1
		if start.Tenant, start.Module = run[1], run[2]; run[0] == "large" {
			frames, start.Goal = 30, "a secret goal"
		}
		sample.Record(t, s, start, frames, 30_000, journal.Ending{})
	}
	live := sample.RootOf("live")
	live.Tenant = "old"
	w := sample.Begin(t, s, live)
	noError(t, sample.Exchange(t, s, w, 0, 30_000), s.emptyLog())
	before := sizeOf(s.path)

	pruned, err := s.Prune(ctx, store.Filter{Tenant: new("old")})
	if noError(t, err); sample.IDs(pruned) != "small large" {
		t.Fatalf("pruned %q", sample.IDs(pruned))
	}
	if freed := before - sizeOf(s.path) - sizeOf(s.path+logSuffix); freed < pruned[1].Bytes {
		t.Errorf("the files shrank by %d bytes, but a run had %d", freed, pruned[1].Bytes)
	}
	if _, err := s.Module(ctx, "its own"); !errors.Is(err, journal.ErrNotFound) {
		t.Errorf("a module that no run uses: got %v, want ErrNotFound", err)
	}
	noError(t, sample.Exchange(t, s, w, 1, 30_000))
	sample.WantExchanges(t, s, "live", 30_000, 2)
	sample.WantExchanges(t, s, "kept", 30_000, 1)
	wantSound(t, s)
	if noError(t, s.Close()); strings.Contains(string(fileBytes(t, s.path)), "a secret goal") {
		t.Error("the file still holds a pruned run's goal")
	}
}

func TestTheNextPruneFinishesOneThatWasCutShort(t *testing.T) {
	ctx, s := t.Context(), openAt(t, freshPath(t), store.Options{})
	sample.Record(t, s, sample.RootOf("run"), 3, 1000, journal.Ending{})
	_, err := s.pruneRun(ctx, "run", store.Filter{})
	noError(t, err)
	sample.Record(t, s, sample.RootOf("run"), 2, 1000, journal.Ending{})
	_, err = s.Prune(ctx, store.Filter{Prefix: "none"})
	noError(t, err)
	sample.WantExchanges(t, s, "run", 1000, 2)
	wantSound(t, s)
}

func TestPruneTakesSmallerStepsOnAFullDisk(t *testing.T) {
	s := openAt(t, freshPath(t), store.Options{})
	_, err := s.writer.Exec(`PRAGMA max_page_count = 100`)
	noError(t, err)
	for room, want := range map[int64]error{20: nil, 0: ErrDiskFull} {
		left := int64(100)
		err := s.inSteps(t.Context(), func(tx *sql.Tx, most int64) (int64, error) {
			if most > room {
				return 0, adding(string(make([]byte, 1<<20)), nil)(tx)
			}
			freed := min(most, left)
			left -= freed
			return freed, nil
		})
		if !errors.Is(err, want) || (left == 0) != (want == nil) {
			t.Errorf("with room for %d: got %v, and %d are left", room, err, left)
		}
	}
}

func TestPruningSweepsUpWhatBelongsToNoRun(t *testing.T) {
	s := openAt(t, freshPath(t), store.Options{})
	sample.WantStraysSwept(t, s, func() error {
		_, err := s.writer.Exec(`UPDATE items SET written = written - 25 * 3600000; UPDATE events SET written = written - 25 * 3600000`)
		return err
	})
}

func TestARunWhoseEndingWasRefusedIsInterruptedOnceWritesWork(t *testing.T) {
	s := openAt(t, freshPath(t), store.Options{})
	w := sample.Begin(t, s, sample.RootOf("run"))
	_, err := s.writer.Exec(`PRAGMA query_only = 1`)
	noError(t, err)
	sample.WantWords(t, s.End(t.Context(), w, journal.Ending{}), "cannot be used")
	_, err = s.writer.Exec(`PRAGMA query_only = 0`)
	for run := (store.Summary{}); err == nil && run.Status != store.Interrupted; time.Sleep(10 * time.Millisecond) {
		run, err = s.Run(t.Context(), "run")
	}
	noError(t, err)
}
