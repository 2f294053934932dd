package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"sync"
	"sync/atomic"
)

// maxGroup bounds how long a change waits for those behind it.
const maxGroup = 32

// A queue gives writers their turns. Those that come at once share a commit,
// which costs as much as the rest of a change.
type queue struct {
	waiting atomic.Int64
	turn    sync.Mutex
	open    *group
}

// A group is the changes of one transaction.
type group struct {
	tx      *sql.Tx
	changes int
	err     error
	done    chan struct{}
}

// write makes change, whole or not at all, while it excludes every other writer.
// When it returns, the change outlasts the process; after flush, a power cut
// too. A cancel does not stop it. change must not call write.
func (s *Store) write(ctx context.Context, change func(*sql.Tx) error) error {
	g, err := s.takeTurn(context.WithoutCancel(ctx), change)
	if err == nil {
		<-g.done
		err = g.err
	}
	return s.explain(err)
}

func (s *Store) takeTurn(ctx context.Context, change func(*sql.Tx) error) (*group, error) {
	q := &s.queue
	q.waiting.Add(1)
	q.turn.Lock()
	defer q.turn.Unlock()
	q.waiting.Add(-1)
	if q.open == nil {
		tx, err := s.writer.BeginTx(ctx, nil)
		if err != nil {
			return nil, err
		}
		q.open = &group{tx: tx, done: make(chan struct{})}
	}
	g := q.open
	defer func() {
		if g.changes++; g.err != nil || g.changes == maxGroup || q.waiting.Load() == 0 {
			q.open = nil
			g.finish()
		}
	}()
	// This stands only if change panics.
	g.err = errors.New("a change to the store was cut short")
	var refusal error
	refusal, g.err = s.apply(g, change)
	return g, cmp.Or(refusal, g.err)
}

// apply returns the change's own error, and one that ends the whole group.
func (s *Store) apply(g *group, change func(*sql.Tx) error) (refusal, fault error) {
	run := func(statement *sql.Stmt) error {
		_, err := g.tx.Stmt(statement).Exec()
		return err
	}
	if g.changes == 0 {
		// Nothing comes before it, so it needs no mark to go back to.
		if refusal = s.checkFormat(g.tx); refusal == nil {
			refusal = change(g.tx)
		}
		return refusal, refusal
	}
	if err := run(s.statements.mark); err != nil {
		return nil, err
	}
	// After some faults, such as a full disk, SQLite has undone the whole transaction.
	if refusal = change(g.tx); refusal != nil && run(s.statements.undo) != nil {
		return refusal, refusal
	}
	return refusal, run(s.statements.keep)
}

func (g *group) finish() {
	if g.err == nil {
		g.err = g.tx.Commit()
	}
	_ = g.tx.Rollback()
	close(g.done)
}
