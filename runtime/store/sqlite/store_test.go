package sqlite

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/fstest"

	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/sample"
	"github.com/airlock/airlock/runtime/store/storetest"
)

func TestStoreConforms(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		path := freshPath(t)
		t.Cleanup(func() {
			s, err := Open(path, store.Options{})
			noError(t, err)
			wantSound(t, s)
			wantMemorySound(t, s)
			noError(t, s.Close())
		})
		return func(options store.Options) store.Store { return openAt(t, path, options) }
	})
}

func TestOnlyTheUserCanReadTheStore(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files take their folder's rights on Windows")
	}
	path := freshPath(t)
	wantPrivate := func() {
		t.Helper()
		seen := 0
		noError(t, filepath.Walk(filepath.Dir(path), func(name string, info fs.FileInfo, err error) error {
			if seen++; err == nil && info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s has the mode %v", name, info.Mode())
			}
			return err
		}))
		if seen != 7 {
			t.Errorf("saw %d names, want two folders, the file, its log, the log's index and two locks", seen)
		}
	}
	s := openAt(t, path, store.Options{})
	sample.Record(t, s, sample.RootOf("run"), 1, 100, journal.Ending{})
	wantPrivate()

	noError(t, s.Close(), os.Chmod(path, 0o644))
	openAt(t, path, store.Options{})
	wantPrivate()
}

func TestAPathIsNeverReadAsAnAddress(t *testing.T) {
	name := "月 50%#a&b=c"
	if runtime.GOOS != "windows" {
		name += "?mode=memory"
	}
	t.Chdir(t.TempDir())
	s := openAt(t, filepath.Join(name, name), store.Options{})
	sample.Record(t, s, sample.RootOf("run"), 1, 100, journal.Ending{})
	noError(t, s.Close())
	if size := sizeOf(filepath.Join(name, name)); size == 0 {
		t.Error("nothing was written to the path")
	}
}

func TestOpenExplainsWhatIsInTheWay(t *testing.T) {
	dir := t.TempDir()
	noError(t, os.WriteFile(filepath.Join(dir, "file"), nil, 0o600))
	_, err := Open(filepath.Join(dir, "file", "store.db"), store.Options{})
	sample.WantWords(t, err, "the store", "cannot be used", "file")
	_, err = Open(dir, store.Options{})
	sample.WantWords(t, err, "the store", "is not a file")
	_, err = Open("", store.Options{})
	sample.WantWords(t, err, "needs a path")
	_, err = Open(freshPath(t), store.Options{JournalQuota: -1})
	sample.WantWords(t, err, "negative")
}

// withStep returns the migrations of a later version.
func withStep(t *testing.T, step string) fs.FS {
	steps := fstest.MapFS{"migrations/9999_later.sql": {Data: []byte(step)}}
	names, err := fs.Glob(migrations, "migrations/*.sql")
	noError(t, err)
	for _, name := range names {
		data, err := migrations.ReadFile(name)
		noError(t, err)
		steps[name] = &fstest.MapFile{Data: data}
	}
	return steps
}

func TestAFailedMigrationChangesNothing(t *testing.T) {
	path := freshPath(t)
	s := openAt(t, path, store.Options{})
	sample.Record(t, s, sample.RootOf("run"), 3, 500, journal.Ending{})
	sample.WantWords(t, s.migrate(withStep(t, `DELETE FROM entries; DROP TABLE missing`)), "9999_later.sql")
	noError(t, s.Close())
	sample.WantExchanges(t, openAt(t, path, store.Options{}), "run", 500, 3)
}

func TestANewerStoreIsRefusedAndLeftAlone(t *testing.T) {
	path := freshPath(t)
	older, newer := openAt(t, path, store.Options{}), openAt(t, path, store.Options{})
	w := sample.Begin(t, older, sample.RootOf("run"))
	noError(t, sample.Exchange(t, older, w, 0, 500), newer.migrate(withStep(t, `ALTER TABLE runs ADD COLUMN later`)))
	if err := sample.Exchange(t, older, w, 1, 500); !errors.Is(err, store.ErrNewer) {
		t.Errorf("a process that was already running got %v, want ErrNewer", err)
	}
	sample.WantExchanges(t, newer, "run", 500, 1)
	noError(t, older.Close(), newer.Close())

	before := fileBytes(t, path)
	_, err := Open(path, store.Options{})
	if sample.WantWords(t, err, "store.db has format", "Upgrade"); !errors.Is(err, store.ErrNewer) {
		t.Errorf("got %v, want ErrNewer", err)
	}
	if string(fileBytes(t, path)) != string(before) {
		t.Error("the file has changed")
	}
}
