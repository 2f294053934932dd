package postgres

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/jackc/pgx/v5"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/record"
)

// diagnose gives damage its name and a next step. Other errors pass unchanged.
func (s *Store) diagnose(err error) error {
	if record.IsDamage(err) {
		return fmt.Errorf("%w: %s: %s. Restore it from a backup", store.ErrDamaged, s.name, err.Error())
	}
	return err
}

// Entries are fetched in blocks, as the next that is needed is mostly a neighbour. A
// large one comes only when it is asked for.
const (
	blockEntries = 128
	largeEntry   = 32 << 10
	maxFetched   = 32 << 20
)

type storedEntry struct{ stake, pack []byte }

// fetchInto points a reader at a run's entries. known holds packs that are at hand.
func fetchInto(ctx context.Context, t *tx, run int64, reader *record.Reader, known map[int64][]byte) {
	fetched, blocks, size := map[int64]storedEntry{}, map[int64]bool{}, 0
	find := func(id int64) (storedEntry, error) {
		if entry, found := fetched[id]; found {
			return entry, nil
		}
		if size > maxFetched {
			fetched, blocks, size = map[int64]storedEntry{}, map[int64]bool{}, 0
		}
		first, last := id&^(blockEntries-1), id|(blockEntries-1)
		if blocks[first] {
			first, last = id, id
		}
		blocks[first] = true
		err := t.each(ctx, func(rows pgx.Rows) error {
			var id int64
			var entry storedEntry
			err := rows.Scan(&id, &entry.stake, &entry.pack)
			fetched[id], size = entry, size+len(entry.pack)
			return err
		}, `SELECT id, stake, pack FROM entries WHERE run = $1 AND id BETWEEN $2 AND $3 AND (id = $4 OR length(pack) < $5)`, run, first, last, id, largeEntry)
		entry, found := fetched[id]
		if err == nil && !found {
			err = record.ErrMissing
		}
		return entry, err
	}
	reader.Pack = func(id int64) ([]byte, error) {
		if data, found := known[id]; found {
			return data, nil
		}
		entry, err := find(id)
		return entry.pack, err
	}
	reader.Stake = func(id int64) ([]byte, error) {
		entry, err := find(id)
		return entry.stake, err
	}
}

// Records implements [journal.Reader].
func (s *Store) Records(ctx context.Context, run string) (records []journal.Record, err error) {
	type row struct {
		writer   journal.Writer
		number   int64
		progress record.Progress
	}
	err = s.read(ctx, func(ctx context.Context, t *tx) error {
		t.queue(byIndex)
		var id int64
		var found []row
		known := map[int64][]byte{}
		err := t.each(ctx, func(rows pgx.Rows) error {
			var start, ending []byte
			next := row{writer: journal.Writer{Run: run}}
			err := rows.Scan(&id, &next.writer.Epoch, (*raw)(&next.writer.Path), &next.number, &next.progress, &start, &ending)
			found, known[next.number<<32], known[next.number<<32+1] = append(found, next), start, ending
			return err
		}, `SELECT run, epoch, path, number, progress,
				(SELECT pack FROM entries WHERE run = records.run AND id = number::bigint << 32),
				(SELECT pack FROM entries WHERE run = records.run AND id = (number::bigint << 32) + 1)
			FROM records WHERE run = `+runNamed+` ORDER BY number`, raw(run))
		var reader record.Reader
		fetchInto(ctx, t, id, &reader, known)
		records = make([]journal.Record, len(found))
		for i := 0; i < len(found) && err == nil; i++ {
			records[i], err = reader.Record(found[i].writer, found[i].number, found[i].progress)
		}
		return err
	})
	if err != nil {
		return nil, s.diagnose(err)
	}
	if len(records) == 0 {
		return nil, record.NoRun(run)
	}
	return records, nil
}

// Frames implements [journal.Reader]. Of a record that is still being written,
// it yields the frames that there were when it was first asked.
func (s *Store) Frames(ctx context.Context, w journal.Writer) iter.Seq2[journal.Frame, error] {
	return record.Frames(func(reader *record.Reader, read record.Batch) error {
		return s.diagnose(s.read(ctx, func(ctx context.Context, t *tx) error {
			t.queue(byIndex)
			var run, number int64
			var p record.Progress
			err := t.row(ctx, `SELECT run, number, progress FROM (SELECT * FROM records WHERE epoch = $2 OFFSET 0) AS found WHERE run = `+runNamed+` AND path = $3`,
				raw(w.Run), w.Epoch, raw(w.Path)).Scan(&run, &number, &p)
			if errors.Is(err, pgx.ErrNoRows) {
				return record.NoRun(w.Run)
			} else if err != nil {
				return err
			}
			fetchInto(ctx, t, run, reader, nil)
			return read(number, p)
		}))
	})
}

// LastHandoff implements [store.Store].
func (s *Store) LastHandoff(ctx context.Context, tenant, task string) (run string, result abi.Result, err error) {
	var ending *journal.Ending
	err = s.read(ctx, func(ctx context.Context, t *tx) error {
		t.queue(byIndex)
		var id, number int64
		err := t.row(ctx, `SELECT name, id, number FROM runs,
			LATERAL (SELECT epoch, number, handoff FROM records WHERE run = id AND path = $3 AND handoff IS NOT NULL OFFSET 0) AS roots
			WHERE tenant = $1 AND task = $2 ORDER BY handoff DESC, epoch DESC LIMIT 1`,
			raw(tenant), raw(task), raw(lineage.Root)).Scan((*raw)(&run), &id, &number)
		if errors.Is(err, pgx.ErrNoRows) {
			return record.NoHandoff(task)
		} else if err != nil {
			return err
		}
		var reader record.Reader
		fetchInto(ctx, t, id, &reader, nil)
		ending, err = reader.Ending(number)
		return err
	})
	if err != nil {
		return "", abi.Result{}, s.diagnose(err)
	}
	return run, ending.Result, nil
}
