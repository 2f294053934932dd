package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/runtime/store/internal/memrow"
)

// Memory returns the store's side of shared memory, for [memory.New].
func (s *Store) Memory() memory.Store { return memoryStore{s} }

type memoryStore struct{ store *Store }

const (
	selectEntries = `SELECT id, state, body FROM memory_entries WHERE `
	// inPlaces takes the ids of places as its first argument.
	inPlaces = `place IN (SELECT value FROM json_each(?1))`
)

func (m memoryStore) Update(ctx context.Context, tenant string, change func(memory.Tx) error) error {
	tx := &memoryTx{tenant: tenant, quota: int64(m.store.options.MemoryQuota)}
	err := m.store.write(ctx, func(inner *sql.Tx) error {
		tx.Tx = inner
		return change(tx)
	})
	if err != nil || !tx.promised {
		return err
	}
	return m.store.flush()
}

// readIn runs look with the ids of those places that have been written to, if any has.
func (m memoryStore) readIn(ctx context.Context, places []memory.Place, look func(tx *sql.Tx, ids []int64) error) error {
	return m.store.read(ctx, func(tx *sql.Tx) error {
		var ids []int64
		for _, place := range places {
			if id, err := findPlace(tx, place); err != nil {
				return err
			} else if id != 0 {
				ids = append(ids, id)
			}
		}
		if len(ids) == 0 {
			return nil
		}
		return look(tx, ids)
	})
}

func findPlace(tx *sql.Tx, p memory.Place) (id int64, err error) {
	err = tx.QueryRow(`SELECT id FROM memory_places WHERE tenant = ? AND task = ? AND run = ? AND layer = ? AND scope = ? AND owner = ?`,
		p.Tenant, p.Task, p.Run, p.Layer, p.Scope, p.Owner).Scan(&id)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, nil
	}
	return id, err
}

func (m memoryStore) Places(ctx context.Context, f memory.Filter) (places []memory.Place, err error) {
	err = m.store.read(ctx, func(tx *sql.Tx) error {
		return eachRow(tx, func(rows *sql.Rows) error {
			p := memory.Place{Tenant: f.Tenant}
			err := rows.Scan(&p.Task, &p.Run, &p.Layer, &p.Scope, &p.Owner)
			places = append(places, p)
			return err
		}, `SELECT task, run, layer, scope, owner FROM memory_places WHERE tenant = ?1
			AND (?2 IN ('', task) OR task = '' AND run = '') AND (?3 IN ('', run) OR run = '' AND task IN ('', ?2)) ORDER BY id`, f.Tenant, f.Task, f.Run)
	})
	return places, err
}

func (m memoryStore) Entries(ctx context.Context, places []memory.Place, key string) (entries []memory.Entry, err error) {
	err = m.readIn(ctx, places, func(tx *sql.Tx, ids []int64) error {
		entries, err = queryEntries(tx, inPlaces+` AND ?2 IN ('', key) ORDER BY id`, jsonList(ids), key)
		return err
	})
	return entries, err
}

func (m memoryStore) Load(ctx context.Context, ids []int64) (entries []memory.Entry, err error) {
	err = m.store.read(ctx, func(tx *sql.Tx) error {
		entries, err = queryEntries(tx, `id IN (SELECT value FROM json_each(?))`, jsonList(ids))
		return err
	})
	return entries, err
}

// Archive looks before it writes, since there is seldom anything to do.
func (m memoryStore) Archive(ctx context.Context, places []memory.Place, now, cold time.Time) error {
	const due = `SELECT id FROM memory_entries INDEXED BY memory_by_use WHERE state = 'indexed' AND ` + inPlaces + ` AND used < ?2
		UNION ALL SELECT id FROM memory_entries INDEXED BY memory_by_expiry WHERE state = 'indexed' AND ` + inPlaces + ` AND expires <= ?3`
	var args []any
	var isDue bool
	err := m.readIn(ctx, places, func(tx *sql.Tx, ids []int64) error {
		args = []any{jsonList(ids), cold.UnixMilli(), now.UnixMilli()}
		return tx.QueryRow(`SELECT EXISTS (`+due+`)`, args...).Scan(&isDue)
	})
	if err != nil || !isDue {
		return err
	}
	return m.store.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.Exec(`UPDATE memory_entries SET state = 'archived' WHERE id IN (`+due+`)`, args...)
		return err
	})
}

func (m memoryStore) Pending(ctx context.Context, f memory.Filter) ([]memory.Proposal, error) {
	return filtered[memory.Proposal](ctx, m.store, `memory_proposals WHERE pending AND`, f)
}

func (m memoryStore) Log(ctx context.Context, f memory.Filter) ([]memory.Access, error) {
	return filtered[memory.Access](ctx, m.store, `memory_log WHERE`, f)
}

func filtered[T any](ctx context.Context, s *Store, from string, f memory.Filter) (values []T, err error) {
	query, args := `SELECT body FROM `+from+` tenant = ?`, []any{f.Tenant}
	if f.Task != "" {
		query, args = query+` AND task = ?`, append(args, f.Task)
	}
	if f.Run != "" {
		query, args = query+` AND run = ?`, append(args, f.Run)
	}
	err = s.read(ctx, func(tx *sql.Tx) error {
		values, err = queryBodies[T](tx, query+` ORDER BY id`, args...)
		return err
	})
	return values, err
}

func queryMemory[T any](tx *sql.Tx, scan func(memrow.Scanner) (T, error), query string, args ...any) (values []T, err error) {
	err = eachRow(tx, func(rows *sql.Rows) error {
		value, err := scan(rows)
		values = append(values, value)
		return err
	}, query, args...)
	return values, err
}

func queryBodies[T any](tx *sql.Tx, query string, args ...any) ([]T, error) {
	return queryMemory(tx, memrow.ScanBody[T], query, args...)
}

func queryEntries(tx *sql.Tx, where string, args ...any) ([]memory.Entry, error) {
	return queryMemory(tx, memrow.ScanEntry, selectEntries+where, args...)
}

func jsonList(ids []int64) string {
	list, _ := json.Marshal(append([]int64{}, ids...)) // Numbers always encode.
	return string(list)
}
