package ledger

import (
	"cmp"
	"context"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/ledgerstore"
)

func init() { ledgerstore.NewLedger = func(store ledgerstore.Store) any { return newStored(store) } }

// newStored returns a ledger whose calls are transactions.
func newStored(store ledgerstore.Store) *stored {
	return &stored{store: store, lines: lines{watch: store.Watch}, tanks: tanks{all: map[tankKey]tank{}}}
}

var _ Ledger = (*stored)(nil)

type stored struct {
	store ledgerstore.Store
	lines lines
	tanks tanks
}

// A step is a call's work on one account.
type step struct {
	id string
	// key names the reservation or count that apply looks at.
	key ledgerstore.Key
	// before runs ahead of the tree's lock, and its error undoes the transaction.
	before func(context.Context, ledgerstore.Tx) error
	// apply is committed even with an error, as an overrun may have been charged.
	apply func(*account) error
	// missing stands in for apply if the account is not open.
	missing func(tree) error
}

func (s *stored) run(ctx context.Context, do step) error {
	tank := s.tankOf(ctx, do.id)
	unburnt := s.tanks.drain(tank)
	var verdict error
	err := s.store.Write(ctx, func(ctx context.Context, tx ledgerstore.Tx) error {
		if do.before != nil {
			if err := do.before(ctx, tx); err != nil {
				return err
			}
		}
		loaded := newSheet(tx)
		switch a := loaded.load(do.id, do.key); {
		case a != nil:
			a.returnFuel(unburnt)
			verdict = do.apply(a)
			loaded.saveEntry(a, do.key)
		case do.missing != nil:
			verdict = do.missing(loaded)
		default:
			return cmp.Or(loaded.fault, unknown(do.id))
		}
		return loaded.save()
	})
	if err != nil && unburnt > 0 {
		s.tanks.fill(tank, unburnt, 0)
	}
	return cmp.Or(err, verdict)
}

func hold(id string) func(context.Context, ledgerstore.Tx) error {
	return func(_ context.Context, tx ledgerstore.Tx) error { tx.Hold(id); return nil }
}

func (s *stored) Open(ctx context.Context, opened Account) error {
	return s.run(ctx, step{
		id: opened.ID, before: hold(opened.ID),
		apply:   func(a *account) error { return openIn(a.tree, opened) },
		missing: func(in tree) error { return openIn(in, opened) },
	})
}

func (s *stored) Reserve(ctx context.Context, id string, call Call) (int64, error) {
	call, err := call.checked()
	if err != nil {
		return 0, err
	}
	try := func() (granted grant, _ error) {
		apply := func(a *account) (err error) { granted, err = a.reserve(call); return err }
		if err := s.run(ctx, step{id: id, key: ledgerstore.Key{ID: call.ID}, apply: apply}); err != nil {
			return grant{}, err
		}
		return granted, nil
	}
	if granted, err := try(); granted.blocker == "" {
		return granted.maxCompletion, err
	}
	return s.lines.wait(ctx, id, try)
}

// Settle runs commit before it locks the tree, so that commit holds up no other account.
func (s *stored) Settle(ctx context.Context, id string, use Use, commit func(context.Context) error) error {
	key := ledgerstore.Key{ID: use.ID}
	before := func(ctx context.Context, tx ledgerstore.Tx) error {
		if tx.Hold(id); commit == nil {
			return nil
		}
		entry, err := tx.Entry(id, key)
		if err != nil || entry == nil {
			return cmp.Or(err, unknownReservation(use.ID))
		}
		open, err := decodeReservation(entry)
		if err != nil || open.settled {
			return err
		}
		return commit(ctx)
	}
	return s.run(ctx, step{id: id, key: key, before: before, apply: func(a *account) error { return a.settleOnce(use) }})
}

func (s *stored) Count(ctx context.Context, id, countID string, what Counted, n int64) error {
	apply := func(a *account) error { return a.count(countID, what, n) }
	return s.run(ctx, step{id: id, key: ledgerstore.Key{IsCount: true, ID: countID}, apply: apply})
}

func (s *stored) Balance(ctx context.Context, id string) (Balance, error) {
	path, err := s.store.Path(ctx, id)
	if err != nil {
		return Balance{}, err
	}
	loaded := newSheet(nil)
	a := loaded.adopt(path)
	if a == nil {
		return Balance{}, cmp.Or(loaded.fault, unknown(id))
	}
	a.returnFuel(s.tanks.level(s.tankOf(ctx, id)))
	return a.balance(), nil
}

func (s *stored) Close(ctx context.Context, id string) (bill abi.Usage, _ error) {
	defer s.tanks.discard(s.tankOf(ctx, id))
	apply := func(a *account) (err error) { bill, err = a.close(); return err }
	if err := s.run(ctx, step{id: id, before: hold(id), apply: apply}); err != nil {
		return abi.Usage{}, err
	}
	return bill, nil
}
