package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/record"
	"github.com/airlock/airlock/runtime/store/internal/shelf"
)

const itemNamed = `kind = ? AND tenant = ? AND key = ?`

// Item implements [store.Shelf].
func (s *Store) Item(ctx context.Context, name store.ItemName) (store.Item, error) {
	item := store.Item{ItemName: name}
	switch err := s.statements.item.QueryRowContext(ctx, name.Kind, name.Tenant, name.Key).Scan(&item.Value, &item.Version, &item.Run, &item.Module); {
	case errors.Is(err, sql.ErrNoRows):
		return store.Item{}, shelf.Missing(name)
	case err != nil:
		return store.Item{}, cmp.Or(ctx.Err(), s.explain(err))
	}
	return item, nil
}

// Items implements [store.Shelf].
func (s *Store) Items(ctx context.Context, filter store.ItemFilter) ([]store.Item, error) {
	where, args := `kind = ? AND key >= ? AND key < ?`, []any{filter.Kind, filter.Prefix, filter.Prefix + "\xff"}
	if filter.Tenant != nil {
		where, args = where+` AND tenant = ?`, append(args, *filter.Tenant)
	}
	if where += ` ORDER BY tenant, key`; filter.Limit > 0 {
		where, args = where+` LIMIT ?`, append(args, filter.Limit)
	}
	return s.items(ctx, where, args...)
}

func (s *Store) items(ctx context.Context, where string, args ...any) (items []store.Item, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		return eachRow(tx, func(rows *sql.Rows) error {
			var item store.Item
			err := rows.Scan(&item.Tenant, &item.Kind, &item.Key, &item.Value, &item.Version, &item.Run, &item.Module)
			items = append(items, item)
			return err
		}, `SELECT tenant, kind, key, value, version, run, module FROM items WHERE `+where, args...)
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
	packed, err := s.packModule(ctx, item.Module, code)
	if err != nil {
		return 0, err
	}
	err = s.write(ctx, func(tx *sql.Tx) error {
		stored, module, err := s.takeItem(tx, item.ItemName)
		if err != nil {
			return err
		}
		if stored != item.Version {
			return shelf.Stale(item.ItemName)
		}
		_, err = tx.Stmt(s.statements.addItem).Exec(item.Kind, item.Tenant, item.Key, stored+1, item.Run, item.Module, time.Now().UnixMilli(), item.Value)
		if err != nil {
			return err
		}
		if err := releaseModule(tx, item.Tenant, module); err != nil {
			return err
		}
		return s.keepItemModule(tx, item, code, packed)
	})
	if err == nil {
		err = s.flush()
	}
	if err != nil {
		return 0, err
	}
	return item.Version + 1, nil
}

func (s *Store) keepItemModule(tx *sql.Tx, item store.Item, code, packed []byte) error {
	used, err := keepModule(tx, item.Tenant, item.Module, code, packed)
	switch {
	case err != nil || used == 0:
		return err
	case code == nil:
		return shelf.NoModule(item.Module)
	}
	return record.CheckModule(s.options, item.Tenant, used)
}

// takeItem deletes an item. The version is 0 if there is none.
func (s *Store) takeItem(tx *sql.Tx, name store.ItemName) (version int64, module string, err error) {
	err = tx.Stmt(s.statements.takeItem).QueryRow(name.Kind, name.Tenant, name.Key).Scan(&version, &module)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return version, module, err
}

// Delete implements [store.Shelf].
func (s *Store) Delete(ctx context.Context, names ...store.ItemName) error {
	err := s.write(ctx, func(tx *sql.Tx) error {
		for _, name := range names {
			_, module, err := s.takeItem(tx, name)
			if err == nil {
				err = releaseModule(tx, name.Tenant, module)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.flush()
}
