package postgres

import (
	"context"
	"math"

	"github.com/airlock/airlock/internal/ledgerstore"
	"github.com/airlock/airlock/ledger"
)

// Ledger returns the budget tree that all the database's processes share. What a
// settlement's commit writes to this Store, under the context that it is given, is
// part of the same transaction.
func (s *Store) Ledger() ledger.Ledger { return s.ledger }

// forgetRun closes the accounts that a run has left open, charging their reservations in
// full, and drops its claims. It locks the run's tree, so it is best done last in a write.
func (s *Store) forgetRun(ctx context.Context, run string) error {
	return s.write(ctx, func(ctx context.Context, t *tx) error {
		t.queue(`DELETE FROM claims WHERE run = $1`, run)
		var tops []string
		err := t.row(ctx, `SELECT array_agg(id) FROM ledger_accounts
			WHERE id >= $1 || '/' AND id < $1 || '0' AND (parent IS NULL OR NOT starts_with(parent, $1 || '/'))`, run).Scan(&tops)
		for _, id := range tops {
			// A last attempt closes what the others left.
			if err = s.ledger.Open(ctx, ledger.Account{ID: id, Attempt: math.MaxInt32}); err == nil {
				_, err = s.ledger.Close(ctx, id)
			}
			if err != nil {
				break
			}
		}
		return err
	})
}

// ledgerRows implements [ledgerstore.Store].
type ledgerRows struct{ store *Store }

func (l ledgerRows) Write(ctx context.Context, change func(context.Context, ledgerstore.Tx) error) error {
	return l.store.write(ctx, func(ctx context.Context, t *tx) error { return change(ctx, ledgerTx{ctx, t}) })
}

func (l ledgerRows) Path(ctx context.Context, id string) (path []ledgerstore.Account, err error) {
	err = l.store.peek(ctx, func(ctx context.Context, t *tx) error {
		t.queue(`SELECT set_config('enable_seqscan', 'off', true)`) // as in a write
		ledgerTx{ctx, t}.queuePath(id, &path)
		return nil
	})
	return path, err
}

func (l ledgerRows) Watch(id string) (<-chan struct{}, func()) {
	return coordinator{l.store}.Watch(accountTopic + id)
}

func (l ledgerRows) Writer(ctx context.Context) any { return l.store.claimOf(ctx) }

const accountTopic = "\x00account "

func (s *Store) newLedger() ledger.Ledger {
	return ledgerstore.NewLedger(ledgerRows{s}).(ledger.Ledger)
}
