package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/shelf"
)

// sweepStep is how many rows or pages one transaction frees, so that other writers get their turn.
const sweepStep = 1024

// Prune deletes the runs that filter picks, other than those that are running,
// and the modules that no run uses any more. It gives their space back to the
// disk. It returns the runs that it deleted, even with an error; the next call
// frees whatever is left of them.
func (s *Store) Prune(ctx context.Context, filter store.Filter) ([]store.Summary, error) {
	picked, err := s.Runs(ctx, filter)
	if err != nil {
		return nil, err
	}
	// On a full disk this may fail, and there may still be room within the log.
	_ = s.emptyLog()
	pruned := []store.Summary{}
	for _, run := range picked {
		deleted, err := s.pruneRun(ctx, run.ID, filter)
		if err != nil {
			return pruned, err
		}
		pruned = append(pruned, deleted...)
	}
	return pruned, s.sweep(ctx)
}

// pruneRun takes a run out of sight and off its tenant's quota, and leaves its
// records to sweep. It looks again, as the run may have been resumed since it was picked.
func (s *Store) pruneRun(ctx context.Context, name string, filter store.Filter) (deleted []store.Summary, err error) {
	filter.ID = name
	clause, args := whereOf(filter)
	err = s.inSteps(ctx, func(tx *sql.Tx, _ int64) (int64, error) {
		deleted = nil
		found, err := s.summarise(tx, clause, args...)
		if err != nil || len(found) == 0 || found[0].Status == store.Running {
			return 0, err
		}
		deleted = found
		_, err = tx.Exec(`UPDATE tenants SET journal = tenants.journal - runs.journal, artifacts = tenants.artifacts - runs.artifacts
			FROM runs WHERE runs.name = ?1 AND tenants.name = runs.tenant;
			DELETE FROM events WHERE run = ?1;
			DELETE FROM items WHERE run = ?1 AND run != '';
			DELETE FROM runs WHERE name = ?1`, name)
		if err != nil {
			return 0, err
		}
		return 0, pruneTask(tx, found[0], filter.Before)
	})
	return deleted, err
}

// pruneTask deletes the working memory and the log of a task that has lost its
// last run. Pruning by age spares a task whose entries were used since, as by the operator.
func pruneTask(tx *sql.Tx, last store.Summary, before time.Time) error {
	const places = `memory_places WHERE tenant = ?1 AND task = ?2 AND layer != 'long'`
	var alive bool
	err := tx.QueryRow(`SELECT ?2 = '' OR EXISTS (SELECT 1 FROM runs WHERE tenant = ?1 AND task = ?2)
		OR ?3 AND EXISTS (SELECT 1 FROM memory_entries WHERE place IN (SELECT id FROM `+places+`) AND used >= ?4)`,
		last.Tenant, last.Task, !before.IsZero(), before.UnixMilli()).Scan(&alive)
	if err == nil && !alive {
		_, err = tx.Exec(`DELETE FROM `+places+`; DELETE FROM memory_log WHERE tenant = ?1 AND task = ?2`, last.Tenant, last.Task)
	}
	return err
}

// A step frees at most so many rows or pages, and returns their number.
type step func(tx *sql.Tx, most int64) (int64, error)

// inSteps repeats a step until it falls short. Even a deletion needs room in
// the log, so on a full disk it empties that, and takes smaller steps if that is not enough.
func (s *Store) inSteps(ctx context.Context, next step) error {
	for most, emptied := int64(sweepStep), false; ctx.Err() == nil; {
		var freed int64
		err := s.write(ctx, func(tx *sql.Tx) (err error) {
			freed, err = next(tx, most)
			return err
		})
		full := errors.Is(err, ErrDiskFull)
		switch {
		case !full && (err != nil || freed < most):
			return err
		case full && emptied:
			most /= 4
		}
		if emptied = full; full && (most == 0 || s.emptyLog() != nil) {
			return err
		}
	}
	return ctx.Err()
}

func deleting(query string, run int64) step {
	return func(tx *sql.Tx, most int64) (int64, error) {
		result, err := tx.Exec(query, run, most)
		if err != nil {
			return 0, err
		}
		return result.RowsAffected()
	}
}

// sweep deletes all that belongs to no run, and cuts the free pages off the file.
func (s *Store) sweep(ctx context.Context) error {
	var steps []step
	err := s.read(ctx, func(tx *sql.Tx) error {
		return eachRow(tx, func(rows *sql.Rows) error {
			var run int64
			err := rows.Scan(&run)
			steps = append(steps,
				deleting(`DELETE FROM entries WHERE id IN (SELECT entries.id FROM `+recordEntries+` WHERE run = ? LIMIT ?)`, run),
				deleting(`DELETE FROM records WHERE id IN (SELECT id FROM records WHERE run = ? LIMIT ?)`, run))
			return err
		}, `SELECT DISTINCT run FROM records WHERE run NOT IN (SELECT id FROM runs)`)
	})
	if err != nil {
		return err
	}
	for _, next := range append(steps, dropStrays, dropUnusedModules, dropFreePages) {
		if err := s.inSteps(ctx, next); err != nil {
			return err
		}
	}
	return s.emptyLog()
}

// dropStrays deletes the items and events of runs that never began.
func dropStrays(tx *sql.Tx, _ int64) (int64, error) {
	const stray = `written < ?1 AND run NOT IN (SELECT name FROM runs)`
	_, err := tx.Exec(`DELETE FROM items WHERE run != '' AND `+stray+`;
		DELETE FROM events WHERE run IN (SELECT run FROM events WHERE number = 1 AND `+stray+`)`, time.Now().Add(-shelf.Grace).UnixMilli())
	return 0, err
}

func dropUnusedModules(tx *sql.Tx, _ int64) (int64, error) {
	if err := dropModules(tx, "true", "true"); err != nil {
		return 0, err
	}
	_, err := tx.Exec(`DELETE FROM tenants WHERE journal = 0 AND artifacts = 0`)
	return 0, err
}

func dropFreePages(tx *sql.Tx, most int64) (freed int64, err error) {
	// The pragma frees one page for each row that is read.
	err = eachRow(tx, func(*sql.Rows) error { freed++; return nil }, fmt.Sprintf(`PRAGMA incremental_vacuum(%d)`, most))
	return freed, err
}

// emptyLog moves the log into the file. Writers wait while this waits for
// readers, so it soon gives up, and leaves the rest to a later checkpoint.
func (s *Store) emptyLog() error {
	db, err := s.connect(1, "deferred", 500*time.Millisecond, "checkpoint_fullfsync(1)")
	if err != nil {
		return s.explain(err)
	}
	_, err = db.Exec(`PRAGMA wal_checkpoint(TRUNCATE)`)
	return s.explain(errors.Join(err, db.Close()))
}
