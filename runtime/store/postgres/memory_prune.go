package postgres

import (
	"context"
	"time"

	"github.com/airlock/airlock/runtime/store"
)

// pruneMemory deletes what ends with a run: its short-term entries, its log and its
// decided proposals. If the run was the last of its task, the task's working entries
// and log go too, unless the pruning is by age and one of them has been used since.
func pruneMemory(ctx context.Context, t *tx, run store.Summary, lastOfTask bool, before time.Time) error {
	tenant, task, id := label(run.Tenant), label(run.Task), label(run.ID)
	lockMemory(t, run.Tenant)
	deletePlaces(t, `memory_places WHERE tenant = $1 AND task = $2 AND run = $3`, tenant, task, id)
	t.queue(`DELETE FROM memory_log WHERE tenant = $1 AND run = $2`, tenant, id)
	t.queue(`DELETE FROM memory_proposals WHERE tenant = $1 AND run = $2 AND NOT pending`, tenant, id)
	t.queue(`DELETE FROM memory_shares WHERE tenant = $1 AND run = $2`, tenant, id)
	if !lastOfTask || run.Task == "" {
		return nil
	}
	const places = `memory_places WHERE tenant = $1 AND task = $2 AND layer <> 'long'`
	if !before.IsZero() {
		var alive bool
		err := t.row(ctx, `SELECT EXISTS (SELECT FROM memory_entries WHERE place = ANY (ARRAY (SELECT id FROM `+places+`)) AND used >= $3)`,
			tenant, task, before.UnixMilli()).Scan(&alive)
		if err != nil || alive {
			return err
		}
	}
	deletePlaces(t, places, tenant, task)
	t.queue(`DELETE FROM memory_log WHERE tenant = $1 AND task = $2`, tenant, task)
	return nil
}

func deletePlaces(t *tx, places string, args ...any) {
	const inThem = ` WHERE place = ANY (ARRAY (SELECT id FROM gone))`
	t.queue(`WITH gone AS (DELETE FROM `+places+` RETURNING id),
		terms AS (DELETE FROM memory_terms`+inThem+`), vectors AS (DELETE FROM memory_vectors`+inThem+`)
		DELETE FROM memory_entries`+inThem, args...)
}
