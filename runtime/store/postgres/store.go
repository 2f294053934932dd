// Package postgres keeps runs, shared memory and the budget tree in PostgreSQL,
// where processes on many machines can share them. Begin with [Open].
//
// A call rides out a restart of the server, for up to two minutes, and a write
// is applied once even if the answer to its commit is lost.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime/internal/coordination"
	"github.com/airlock/airlock/runtime/store"
)

var errClosed = errors.New("the store is closed")

// A Store is an open store. It is safe for concurrent use.
type Store struct {
	withCoordinator

	// leasePool has one connection, so that no line for the others makes a live process look dead.
	pool, leasePool *pgxpool.Pool
	// name stands for the database in messages. It has no password.
	name    string
	options store.Options

	// life ends when the store is closed, and Close waits for background.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup

	receipts receipts
	watchers watchers
	ledger   ledger.Ledger
	lease    int64
	texts    runTexts
}

// Open connects to the database at url, which is postgres://USER@HOST/DATABASE with
// libpq's parameters, such as sslmode. The PG* variables fill in what it leaves out.
// Open creates the tables if need be, and brings an older format up to date.
func Open(ctx context.Context, url string, options store.Options) (*Store, error) {
	if min(options.JournalQuota, options.ArtifactQuota, options.MemoryQuota) < 0 {
		return nil, errors.New("a quota of the store cannot be negative")
	}
	config, err := parseURL(url)
	if err != nil {
		return nil, fmt.Errorf("the store's URL cannot be used: %w", err)
	}
	s := &Store{name: nameOf(config), options: store.Options{
		JournalQuota:  cmp.Or(options.JournalQuota, 4<<30),
		ArtifactQuota: cmp.Or(options.ArtifactQuota, 1<<30),
		MemoryQuota:   cmp.Or(options.MemoryQuota, 256<<20),
	}}
	s.withCoordinator = coordination.Hold(coordinator{s})
	s.ledger = s.newLedger()
	s.life, s.end = context.WithCancel(context.Background())
	single := config.Copy()
	single.MaxConns, single.MinConns, single.MinIdleConns = 1, 0, 0
	if s.pool, err = pgxpool.NewWithConfig(s.life, config); err == nil {
		s.leasePool, err = pgxpool.NewWithConfig(s.life, single)
	}
	if err != nil {
		s.end()
		return nil, s.unusable(err)
	}
	if err := s.open(ctx); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) open(ctx context.Context) error {
	// A wrong address is likelier than a restart, so it is reported at once.
	if err := s.pool.Ping(ctx); err != nil && codeOf(err) != codeStartingUp {
		return s.unusable(err)
	}
	if err := s.migrate(ctx); err != nil {
		return err
	}
	s.dropOldReceipts(ctx)
	return s.takeLease(ctx)
}

// Close closes the store. Its runs that have not ended then count as interrupted,
// unless they are a cluster's.
func (s *Store) Close() error {
	s.watchers.mu.Lock() // so that no listener starts from here on
	s.end()
	s.watchers.mu.Unlock()
	s.background.Wait()
	s.pool.Close()
	s.leasePool.Close()
	return nil
}
