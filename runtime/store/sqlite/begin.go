package sqlite

import (
	"context"
	"database/sql"
	"errors"

	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store/internal/pack"
	"github.com/airlock/airlock/runtime/store/internal/record"
)

// recordEntries joins records to their entries. CROSS makes SQLite start from the records.
const recordEntries = `records CROSS JOIN entries ON entries.id BETWEEN records.id << 32 AND (records.id << 32) + 0xffffffff`

// An openRun is a run that has records open in this store. Text is shared within
// a run and no further, so none crosses tenants, and a run can be deleted alone.
type openRun struct {
	id     int64
	index  *pack.Index
	epochs map[string]int64
}

// Begin implements [journal.Journal]. It refuses, with [journal.ErrRunning], the root of
// a run that another open store is running.
func (s *Store) Begin(ctx context.Context, start journal.Start, module []byte) (journal.Writer, error) {
	w := journal.Writer{Run: start.Run, Path: start.Path}
	code, err := s.packModule(ctx, start.Module, module)
	if err != nil {
		return journal.Writer{}, err
	}
	run, err := s.reopen(ctx, start.Run)
	if err != nil {
		return journal.Writer{}, err
	}
	var entry *pack.Pack
	err = s.write(ctx, func(tx *sql.Tx) error {
		id, tenant, err := s.claimRun(tx, start)
		if err != nil {
			return err
		}
		if run.id != id {
			run = &openRun{id: id, index: &pack.Index{}, epochs: map[string]int64{}}
		}
		if err := tx.Stmt(s.statements.addRecord).QueryRow(id, start.Path, start.Module).Scan(&w.Epoch); err != nil {
			return err
		}
		step := record.Start(start)
		if entry, err = step.Pack(run.index, w.Epoch); err != nil {
			return err
		}
		if _, err := keepModule(tx, tenant, start.Module, module, code); err != nil {
			return err
		}
		return s.advance(tx, target{id: w.Epoch, run: id, tenant: tenant}, step, entry)
	})
	if err != nil {
		return journal.Writer{}, err
	}
	s.opened(w, run).Add(entry)
	return w, nil
}

// claimRun finds or adds a run's row. A root makes this store the run's owner.
func (s *Store) claimRun(tx *sql.Tx, start journal.Start) (id int64, tenant string, err error) {
	var owner sql.NullString
	var attempts int
	began := start.Time.UnixMilli()
	err = tx.Stmt(s.statements.findRun).QueryRow(start.Run).Scan(&id, &tenant, &owner, &attempts)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		err = tx.QueryRow(`INSERT INTO runs (name, tenant, task, agent, goal, began, touched, attempts, owner) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`,
			start.Run, start.Tenant, start.Task, start.Agent, start.Goal, began, began, start.Attempt+1, s.ownerName()).Scan(&id)
		return id, start.Tenant, err
	case err != nil:
		return 0, "", err
	}
	elsewhere := start.Path == lineage.Root && owner.Valid && owner.String != s.ownerName() && s.alive(owner.String)
	if err := (record.Standing{Tenant: tenant, Attempts: attempts, Elsewhere: elsewhere}).Admit(start); err != nil || start.Path != lineage.Root {
		return id, tenant, err
	}
	_, err = tx.Exec(`UPDATE runs SET owner = ?, status = '', reason = '', touched = max(touched, ?), attempts = max(attempts, ?) WHERE id = ?`,
		s.ownerName(), began, start.Attempt+1, id)
	return id, tenant, err
}

// reopen returns what is known of a run's text. For a run that is resumed it
// reads the earlier records, since the new ones will repeat them.
func (s *Store) reopen(ctx context.Context, name string) (*openRun, error) {
	s.mu.Lock()
	run := s.writing[name]
	s.mu.Unlock()
	if run != nil {
		return run, nil
	}
	run = &openRun{index: &pack.Index{}, epochs: map[string]int64{}}
	return run, s.read(context.WithoutCancel(ctx), func(tx *sql.Tx) error {
		return eachRow(tx, func(rows *sql.Rows) error {
			var id int64
			var data []byte
			if err := rows.Scan(&run.id, &id, &data); err != nil {
				return err
			}
			return run.index.Restore(id, data)
		}, `SELECT run, entries.id, pack FROM `+recordEntries+` WHERE run = (SELECT id FROM runs WHERE name = ?)`, name)
	})
}

// opened notes a new writer, and returns its index.
func (s *Store) opened(w journal.Writer, run *openRun) *pack.Index {
	s.mu.Lock()
	defer s.mu.Unlock()
	if other := s.writing[w.Run]; other != nil && other.id == run.id {
		run = other
	}
	s.writing[w.Run], run.epochs[w.Path] = run, max(run.epochs[w.Path], w.Epoch)
	return run.index
}

// closed frees a run's index with its last writer.
func (s *Store) closed(w journal.Writer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if run := s.writing[w.Run]; run != nil && run.epochs[w.Path] == w.Epoch {
		if delete(run.epochs, w.Path); len(run.epochs) == 0 {
			delete(s.writing, w.Run)
		}
	}
}

// indexOf returns an empty index for a writer that did not begin here.
func (s *Store) indexOf(w journal.Writer) *pack.Index {
	s.mu.Lock()
	defer s.mu.Unlock()
	if run := s.writing[w.Run]; run != nil && run.epochs[w.Path] == w.Epoch {
		return run.index
	}
	return &pack.Index{}
}
