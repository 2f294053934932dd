package postgres

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// A body is the work of a transaction. It may run several times, so it sets its results
// afresh each time. Calls of the store with its context join the transaction.
type body func(ctx context.Context, t *tx) error

type txKey struct{ *Store }

// joined returns the transaction that ctx carries, or nil.
func (s *Store) joined(ctx context.Context) *tx {
	if t, ok := ctx.Value(txKey{s}).(*tx); ok && t.conn != nil {
		return t
	}
	return nil
}

// read runs look on one snapshot. It neither waits for writers nor holds them up.
func (s *Store) read(ctx context.Context, look body) error {
	if s.joined(ctx) != nil {
		return s.peek(ctx, look)
	}
	return s.peek(ctx, func(ctx context.Context, t *tx) error {
		t.queue(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`)
		// A paused reader's snapshot would keep the server from clearing away the ledger's old rows.
		t.queue(`SET LOCAL idle_in_transaction_session_timeout = '1min'`)
		if err := look(ctx, t); err != nil {
			return err
		}
		t.queue(`COMMIT`)
		return nil
	})
}

// peek is read without the snapshot, which saves a round trip where there is one query.
func (s *Store) peek(ctx context.Context, look body) error {
	lookAndFlush := func(ctx context.Context, t *tx) error {
		if err := look(ctx, t); err != nil {
			return err
		}
		return t.flush(ctx)
	}
	if t := s.joined(ctx); t != nil {
		return lookAndFlush(ctx, t)
	}
	return s.persist(ctx, func() error { return s.try(ctx, s.pool, lookAndFlush) })
}

// write commits change once or not at all, at the level READ COMMITTED, if the context's
// claim is still the newest. A write that fails inside another fails that one too.
// The server ends a write that sends it nothing for five seconds, so do slow work before.
func (s *Store) write(ctx context.Context, change body) error {
	if t := s.joined(ctx); t != nil && t.writes {
		err := change(ctx, t)
		if err == nil {
			err = t.flushCallbacks(ctx)
		}
		t.refusal = cmp.Or(t.refusal, err)
		return err
	}
	receipt := s.receipts.take()
	defer s.receipts.put(receipt)
	return s.persist(ctx, func() error { return s.tryWrite(ctx, receipt, change) })
}

func (s *Store) tryWrite(ctx context.Context, receipt *receipt, change body) error {
	var sent *tx
	err := s.try(ctx, s.pool, func(ctx context.Context, t *tx) error {
		held := s.claimOf(ctx)
		t.writes = true
		t.queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
		t.queue(`SELECT begin_write($1, $2, $3, $4, $5, $6)`, format, receipt.book, receipt.next(), held.run, held.name, held.number)
		if err := cmp.Or(change(ctx, t), t.refusal); err != nil {
			// A body that has not asked the server yet does not know that it is superseded.
			if held.number != 0 && t.conn.PgConn().TxStatus() == 'I' {
				_ = t.flush(ctx)
			}
			return err
		}
		if err := cmp.Or(t.flushCallbacks(ctx), context.Cause(ctx)); err != nil {
			return err
		}
		// From here the caller must learn the outcome, even if it has lost interest.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience/2)
		defer cancel()
		sent = t
		t.queue(`COMMIT`)
		return t.flush(ctx)
	})
	if sent == nil {
		return err
	}
	if err != nil && sent.fault != nil && !isAnswer(sent.fault) {
		committed, unknown := s.wasCommitted(context.WithoutCancel(ctx), receipt)
		if unknown != nil {
			return fmt.Errorf("a write may or may not have been kept: %w", unknown)
		} else if committed {
			err = nil
		}
	}
	if err == nil {
		for _, fn := range sent.committed {
			fn()
		}
	}
	return err
}

// try runs work once on one of a pool's connections, and leaves no transaction open.
func (s *Store) try(ctx context.Context, pool *pgxpool.Pool, work body) error {
	conn, err := pool.Acquire(ctx)
	if code := codeOf(err); err != nil && (code == "" || passes(code)) {
		return passing{err}
	} else if err != nil {
		return s.unusable(err)
	}
	defer conn.Release() // which closes one that is still in a transaction
	t := &tx{conn: conn.Conn()}
	err = work(context.WithValue(ctx, txKey{s}, t), t)
	lost := t.conn.IsClosed()
	t.conn = nil
	if code := codeOf(t.fault); code == codeReadOnly {
		pool.Reset() // the primary is elsewhere now
	} else if !lost && conn.Conn().PgConn().TxStatus() != 'I' {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_, _ = conn.Exec(ctx, `ROLLBACK`)
	}
	if codeOf(t.fault) == codeLockTimeout {
		evictStalled(ctx, conn.Conn())
	}
	switch {
	case t.fault == nil:
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case lost || passes(codeOf(t.fault)):
		return passing{t.fault}
	}
	return s.explain(t.fault)
}
