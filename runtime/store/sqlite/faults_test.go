package sqlite

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/sample"
)

func TestAFullDiskLosesNothing(t *testing.T) {
	s := openAt(t, freshPath(t), store.Options{})
	limit := func(pages int) {
		_, err := s.writer.Exec(fmt.Sprintf(`PRAGMA max_page_count = %d`, pages))
		noError(t, err)
	}
	limit(queryOne[int](t, s, `PRAGMA page_count`) + 20)
	w, seq := sample.Begin(t, s, sample.RootOf("run")), 0
	err := sample.Exchange(t, s, w, seq, 9000)
	for ; err == nil && seq < 100; err = sample.Exchange(t, s, w, seq, 9000) {
		seq++
	}
	if sample.WantWords(t, err, "store.db", "Free some space"); !errors.Is(err, ErrDiskFull) || seq == 0 {
		t.Fatalf("after %d frames: got %v, want ErrDiskFull", seq, err)
	}
	sample.WantExchanges(t, s, "run", 9000, seq)

	// Text that was refused must not be taken for stored when it comes again.
	limit(1 << 20)
	if err := sample.Exchange(t, s, w, seq, 9000); errors.Is(err, journal.ErrOutOfOrder) {
		noError(t, s.Conclude(t.Context(), w, seq, journal.Outcome{Reply: sample.Prose(uint64(2*seq+1), 9000)}))
	}
	sample.WantExchanges(t, s, "run", 9000, seq+1)
	wantSound(t, s)
}

const sampleFrames, sampleSize = 8, 3000

func sampleFile(t *testing.T) []byte {
	path, start := freshPath(t), sample.RootOf("run")
	s := openAt(t, path, store.Options{})
	start.Module = "module"
	sample.Record(t, s, start, sampleFrames, sampleSize, journal.Ending{})
	noError(t, s.Close())
	return fileBytes(t, path)
}

// readDamaged reads a store of these bytes whole, and checks that it leaves them as they are.
func readDamaged(t *testing.T, data []byte) error {
	t.Helper()
	path := filepath.Join(t.TempDir(), "store.db")
	noError(t, os.WriteFile(path, data, 0o600))
	s, err := Open(path, store.Options{})
	if err == nil {
		var whole int
		if whole, err = sample.ReadExchanges(t, s, "run", sampleSize); err == nil && whole != sampleFrames {
			t.Errorf("%d frames are left, and no error", whole)
		}
		noError(t, s.Close())
	}
	if !bytes.Equal(fileBytes(t, path), data) {
		t.Error("the file has changed")
	}
	return err
}

func wantDamaged(t *testing.T, err error) {
	t.Helper()
	if sample.WantWords(t, err, "store.db", "backup"); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("got %v, want ErrDamaged", err)
	}
}

func TestADamagedFileIsRefusedAndLeftAlone(t *testing.T) {
	sound := sampleFile(t)
	foreign := filepath.Join(t.TempDir(), "other.db")
	db, err := sql.Open("sqlite", foreign)
	noError(t, err)
	_, err = db.Exec(`CREATE TABLE recipes (name)`)
	noError(t, err, db.Close(), readDamaged(t, sound))
	for name, data := range map[string][]byte{
		"a garbage header":    slices.Concat(sample.Prose(1, 100), sound[100:]),
		"a garbage schema":    slices.Concat(sound[:100], sample.Prose(1, pageSize-100), sound[pageSize:]),
		"a renamed column":    bytes.Replace(sound, []byte("    stake BLOB"), []byte("    stoke BLOB"), 1),
		"zeroes":              make([]byte, len(sound)),
		"cut at a page":       sound[:len(sound)-3*pageSize],
		"cut within a page":   sound[:len(sound)-1],
		"cut to one page":     sound[:pageSize],
		"cut within a header": sound[:1],
		"another database":    fileBytes(t, foreign),
	} {
		t.Run(name, func(t *testing.T) { wantDamaged(t, readDamaged(t, data)) })
	}
}

func TestNoDamagedPageYieldsWrongText(t *testing.T) {
	sample.SkipUnderRace(t)
	sound := sampleFile(t)
	for name, harm := range map[string]func(page []byte){
		"overwritten": func(page []byte) { copy(page, sample.Prose(1, pageSize)) },
		"one bit":     func(page []byte) { page[pageSize-700] ^= 4 },
	} {
		noticed := 0
		for at := pageSize; at < len(sound); at += pageSize {
			data := bytes.Clone(sound)
			harm(data[at : at+pageSize])
			// A page that holds nothing of the run does no harm to reading it.
			if err := readDamaged(t, data); err != nil {
				wantDamaged(t, err)
				noticed++
			}
		}
		if noticed < 10 {
			t.Errorf("%s: damage was noticed in %d pages, though the run has more", name, noticed)
		}
	}
}

func TestDamageToOneRunSparesTheOthers(t *testing.T) {
	for name, harm := range map[string]string{
		"a missing entry":    `DELETE FROM entries WHERE id = (1 << 32) + 3`,
		"a misplaced entry":  `UPDATE entries SET pack = (SELECT pack FROM entries WHERE id = (1 << 32) + 4) WHERE id = (1 << 32) + 2`,
		"a stake cut short":  `UPDATE entries SET stake = x'00' WHERE id = (1 << 32) + 3`,
		"a changed progress": `UPDATE records SET progress = CAST(replace(progress, ':2', ':1') AS BLOB) WHERE id = 1`,
	} {
		t.Run(name, func(t *testing.T) {
			s := openAt(t, freshPath(t), store.Options{})
			sample.Record(t, s, sample.RootOf("harmed"), 2, 500, journal.Ending{})
			sample.Record(t, s, sample.RootOf("spared"), 2, 500, journal.Ending{})
			_, err := s.writer.Exec(harm)
			noError(t, err)
			_, err = sample.ReadExchanges(t, s, "harmed", 500)
			wantDamaged(t, err)
			sample.WantExchanges(t, s, "spared", 500, 2)
		})
	}
}

func TestALogWithoutItsFileIsKept(t *testing.T) {
	s, path := openAt(t, freshPath(t), store.Options{}), filepath.Join(t.TempDir(), "store.db")
	log := fileBytes(t, s.path+logSuffix)
	noError(t, os.WriteFile(path+logSuffix, log, 0o600))
	_, err := Open(path, store.Options{})
	if wantDamaged(t, err); !bytes.Equal(fileBytes(t, path+logSuffix), log) {
		t.Error("the log has changed")
	}
}
