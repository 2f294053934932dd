package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/record"
	"github.com/airlock/airlock/runtime/store/internal/shelf"
)

// errSpared undoes the pruning of a run that has changed since it was picked.
var errSpared = errors.New("the run is not to be pruned")

// Prune implements [store.Store]. Each run goes in one transaction, with its
// open accounts in the ledger and its memory. The server reuses the space once it has vacuumed.
func (s *Store) Prune(ctx context.Context, filter store.Filter) ([]store.Summary, error) {
	picked, err := s.Runs(ctx, filter)
	if err != nil {
		return nil, err
	}
	pruned := []store.Summary{}
	for _, run := range picked {
		if run.Status == store.Running {
			continue
		}
		filter.ID, filter.Below = run.ID, ""
		switch run, err := s.pruneRun(ctx, filter); {
		case err == nil:
			pruned = append(pruned, run)
		case !errors.Is(err, errSpared):
			return pruned, s.diagnose(err)
		}
	}
	return pruned, s.sweep(ctx)
}

// pruneRun looks at the run again, as it may have been resumed since it was picked.
func (s *Store) pruneRun(ctx context.Context, filter store.Filter) (run store.Summary, err error) {
	name := raw(filter.ID)
	err = s.write(ctx, func(ctx context.Context, t *tx) error {
		t.queue(lockRun, name)
		found, err := summarise(ctx, t, runsOf(filter))
		if err != nil {
			return err
		}
		if len(found) == 0 || found[0].Status == store.Running {
			return errSpared
		}
		run = found[0]
		// This waits for the run's writers, so that what follows sees all that they added.
		t.queue(`DELETE FROM records WHERE run = `+runNamed, name)
		t.queue(`DELETE FROM entries WHERE run = `+runNamed, name)
		t.queue(`WITH freed AS (DELETE FROM holdings WHERE tenant = $2 AND run = `+runNamed+` RETURNING journal, artifacts)
			SELECT add_holding($2, 0, -coalesce(sum(journal), 0)::bigint, -coalesce(sum(artifacts), 0)::bigint) FROM freed`, name, raw(run.Tenant))
		t.queue(`DELETE FROM event_counts WHERE run = $1`, name)
		t.queue(`DELETE FROM events WHERE run = $1`, name)
		t.queue(`DELETE FROM items WHERE run = $1 AND run <> ''`, name)
		t.queue(`DELETE FROM runs WHERE name = $1`, name)
		// With the lock, one of two that prune a task's last runs sees that none is left.
		lockMemory(t, run.Tenant)
		var last bool
		if err := t.row(ctx, `SELECT NOT EXISTS (SELECT FROM runs WHERE tenant = $1 AND task = $2)`, raw(run.Tenant), raw(run.Task)).Scan(&last); err != nil {
			return err
		}
		// Only an id that is text can have claims or accounts.
		if err := pruneMemory(ctx, t, run, last, filter.Before); err != nil || !shelf.IsText(run.ID) {
			return err
		}
		return s.forgetRun(ctx, run.ID)
	})
	return run, err
}

// sweep deletes what belongs to no run, and merges the rows of past hours' spending.
func (s *Store) sweep(ctx context.Context) error {
	var unused [][2]raw
	var unbegun []string
	err := s.write(ctx, func(ctx context.Context, t *tx) error {
		unused = nil
		t.queue(`DELETE FROM items WHERE run <> '' AND written < now() - $1::interval AND NOT EXISTS (SELECT FROM runs WHERE name = run)`, shelf.Grace)
		t.queue(`WITH stray AS (DELETE FROM event_counts WHERE began < now() - $1::interval AND NOT EXISTS (SELECT FROM runs WHERE name = run) RETURNING run)
			DELETE FROM events WHERE run IN (SELECT run FROM stray)`, shelf.Grace)
		t.queue(`WITH parts AS (DELETE FROM spending WHERE (tenant, hour) IN
				(SELECT tenant, hour FROM spending WHERE hour < $1 GROUP BY 1, 2 HAVING count(*) > 1) RETURNING tenant, hour, tokens)
			INSERT INTO spending (tenant, hour, tokens) SELECT tenant, hour, sum(tokens) FROM parts GROUP BY 1, 2`, record.HourOf(time.Now())-1)
		t.queue(`SELECT ARRAY(SELECT run FROM claims GROUP BY run
			HAVING max(taken) < now() - $1::interval AND NOT EXISTS (SELECT FROM runs WHERE name = convert_to(run, 'UTF8')))`, shelf.Grace).QueryRow(scanIfAny(&unbegun))
		return t.each(ctx, func(rows pgx.Rows) error {
			var use [2]raw
			err := rows.Scan(&use[0], &use[1])
			unused = append(unused, use)
			return err
		}, `SELECT digest, tenant FROM module_uses AS uses
			WHERE NOT EXISTS (SELECT FROM items WHERE module = digest AND module <> '' AND tenant = uses.tenant)
			AND NOT EXISTS (SELECT FROM records WHERE module = digest AND tenant = uses.tenant)`)
	})
	for i := 0; i < len(unbegun) && err == nil; i++ {
		err = s.forgetRun(ctx, unbegun[i])
	}
	for i := 0; i < len(unused) && err == nil; i++ {
		err = s.write(ctx, func(_ context.Context, t *tx) error {
			t.queue(`SELECT release_module($1, $2)`, unused[i][0], unused[i][1])
			return nil
		})
	}
	return err
}
