package ledger

import (
	"context"
	"sync"

	"github.com/airlock/airlock/abi"
)

// NewMemory returns a ledger that lives in this process.
func NewMemory() Ledger {
	m := &memory{tree: memoryTree{accounts: map[string]*account{}}}
	m.lines.watch = m.tree.board.Watch
	return m
}

type memory struct {
	mu    sync.Mutex
	tree  memoryTree
	lines lines
}

// with runs fn on an open account, under the lock.
func (m *memory) with(id string, fn func(*account) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	a := m.tree.find(id)
	if a == nil {
		return unknown(id)
	}
	return fn(a)
}

// holdSettlements keeps others from settling or closing an account until the lock is released.
func (m *memory) holdSettlements(id string) (held *sync.Mutex, err error) {
	if err = m.with(id, func(a *account) error { held = &a.settling; return nil }); err == nil {
		held.Lock()
	}
	return held, err
}

func (m *memory) Open(_ context.Context, opened Account) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return openIn(&m.tree, opened)
}

func (m *memory) Reserve(ctx context.Context, id string, call Call) (int64, error) {
	call, err := call.checked()
	if err != nil {
		return 0, err
	}
	try := func() (granted grant, err error) {
		err = m.with(id, func(a *account) (err error) { granted, err = a.reserve(call); return err })
		return granted, err
	}
	if granted, err := try(); granted.blocker == "" {
		return granted.maxCompletion, err
	}
	return m.lines.wait(ctx, id, try)
}

func (m *memory) Settle(ctx context.Context, id string, use Use, commit func(context.Context) error) error {
	held, err := m.holdSettlements(id)
	if err != nil {
		return err
	}
	defer held.Unlock()
	var isOpen bool
	err = m.with(id, func(a *account) error {
		if open := a.reservations[use.ID]; open != nil && !open.settled && commit != nil {
			isOpen = true
			return nil
		}
		return a.settleOnce(use)
	})
	if !isOpen {
		return err
	}
	// Only a takeover can make settling fail now, so commit need not hold up every other account.
	if err := commit(ctx); err != nil {
		return err
	}
	return m.with(id, func(a *account) error { return a.settleOnce(use) })
}

func (m *memory) Count(_ context.Context, id, countID string, what Counted, n int64) error {
	return m.with(id, func(a *account) error { return a.count(countID, what, n) })
}

func (m *memory) TakeFuel(_ context.Context, id string, need, want int64) (taken int64, err error) {
	err = m.with(id, func(a *account) (err error) { taken, err = a.takeFuel(need, want); return err })
	return taken, err
}

func (m *memory) ReturnFuel(_ context.Context, id string, unspent int64) error {
	return m.with(id, func(a *account) error { a.returnFuel(unspent); return nil })
}

func (m *memory) Balance(_ context.Context, id string) (balance Balance, err error) {
	err = m.with(id, func(a *account) error { balance = a.balance(); return nil })
	return balance, err
}

func (m *memory) Close(_ context.Context, id string) (bill abi.Usage, err error) {
	held, err := m.holdSettlements(id)
	if err != nil {
		return bill, err
	}
	defer held.Unlock()
	err = m.with(id, func(a *account) (err error) { bill, err = a.close(); return err })
	return bill, err
}
