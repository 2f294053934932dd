package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/record"
	"github.com/airlock/airlock/runtime/store/internal/shelf"
)

const itemNamed = `WHERE kind = $1 AND tenant = $2 AND key = $3`

func itemArgs(name store.ItemName, more ...any) []any {
	return append([]any{raw(name.Kind), raw(name.Tenant), raw(name.Key)}, more...)
}

// Item implements [store.Shelf].
func (s *Store) Item(ctx context.Context, name store.ItemName) (store.Item, error) {
	items, err := s.items(ctx, selection{itemNamed, itemArgs(name)})
	if err != nil {
		return store.Item{}, err
	}
	if len(items) == 0 {
		return store.Item{}, shelf.Missing(name)
	}
	return items[0], nil
}

// Items implements [store.Shelf].
func (s *Store) Items(ctx context.Context, filter store.ItemFilter) ([]store.Item, error) {
	var q selection
	q.add(`WHERE kind = ? AND key >= ? AND key < ?`, raw(filter.Kind), raw(filter.Prefix), raw(filter.Prefix+"\xff"))
	if filter.Tenant != nil {
		q.add(`AND tenant = ?`, raw(*filter.Tenant))
	}
	if q.add(`ORDER BY tenant, key`); filter.Limit > 0 {
		q.add(`LIMIT ?`, filter.Limit)
	}
	return s.items(ctx, q)
}

func (s *Store) items(ctx context.Context, q selection) (items []store.Item, err error) {
	err = s.lookUp(ctx, func(ctx context.Context, t *tx) error {
		items = nil
		return t.each(ctx, func(rows pgx.Rows) error {
			var item store.Item
			err := rows.Scan((*raw)(&item.Tenant), (*raw)(&item.Kind), (*raw)(&item.Key), &item.Value, &item.Version, (*raw)(&item.Run), (*raw)(&item.Module))
			items = append(items, item)
			return err
		}, `SELECT tenant, kind, key, value, version, run, module FROM items `+q.clause, q.args...)
	})
	if err != nil {
		return nil, err
	}
	return items, nil
}

// Put implements [store.Shelf].
func (s *Store) Put(ctx context.Context, item store.Item, code []byte) (version int64, err error) {
	if err := shelf.Check(item); err != nil {
		return 0, err
	}
	var packed func() []byte
	if code != nil {
		packed = packModule(code, item.Module == "")
	}
	query := `INSERT INTO items VALUES ($1, $2, $3, $4::bigint + 1, $5, $6, now(), $7) ON CONFLICT DO NOTHING RETURNING module`
	if item.Version != 0 {
		query = `UPDATE items SET version = version + 1, run = $5, module = $6, written = now(), value = $7 ` + itemNamed + ` AND version = $4
			RETURNING (SELECT module FROM items ` + itemNamed + `)`
	}
	err = s.write(context.WithoutCancel(ctx), func(ctx context.Context, t *tx) error {
		var before raw
		err := t.row(ctx, query, itemArgs(item.ItemName, item.Version, raw(item.Run), raw(item.Module), item.Value)...).Scan(&before)
		if errors.Is(err, pgx.ErrNoRows) {
			return shelf.Stale(item.ItemName)
		} else if err != nil {
			return err
		}
		if string(before) != item.Module {
			t.queue(`SELECT release_module($1, $2)`, before, raw(item.Tenant))
		}
		if first, err := keepModule(ctx, t, raw(item.Tenant), item.Module, packed); err != nil || !first {
			return err
		}
		var held int64
		if err := t.row(ctx, `SELECT coalesce(sum(journal), 0)::bigint FROM holdings WHERE tenant = $1 AND run = 0`, raw(item.Tenant)).Scan(&held); err != nil {
			return err
		}
		return record.CheckModule(s.options, item.Tenant, abi.Size(held))
	})
	if err != nil {
		return 0, err
	}
	return item.Version + 1, nil
}

// Delete implements [store.Shelf].
func (s *Store) Delete(ctx context.Context, names ...store.ItemName) error {
	// In one order, two deletions cannot wait for each other.
	names = slices.SortedFunc(slices.Values(names), func(a, b store.ItemName) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Tenant, b.Tenant), cmp.Compare(a.Key, b.Key))
	})
	return s.write(context.WithoutCancel(ctx), func(_ context.Context, t *tx) error {
		for _, name := range names {
			t.queue(`WITH gone AS (DELETE FROM items `+itemNamed+` RETURNING module) SELECT release_module(module, $2) FROM gone`, itemArgs(name)...)
		}
		return nil
	})
}
