package sqlite

import (
	"context"
	"database/sql"
	"errors"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/pack"
	"github.com/airlock/airlock/runtime/store/internal/record"
)

var _ store.Store = (*Store)(nil)

// Intend implements [journal.Journal].
func (s *Store) Intend(ctx context.Context, w journal.Writer, seq int, intent journal.Intent) error {
	return s.add(ctx, w, record.Intent(seq, intent), nil)
}

// Stake implements [journal.Journal].
func (s *Store) Stake(ctx context.Context, w journal.Writer, seq int, most abi.Usage) error {
	if err := s.add(ctx, w, record.Stake(seq, most), nil); err != nil {
		return err
	}
	return s.flush()
}

// Conclude implements [journal.Journal].
func (s *Store) Conclude(ctx context.Context, w journal.Writer, seq int, outcome journal.Outcome) error {
	return s.add(ctx, w, record.Outcome(seq, outcome), nil)
}

// End implements [journal.Journal]. A root's ending outlasts a power cut.
func (s *Store) End(ctx context.Context, w journal.Writer, ending journal.Ending) error {
	defer s.closed(w)
	if w.Path != lineage.Root {
		return s.add(ctx, w, record.Ending(ending), nil)
	}
	if err := s.add(ctx, w, record.Ending(ending), func(tx *sql.Tx) error { return endRun(tx, w, ending) }); err != nil {
		record.Disown(s.done, func() error { return s.disown(ctx, w) })
		return err
	}
	return s.flush()
}

func endRun(tx *sql.Tx, w journal.Writer, ending journal.Ending) error {
	ended := ending.Time.UnixMilli()
	_, err := tx.Exec(`UPDATE runs SET owner = NULL, status = ?, reason = ?, touched = max(touched, ?) WHERE name = ?`,
		ending.Result.Status, record.ReasonOf(ending), ended, w.Run)
	if err == nil && ending.Result.Handoff != nil {
		_, err = tx.Exec(`UPDATE records SET handoff = ? WHERE id = ?`, ended, w.Epoch)
	}
	return err
}

// disown marks a run as interrupted, if w is still its root's writer.
func (s *Store) disown(ctx context.Context, w journal.Writer) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.Exec(`UPDATE runs SET owner = NULL, status = ? WHERE name = ? AND owner IS NOT NULL
			AND ? = (SELECT max(id) FROM records WHERE run = runs.id AND path = ?)`, store.Interrupted, w.Run, w.Epoch, w.Path)
		return err
	})
}

// A target is a record that may be added to.
type target struct {
	id, run  int64
	tenant   string
	progress record.Progress
}

// add takes a step. then, if set, runs last in its transaction.
func (s *Store) add(ctx context.Context, w journal.Writer, step record.Step, then func(*sql.Tx) error) error {
	index := s.indexOf(w)
	entry, err := step.Pack(index, w.Epoch)
	if err != nil {
		return err
	}
	err = s.write(ctx, func(tx *sql.Tx) error {
		var to target
		switch err := tx.Stmt(s.statements.lastRecord).QueryRow(w.Run, w.Path).Scan(&to.id, &to.run, &to.tenant, &to.progress); {
		case errors.Is(err, sql.ErrNoRows):
			return journal.ErrNotFound
		case err != nil:
			return err
		case to.id != w.Epoch:
			return journal.ErrSuperseded
		}
		if err := s.advance(tx, to, step, entry); err != nil || then == nil {
			return err
		}
		return then(tx)
	})
	if err == nil && entry != nil {
		index.Add(entry)
	}
	return err
}

// advance stores a step with its entry, and charges the run and its tenant for it.
func (s *Store) advance(tx *sql.Tx, to target, step record.Step, entry *pack.Pack) error {
	change, err := step.After(to.progress, entry)
	if err != nil {
		return err
	}
	added := change.Added
	if _, err = tx.Stmt(s.statements.advance).Exec(change.Progress, added.Journal, added.Artifacts, to.id); err == nil && change.Tokens != 0 {
		_, err = tx.Stmt(s.statements.spend).Exec(to.tenant, change.Hour, change.Tokens)
	}
	if err != nil || entry == nil {
		return err
	}
	if _, err := tx.Stmt(s.statements.addEntry).Exec(entry.ID, change.Stake, entry.Data); err != nil {
		return err
	}
	var all, own record.Held
	if err := tx.Stmt(s.statements.charge).QueryRow(to.tenant, added.Journal, added.Artifacts).Scan(&all.Journal, &all.Artifacts); err != nil {
		return err
	}
	if err := tx.Stmt(s.statements.chargeRun).QueryRow(added.Journal, added.Artifacts, to.run).Scan(&own.Journal, &own.Artifacts); err != nil {
		return err
	}
	return step.Check(s.options, to.tenant, all, own)
}
