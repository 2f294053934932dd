package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store/internal/pack"
)

// Frames are read in batches, so that no snapshot stays open while the caller works.
const (
	batchFrames = 64
	batchBytes  = 4 << 20
)

// An entryReader reads entries within one transaction.
type entryReader struct {
	packs       *pack.Reader
	find, stake *sql.Stmt
}

func (s *Store) readEntries(ctx context.Context, packs *pack.Reader, look func(*sql.Tx, entryReader) error) error {
	return s.read(ctx, func(tx *sql.Tx) error {
		find, err := tx.Prepare(`SELECT pack FROM entries WHERE id = ?`)
		if err != nil {
			return err
		}
		stake, err := tx.Prepare(`SELECT stake FROM entries WHERE id = ?`)
		if err != nil {
			return err
		}
		return look(tx, entryReader{packs, find, stake})
	})
}

func (r entryReader) load(id int64) (data []byte, err error) {
	if err = r.find.QueryRow(id).Scan(&data); errors.Is(err, sql.ErrNoRows) {
		return nil, damage("an entry is missing")
	}
	return data, err
}

func (r entryReader) read(id int64, value any, exact ...*[]byte) error {
	texts, err := r.packs.Texts(r.load, id)
	if err != nil {
		return err
	}
	return unpackEntry(texts, value, exact...)
}

// Records implements [journal.Reader].
func (s *Store) Records(ctx context.Context, run string) (records []journal.Record, err error) {
	err = s.readEntries(ctx, &pack.Reader{}, func(tx *sql.Tx, entries entryReader) error {
		return eachRow(tx, func(rows *sql.Rows) error {
			var p progress
			record := journal.Record{Writer: journal.Writer{Run: run}}
			if err := rows.Scan(&record.Writer.Epoch, &record.Writer.Path, &p); err != nil {
				return err
			}
			record.Frames, record.Spent = p.Frames, p.spent()
			if err := entries.read(entryID(record.Writer.Epoch, startSlot, 0), &record.Start, (*[]byte)(&record.Start.Spec)); err != nil {
				return err
			}
			if p.Ended {
				if err := entries.read(entryID(record.Writer.Epoch, endingSlot, 0), &record.Ending); err != nil {
					return err
				}
			}
			records = append(records, record)
			return nil
		}, `SELECT records.id, path, progress FROM runs JOIN records ON run = runs.id WHERE name = ? ORDER BY records.id`, run)
	})
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, noSuchRun(run)
	}
	return records, nil
}

func noSuchRun(run string) error { return fmt.Errorf("%w: %.80q", journal.ErrNotFound, run) }

// Frames implements [journal.Reader]. Of a record that is still being written,
// it yields the frames that there were when it was first asked.
func (s *Store) Frames(ctx context.Context, w journal.Writer) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		var packs pack.Reader
		for seq, end := 0, -1; seq != end; {
			var batch []journal.Frame
			err := s.readEntries(ctx, &packs, func(tx *sql.Tx, entries entryReader) error {
				p, err := progressOf(tx, w)
				if end < 0 {
					end = p.Frames
				}
				for size := 0; err == nil && seq < end && len(batch) < batchFrames && size < batchBytes; seq++ {
					var frame journal.Frame
					if frame, err = entries.frame(w.Epoch, seq, p); err == nil {
						batch, size = append(batch, frame), size+bulk(frame)
					}
				}
				return err
			})
			for _, frame := range batch {
				if !yield(frame, nil) {
					return
				}
			}
			if err != nil {
				yield(journal.Frame{}, err)
				return
			}
		}
	}
}

func progressOf(tx *sql.Tx, w journal.Writer) (p progress, err error) {
	err = tx.QueryRow(`SELECT progress FROM records JOIN runs ON run = runs.id WHERE records.id = ? AND name = ? AND path = ?`, w.Epoch, w.Run, w.Path).Scan(&p)
	if errors.Is(err, sql.ErrNoRows) {
		err = noSuchRun(w.Run)
	}
	return p, err
}

func (r entryReader) frame(record int64, seq int, p progress) (frame journal.Frame, err error) {
	if err := r.read(entryID(record, intentSlot, seq), &frame.Intent, &frame.Intent.Request); err != nil {
		return frame, err
	}
	if p.isOpen(seq) {
		frame.Stake = p.Stake
		return frame, nil
	}
	var outcome storedOutcome
	if err := r.read(entryID(record, outcomeSlot, seq), &outcome, &outcome.Reply, (*[]byte)(&outcome.Echo)); err != nil {
		return frame, err
	}
	frame.Outcome = outcome.restore()
	var stake []byte
	if err := r.stake.QueryRow(entryID(record, outcomeSlot, seq)).Scan(&stake); err != nil {
		return frame, err
	}
	err = unseal(stake, &frame.Stake)
	return frame, err
}

func bulk(frame journal.Frame) int {
	if frame.Outcome == nil {
		return len(frame.Intent.Request)
	}
	return len(frame.Intent.Request) + len(frame.Outcome.Reply)
}

// LastHandoff returns the newest result of a task's runs that has a hand-off
// sheet, with its artifacts, or the journal's ErrNotFound.
func (s *Store) LastHandoff(ctx context.Context, tenant, task string) (run string, result abi.Result, err error) {
	var ending journal.Ending
	err = s.readEntries(ctx, &pack.Reader{}, func(tx *sql.Tx, entries entryReader) error {
		var record int64
		err := tx.QueryRow(`SELECT name, records.id FROM runs JOIN records ON run = runs.id
			WHERE tenant = ? AND task = ? AND path = ? AND handoff IS NOT NULL ORDER BY handoff DESC, records.id DESC LIMIT 1`,
			tenant, task, rootPath).Scan(&run, &record)
		if errors.Is(err, sql.ErrNoRows) {
			return fmt.Errorf("%w: none of the task %.80q left a hand-off sheet", journal.ErrNotFound, task)
		} else if err != nil {
			return err
		}
		return entries.read(entryID(record, endingSlot, 0), &ending)
	})
	if err != nil {
		return "", abi.Result{}, err
	}
	return run, ending.Result, nil
}
