package postgres

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// A receipt shows whether a write was committed: each write puts a new serial number
// in a row that is its alone for the time. A transaction's id would not do, since a
// server that has crashed can give it to another transaction.
type receipt struct {
	book, serial int64
	issued       time.Time
}

// receiptLife is for how long a row is kept after its last write.
const receiptLife = 24 * time.Hour

// next leaves a number free, with which the write can be made void.
func (r *receipt) next() int64 {
	r.serial += 2
	r.issued = time.Now().Round(0) // the wall clock goes on while a machine sleeps
	return r.serial
}

// receipts holds those that no write is using.
type receipts struct {
	mu   sync.Mutex
	free []*receipt
}

func (r *receipts) take() *receipt {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.free) == 0 {
		return &receipt{book: rand.Int64()}
	}
	last := r.free[len(r.free)-1]
	r.free = r.free[:len(r.free)-1]
	return last
}

func (r *receipts) put(free *receipt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.free = append(r.free, free)
}

// isAnswer reports whether the server has said that a transaction failed.
func isAnswer(err error) bool {
	fault, ok := errors.AsType[*pgconn.PgError](err)
	return ok && fault.SeverityUnlocalized == "ERROR"
}

// wasCommitted waits for the receipt's last write to end. If that is still on its
// way to the server, it can no longer begin.
func (s *Store) wasCommitted(ctx context.Context, r *receipt) (committed bool, err error) {
	err = s.persist(ctx, func() error {
		return s.try(ctx, s.pool, func(ctx context.Context, t *tx) error {
			t.queue(`SELECT set_config('lock_timeout', '5s', true)`)
			return t.row(ctx, `INSERT INTO receipts AS r (book, serial) VALUES ($1, $2::bigint + 1)
				ON CONFLICT (book) DO UPDATE SET serial = CASE r.serial WHEN $2 THEN $2 ELSE $2 + 1 END, written = now()
				RETURNING serial = $2`, r.book, r.serial).Scan(&committed)
		})
	})
	if err == nil && !committed && time.Since(r.issued) > receiptLife/2 {
		err = errors.New("this process was paused for too long to find out")
	}
	return committed, err
}

// dropOldReceipts only saves room, so its fault does not matter.
func (s *Store) dropOldReceipts(ctx context.Context) {
	_, _ = s.pool.Exec(ctx, `DELETE FROM receipts WHERE book IN
		(SELECT book FROM receipts WHERE written < now() - $1::interval FOR UPDATE SKIP LOCKED)`, receiptLife)
}
