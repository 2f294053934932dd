package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"iter"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store/internal/pack"
	"github.com/airlock/airlock/runtime/store/internal/record"
)

// readEntries points entries at one snapshot, for look.
func (s *Store) readEntries(ctx context.Context, entries *record.Reader, look func(*sql.Tx) error) error {
	return s.read(ctx, func(tx *sql.Tx) (err error) {
		if entries.Pack, err = loaderOf(tx, "pack"); err != nil {
			return err
		}
		if entries.Stake, err = loaderOf(tx, "stake"); err != nil {
			return err
		}
		return look(tx)
	})
}

func loaderOf(tx *sql.Tx, column string) (pack.Loader, error) {
	find, err := tx.Prepare(`SELECT ` + column + ` FROM entries WHERE id = ?`)
	return func(id int64) (data []byte, err error) {
		if err = find.QueryRow(id).Scan(&data); errors.Is(err, sql.ErrNoRows) {
			return nil, record.ErrMissing
		}
		return data, err
	}, err
}

// Records implements [journal.Reader].
func (s *Store) Records(ctx context.Context, run string) (records []journal.Record, err error) {
	var entries record.Reader
	err = s.readEntries(ctx, &entries, func(tx *sql.Tx) error {
		return eachRow(tx, func(rows *sql.Rows) error {
			var p record.Progress
			w := journal.Writer{Run: run}
			if err := rows.Scan(&w.Epoch, &w.Path, &p); err != nil {
				return err
			}
			read, err := entries.Record(w, w.Epoch, p)
			records = append(records, read)
			return err
		}, `SELECT records.id, path, progress FROM runs JOIN records ON run = runs.id WHERE name = ? ORDER BY records.id`, run)
	})
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, record.NoRun(run)
	}
	return records, nil
}

// Frames implements [journal.Reader]. Of a record that is still being written,
// it yields the frames that there were when it was first asked.
func (s *Store) Frames(ctx context.Context, w journal.Writer) iter.Seq2[journal.Frame, error] {
	return record.Frames(func(entries *record.Reader, read record.Batch) error {
		return s.readEntries(ctx, entries, func(tx *sql.Tx) error {
			var p record.Progress
			err := tx.QueryRow(`SELECT progress FROM records JOIN runs ON run = runs.id WHERE records.id = ? AND name = ? AND path = ?`, w.Epoch, w.Run, w.Path).Scan(&p)
			if errors.Is(err, sql.ErrNoRows) {
				return record.NoRun(w.Run)
			} else if err != nil {
				return err
			}
			return read(w.Epoch, p)
		})
	})
}

// LastHandoff implements [store.Store].
func (s *Store) LastHandoff(ctx context.Context, tenant, task string) (run string, result abi.Result, err error) {
	var entries record.Reader
	var ending *journal.Ending
	err = s.readEntries(ctx, &entries, func(tx *sql.Tx) error {
		var id int64
		err := tx.QueryRow(`SELECT name, records.id FROM runs JOIN records ON run = runs.id
			WHERE tenant = ? AND task = ? AND path = ? AND handoff IS NOT NULL ORDER BY handoff DESC, records.id DESC LIMIT 1`,
			tenant, task, lineage.Root).Scan(&run, &id)
		if errors.Is(err, sql.ErrNoRows) {
			return record.NoHandoff(task)
		} else if err != nil {
			return err
		}
		ending, err = entries.Ending(id)
		return err
	})
	if err != nil {
		return "", abi.Result{}, err
	}
	return run, ending.Result, nil
}
