package postgres

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/record"
)

// runsOf selects the runs that a filter picks, newest first.
func runsOf(f store.Filter) (q selection) {
	q.add(`WHERE true`)
	if f.ID != "" {
		q.add(`AND name = ?`, raw(f.ID))
	}
	if f.Prefix != "" {
		q.add(`AND name >= ? AND name < ?`, raw(f.Prefix), raw(f.Prefix+"\xff"))
	}
	if f.Tenant != nil {
		q.add(`AND tenant = ?`, raw(*f.Tenant))
	}
	if f.Task != nil {
		q.add(`AND task = ?`, raw(*f.Task))
	}
	if f.Below != "" {
		q.add(`AND id < (SELECT id FROM runs WHERE name = ?)`, raw(f.Below))
	}
	if !f.Before.IsZero() {
		q.add(`AND touched < ?`, f.Before.UnixMilli())
	}
	if q.add(`ORDER BY id DESC`); f.Limit > 0 {
		q.add(`LIMIT ?`, f.Limit)
	}
	return q
}

// Runs implements [store.Store].
func (s *Store) Runs(ctx context.Context, filter store.Filter) (runs []store.Summary, err error) {
	err = s.lookUp(ctx, func(ctx context.Context, t *tx) error {
		runs, err = summarise(ctx, t, runsOf(filter))
		return err
	})
	if err != nil {
		return nil, s.diagnose(err)
	}
	return runs, nil
}

// Run implements [store.Store].
func (s *Store) Run(ctx context.Context, id string) (store.Summary, error) {
	runs, err := s.Runs(ctx, store.Filter{ID: id, Limit: 1})
	if err != nil {
		return store.Summary{}, err
	}
	if len(runs) == 0 || runs[0].ID != id {
		return store.Summary{}, record.NoRun(id)
	}
	return runs[0], nil
}

func summarise(ctx context.Context, t *tx, q selection) ([]store.Summary, error) {
	runs := []store.Summary{}
	err := t.each(ctx, func(rows pgx.Rows) error {
		var run store.Summary
		var began int64
		var running, ended bool
		var bills [][]byte
		err := rows.Scan((*raw)(&run.ID), (*raw)(&run.Agent), (*raw)(&run.Goal), (*raw)(&run.Tenant), (*raw)(&run.Task),
			&began, &run.Attempts, (*raw)(&run.Status), (*raw)(&run.Reason), &running, &ended, &bills, &run.Bytes)
		if run.Time = time.UnixMilli(began).UTC(); running {
			run.Status = store.Running
		} else if !ended {
			run.Status = store.Interrupted
		}
		for _, bill := range bills {
			var p record.Progress
			err = cmp.Or(err, p.Scan(bill))
			run.Usage = run.Usage.Plus(p.Spent())
		}
		runs = append(runs, run)
		return err
	}, `SELECT name, agent, goal, tenant, task, began, attempts, status, reason, is_running(runs), status IS NOT NULL,
			ARRAY(SELECT progress FROM records WHERE run = runs.id ORDER BY number),
			(SELECT coalesce(sum(journal), 0)::bigint FROM holdings WHERE tenant = runs.tenant AND run = runs.id)
		FROM runs`+q.clause, q.args...)
	return runs, err
}

// Spent implements [store.Store].
func (s *Store) Spent(ctx context.Context, tenant string, since time.Time) (tokens int64, err error) {
	err = s.lookUp(ctx, func(ctx context.Context, t *tx) error {
		return t.row(ctx, `SELECT coalesce(sum(tokens), 0)::bigint FROM spending WHERE tenant = $1 AND hour >= $2`, raw(tenant), record.HourOf(since)).Scan(&tokens)
	})
	return tokens, err
}
