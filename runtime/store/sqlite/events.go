package sqlite

import (
	"context"
	"database/sql"
	"time"

	"github.com/airlock/airlock/runtime/store"
)

// AddEvents implements [store.EventLog].
func (s *Store) AddEvents(ctx context.Context, events []store.Event) error {
	numbers := make([]int64, len(events))
	err := s.write(ctx, func(tx *sql.Tx) error {
		add, now := tx.Stmt(s.statements.addEvent), time.Now().UnixMilli()
		for i, event := range events {
			if err := add.QueryRow(event.Run, now, event.Data).Scan(&numbers[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i, number := range numbers {
		events[i].Number = number
	}
	return nil
}

// Events implements [store.EventLog].
func (s *Store) Events(ctx context.Context, run string, after int64, limit int) (events []store.Event, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		return eachRow(tx, func(rows *sql.Rows) error {
			event := store.Event{Run: run}
			err := rows.Scan(&event.Number, &event.Data)
			events = append(events, event)
			return err
		}, `SELECT number, data FROM events WHERE run = ? AND number > ? ORDER BY number LIMIT ?`, run, after, max(limit, 0))
	})
	if err != nil {
		return nil, err
	}
	return events, nil
}
