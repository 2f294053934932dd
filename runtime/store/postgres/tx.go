package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
)

// A tx sends statements in as few round trips as it can. It is for one goroutine at a time.
type tx struct {
	conn   *pgx.Conn
	writes bool
	queued pgx.Batch
	// fault is the first error of the server or the connection, and refusal that
	// of a nested write. After either, nothing is committed.
	fault, refusal error
	committed      []func()
}

// queue sends a statement with the next round trip, which may be the commit's.
// To read its result, set a callback on what is returned, and flush.
func (t *tx) queue(sql string, args ...any) *pgx.QueuedQuery { return t.queued.Queue(sql, args...) }

// flush sends what is queued, and returns the first error of a statement or a callback.
func (t *tx) flush(ctx context.Context) error {
	batch := t.queued
	t.queued = pgx.Batch{}
	if t.fault == nil && batch.Len() > 0 {
		t.fault = context.Cause(ctx)
	}
	if t.fault != nil || batch.Len() == 0 {
		return t.fault
	}
	return t.note(t.conn.SendBatch(ctx, &batch).Close())
}

// note keeps an error that leaves no transaction to go on with, as opposed to a callback's own.
func (t *tx) note(err error) error {
	if err != nil && (codeOf(err) != "" || t.conn.IsClosed() || t.writes && t.conn.PgConn().TxStatus() != 'T') {
		t.fault = err
	}
	return err
}

// flushCallbacks leaves queued only statements whose results nobody reads.
func (t *tx) flushCallbacks(ctx context.Context) error {
	if slices.ContainsFunc(t.queued.QueuedQueries, func(q *pgx.QueuedQuery) bool { return q.Fn != nil }) {
		return t.flush(ctx)
	}
	return t.fault
}

// row runs a query when its result is scanned. Scan returns [pgx.ErrNoRows] if there is none.
func (t *tx) row(ctx context.Context, sql string, args ...any) pgx.Row {
	return scanner(func(into ...any) error {
		found := false
		err := t.each(ctx, func(rows pgx.Rows) error { found = true; return rows.Scan(into...) }, sql, args...)
		if err == nil && !found {
			return pgx.ErrNoRows
		}
		return err
	})
}

type scanner func(into ...any) error

func (scan scanner) Scan(into ...any) error { return scan(into...) }

// each calls visit, which must not use the transaction, for each row of a query.
func (t *tx) each(ctx context.Context, visit func(pgx.Rows) error, sql string, args ...any) error {
	var stopped error // kept from pgx, which would forget the batch's prepared statements
	t.queue(sql, args...).Query(func(rows pgx.Rows) error {
		for stopped == nil && rows.Next() {
			stopped = visit(rows)
		}
		rows.Close()
		return rows.Err()
	})
	if err := t.flush(ctx); err != nil {
		return err
	}
	return stopped
}

// afterCommit calls fn once the outermost write is known to be committed.
func (t *tx) afterCommit(fn func()) { t.committed = append(t.committed, fn) }
