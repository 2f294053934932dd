package postgres

import (
	"context"
	"fmt"
	"strings"
)

// raw is a string that is stored as bytea. pgx would send a plain one in
// bytea's text form, where a backslash has a meaning.
type raw string

// BytesValue implements pgtype.BytesValuer.
func (r raw) BytesValue() ([]byte, error) { return []byte(r), nil }

// ScanBytes implements pgtype.BytesScanner.
func (r *raw) ScanBytes(value []byte) error {
	*r = raw(value)
	return nil
}

// A selection is the end of a query that is put together from a filter.
type selection struct {
	clause string
	args   []any
}

// add appends a piece of SQL, in which each ? stands for the next of values.
func (q *selection) add(piece string, values ...any) {
	for _, value := range values {
		q.args = append(q.args, value)
		piece = strings.Replace(piece, "?", fmt.Sprint("$", len(q.args)), 1)
	}
	q.clause += " " + piece
}

// byIndex keeps the server from holding on to a plan that suited a table while it was nearly empty.
const byIndex = `SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)`

// lookUp is peek for one query that has an index.
func (s *Store) lookUp(ctx context.Context, look body) error {
	return s.peek(ctx, func(ctx context.Context, t *tx) error {
		t.queue(byIndex)
		return look(ctx, t)
	})
}
