package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// shrinkPages is how much of the file one transaction gives back, so that other writers get their turn.
const shrinkPages = 2048

// Prune deletes the runs that filter picks, other than those that are running,
// and the modules that no run uses any more. It gives their space back to the
// disk. It returns the runs that it deleted, even with an error.
func (s *Store) Prune(ctx context.Context, filter Filter) ([]Summary, error) {
	picked, err := s.Runs(ctx, filter)
	if err != nil {
		return nil, err
	}
	pruned := []Summary{}
	for _, run := range picked {
		if err := ctx.Err(); err != nil {
			return pruned, err
		}
		deleted, err := s.pruneRun(ctx, run.ID, filter)
		if err != nil {
			return pruned, err
		}
		pruned = append(pruned, deleted...)
	}
	if err := s.write(ctx, dropUnusedModules); err != nil {
		return pruned, err
	}
	return pruned, s.shrink(ctx)
}

// pruneRun looks at the run again, as it may have been resumed since it was picked.
func (s *Store) pruneRun(ctx context.Context, name string, filter Filter) (deleted []Summary, err error) {
	clause, args := filter.where()
	err = s.write(ctx, func(tx *sql.Tx) error {
		found, err := s.summarise(tx, "name = ? AND "+clause, append([]any{name}, args...)...)
		if err != nil || len(found) == 0 || found[0].Status == Running {
			return err
		}
		deleted = found
		return deleteRun(tx, name)
	})
	return deleted, err
}

func deleteRun(tx *sql.Tx, name string) error {
	const run = `(SELECT id FROM runs WHERE name = ?1)`
	for _, query := range []string{
		`UPDATE tenants SET journal = tenants.journal - freed.journal, artifacts = tenants.artifacts - freed.artifacts
			FROM (SELECT sum(journal) AS journal, sum(artifacts) AS artifacts FROM records WHERE run = ` + run + `) AS freed
			WHERE name = (SELECT tenant FROM runs WHERE name = ?1)`,
		`DELETE FROM entries WHERE id IN (SELECT entries.id FROM ` + recordEntries + ` WHERE run = ` + run + `)`,
		`DELETE FROM records WHERE run = ` + run,
		`DELETE FROM runs WHERE name = ?1`,
	} {
		if _, err := tx.Exec(query, name); err != nil {
			return err
		}
	}
	return nil
}

func dropUnusedModules(tx *sql.Tx) error {
	const unused = `(digest, tenant) NOT IN (SELECT module, tenant FROM records JOIN runs ON run = runs.id)`
	_, err := tx.Exec(`
		UPDATE tenants SET journal = journal - freed.bytes
			FROM (SELECT tenant, sum(bytes) AS bytes FROM module_uses WHERE ` + unused + ` GROUP BY tenant) AS freed WHERE name = freed.tenant;
		DELETE FROM module_uses WHERE ` + unused + `;
		DELETE FROM modules WHERE digest NOT IN (SELECT digest FROM module_uses);
		DELETE FROM tenants WHERE name NOT IN (SELECT tenant FROM runs)`)
	return err
}

// shrink cuts the free pages off the file.
func (s *Store) shrink(ctx context.Context) error {
	for free := shrinkPages; free >= shrinkPages; {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := s.write(ctx, func(tx *sql.Tx) error {
			free = 0
			// The pragma frees one page for each row that is read.
			return eachRow(tx, func(*sql.Rows) error { free++; return nil }, fmt.Sprintf(`PRAGMA incremental_vacuum(%d)`, shrinkPages))
		})
		if err != nil {
			return err
		}
	}
	return s.emptyLog()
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
