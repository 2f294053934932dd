package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/airlock/airlock/runtime/store"
)

// AddEvents implements [store.EventLog]. It waits for the server's disk, as a crash
// would otherwise give new events the numbers of lost ones that readers have seen.
func (s *Store) AddEvents(ctx context.Context, events []store.Event) error {
	runs, data := make([][]byte, len(events)), make([][]byte, len(events))
	for i, event := range events {
		runs[i], data[i] = []byte(event.Run), event.Data
	}
	var numbers []int64
	err := s.write(context.WithoutCancel(ctx), func(ctx context.Context, t *tx) error {
		return t.row(ctx, `WITH batch AS (SELECT * FROM unnest($1::bytea[], $2::bytea[]) WITH ORDINALITY AS batch (run, data, place)),
			counted AS (INSERT INTO event_counts AS c SELECT run, count(*) FROM batch GROUP BY run ORDER BY run
				ON CONFLICT (run) DO UPDATE SET count = c.count + excluded.count RETURNING run, count),
			numbered AS (SELECT run, count + 1 - row_number() OVER (PARTITION BY run ORDER BY place DESC) AS number, data, place FROM batch JOIN counted USING (run)),
			added AS (INSERT INTO events SELECT run, number, data FROM numbered)
			SELECT ARRAY(SELECT number FROM numbered ORDER BY place)`, runs, data).Scan(&numbers)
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
	err = s.lookUp(ctx, func(ctx context.Context, t *tx) error {
		events = nil
		return t.each(ctx, func(rows pgx.Rows) error {
			event := store.Event{Run: run}
			err := rows.Scan(&event.Number, &event.Data)
			events = append(events, event)
			return err
		}, `SELECT number, data FROM events WHERE run = $1 AND number > $2 ORDER BY number LIMIT $3`, raw(run), after, max(limit, 0))
	})
	if err != nil {
		return nil, err
	}
	return events, nil
}
