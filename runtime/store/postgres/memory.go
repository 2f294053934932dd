package postgres

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/runtime/store/internal/memrow"
)

// Memory returns the store's side of shared memory, for [memory.New].
func (s *Store) Memory() memory.Store { return &memoryStore{store: s} }

type memoryStore struct {
	store *Store
	// triedPgvector says that a search has tried to create the extension.
	triedPgvector atomic.Bool
}

const (
	selectMemory = `SELECT id, state, body FROM memory_entries WHERE `

	// byIndexOnly holds for a transaction. Statistics are of all places together, so they
	// would have the server read all of a table, or of a term, where an index can stop early.
	// With sorts off, an ORDER BY names the index.
	byIndexOnly = `SELECT set_config('plan_cache_mode', 'force_generic_plan', true), set_config('max_parallel_workers_per_gather', '0', true),
		set_config(choice, 'off', true) FROM unnest('{enable_seqscan, enable_bitmapscan, enable_sort, jit}'::text[]) choice`

	// memoryLocks is the first key of each tenant's advisory lock. It spells "AirM".
	memoryLocks = 0x4169724d
	// maxLabel keeps three labels within what an index can hold.
	maxLabel = 200
)

// label returns a name as memory's tables have it. Names that differ have different labels.
func label(name string) []byte {
	if len(name) < maxLabel {
		return []byte(name)
	}
	sum := sha256.Sum256([]byte(name))
	return append([]byte(name[:maxLabel]), sum[:]...)
}

func labels(names []string) [][]byte {
	all := make([][]byte, len(names))
	for i, name := range names {
		all[i] = label(name)
	}
	return all
}

func placeID(p memory.Place) [16]byte {
	hash := sha256.New()
	for _, part := range []string{p.Tenant, p.Task, p.Run, string(p.Layer), string(p.Scope), p.Owner} {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return [16]byte(hash.Sum(nil))
}

func placeIDs(places []memory.Place) [][16]byte {
	ids := make([][16]byte, len(places))
	for i, place := range places {
		ids[i] = placeID(place)
	}
	return ids
}

// lockMemory comes before any change to a tenant's memory.
func lockMemory(t *tx, tenant string) {
	t.queue(`SELECT pg_advisory_xact_lock($1, $2)`, memoryLocks, int32(crc32.ChecksumIEEE([]byte(tenant))))
}

// unindexing makes a statement that updates or deletes entries take them out of the index too.
func unindexing(change string) string {
	return `WITH gone AS (` + change + ` RETURNING id, place, terms),
		vectors AS (DELETE FROM memory_vectors WHERE entry = ANY (ARRAY (SELECT id FROM gone)))
		DELETE FROM memory_terms WHERE ctid = ANY (ARRAY (SELECT
			(SELECT ctid FROM memory_terms t WHERE t.place = gone.place AND t.term = word AND t.entry = gone.id) FROM gone, unnest(terms) word))`
}

func (m *memoryStore) Update(ctx context.Context, tenant string, change func(memory.Tx) error) error {
	return m.store.write(ctx, func(ctx context.Context, t *tx) error {
		t.queue(byIndexOnly)
		lockMemory(t, tenant)
		return change(&memoryTx{tx: t, ctx: ctx, tenant: label(tenant), quota: int64(m.store.options.MemoryQuota)})
	})
}

// look makes one round trip.
func (m *memoryStore) look(ctx context.Context, query body) error {
	return m.store.peek(ctx, func(ctx context.Context, t *tx) error {
		t.queue(byIndexOnly)
		return query(ctx, t)
	})
}

func findInMemory[T any](ctx context.Context, m *memoryStore, scan func(memrow.Scanner) (T, error), sql string, args ...any) (values []T, err error) {
	err = m.look(ctx, func(ctx context.Context, t *tx) error {
		values, err = queryMemory(ctx, t, scan, sql, args...)
		return err
	})
	return values, err
}

func queryMemory[T any](ctx context.Context, t *tx, scan func(memrow.Scanner) (T, error), sql string, args ...any) (values []T, err error) {
	err = t.each(ctx, func(rows pgx.Rows) error {
		value, err := scan(rows)
		values = append(values, value)
		return err
	}, sql, args...)
	return values, err
}

func (m *memoryStore) Places(ctx context.Context, f memory.Filter) ([]memory.Place, error) {
	return findInMemory(ctx, m, memrow.ScanBody[memory.Place], `SELECT body FROM memory_places WHERE tenant = $1
		AND ($2::bytea IN ('', task) OR task = '' AND run = '') AND ($3::bytea IN ('', run) OR run = '' AND task IN ('', $2)) ORDER BY number`,
		label(f.Tenant), label(f.Task), label(f.Run))
}

func (m *memoryStore) Entries(ctx context.Context, places []memory.Place, key string) ([]memory.Entry, error) {
	where, args := `place = ANY ($1)`, []any{placeIDs(places)}
	if key != "" {
		where, args = where+` AND key = $2`, append(args, label(key))
	}
	return findInMemory(ctx, m, memrow.ScanEntry, selectMemory+where+inOrderOfID, args...)
}

// inOrderOfID sorts what was found. By id itself, the server might walk all tenants' rows in that order.
const inOrderOfID = ` ORDER BY id + 0`

func (m *memoryStore) Load(ctx context.Context, ids []int64) ([]memory.Entry, error) {
	return findInMemory(ctx, m, memrow.ScanEntry, selectMemory+`id = ANY ($1)`, ids)
}

// Archive looks before it writes, since there is seldom anything to do.
func (m *memoryStore) Archive(ctx context.Context, places []memory.Place, now, cold time.Time) error {
	const due = `SELECT id FROM unnest($1::uuid[]) p, LATERAL (
		(SELECT id FROM memory_entries WHERE state = 'indexed' AND place = p AND used < $2 ORDER BY used LIMIT $4) UNION ALL
		(SELECT id FROM memory_entries WHERE state = 'indexed' AND place = p AND expires <= $3 ORDER BY expires LIMIT $4)) due`
	ids, isDue := placeIDs(places), false
	err := m.look(ctx, func(ctx context.Context, t *tx) error {
		return t.row(ctx, `SELECT EXISTS (`+due+`)`, ids, cold.UnixMilli(), now.UnixMilli(), 1).Scan(&isDue)
	})
	if err != nil || !isDue {
		return err
	}
	return m.store.write(ctx, func(_ context.Context, t *tx) error {
		t.queue(byIndexOnly)
		lockMemory(t, places[0].Tenant)
		t.queue(unindexing(`UPDATE memory_entries SET state = 'archived' WHERE id = ANY (ARRAY (`+due+`))`), ids, cold.UnixMilli(), now.UnixMilli(), nil)
		return nil
	})
}

func (m *memoryStore) Pending(ctx context.Context, f memory.Filter) ([]memory.Proposal, error) {
	return filteredMemory[memory.Proposal](ctx, m, `memory_proposals WHERE pending AND`, f)
}

func (m *memoryStore) Log(ctx context.Context, f memory.Filter) ([]memory.Access, error) {
	return filteredMemory[memory.Access](ctx, m, `memory_log WHERE`, f)
}

func filteredMemory[T any](ctx context.Context, m *memoryStore, from string, f memory.Filter) ([]T, error) {
	sql, args := `SELECT body FROM `+from+` tenant = $1`, []any{label(f.Tenant)}
	if f.Task != "" {
		sql, args = sql+` AND task = $2`, append(args, label(f.Task))
	}
	if f.Run != "" {
		sql, args = fmt.Sprintf(`%s AND run = $%d`, sql, len(args)+1), append(args, label(f.Run))
	}
	return findInMemory(ctx, m, memrow.ScanBody[T], sql+inOrderOfID, args...)
}
