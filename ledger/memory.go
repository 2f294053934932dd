package ledger

import (
	"context"
	"fmt"
	"sync"

	"github.com/airlock/airlock/abi"
)

// NewMemory returns a ledger that lives in this process.
func NewMemory() Ledger { return &memory{accounts: map[string]*account{}} }

type memory struct {
	mu       sync.Mutex
	accounts map[string]*account
}

// with runs fn on an open account, under the lock.
func (m *memory) with(id string, fn func(*account) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	a := m.accounts[id]
	if a == nil {
		return fmt.Errorf("account %q: %w", id, ErrUnknown)
	}
	return fn(a)
}

// holdSettlements keeps others from settling or closing an account until release.
func (m *memory) holdSettlements(id string) (release func(), err error) {
	var held *account
	if err := m.with(id, func(a *account) error { held = a; return nil }); err != nil {
		return nil, err
	}
	held.settling.Lock()
	return held.settling.Unlock, nil
}

func (m *memory) Open(_ context.Context, opened Account) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	parent := m.accounts[opened.Parent]
	switch {
	case opened.ID == "":
		return fmt.Errorf("an account needs an id: %w", ErrUnknown)
	case m.accounts[opened.ID] != nil:
		return nil
	case parent != nil:
		parent.openChildren++
	case opened.Parent != "":
		return fmt.Errorf("account %q: %w", opened.Parent, ErrUnknown)
	}
	m.accounts[opened.ID] = newAccount(parent, opened.Limits, opened.Spent)
	return nil
}

func (m *memory) Reserve(ctx context.Context, id string, call Call) (maxCompletion int64, err error) {
	if call.Prompt < 0 || call.Prompt > maxTokensInCall || call.MaxCompletion <= 0 {
		return 0, fmt.Errorf("cannot reserve a prompt of %d tokens and a completion of %d", call.Prompt, call.MaxCompletion)
	}
	if call.Price != nil {
		if err := call.Price.Validate(); err != nil {
			return 0, err
		}
	}
	call.MaxCompletion = min(call.MaxCompletion, maxTokensInCall)
	for {
		var changed <-chan struct{}
		err := m.with(id, func(a *account) (err error) {
			if maxCompletion, err = a.reserve(call); err == nil && maxCompletion == 0 {
				changed = a.nextChange()
			}
			return err
		})
		if changed == nil {
			return maxCompletion, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
}

func (m *memory) Settle(ctx context.Context, id string, use Use, commit func(context.Context) error) error {
	release, err := m.holdSettlements(id)
	if err != nil {
		return err
	}
	defer release()
	var open *reservation
	err = m.with(id, func(a *account) error {
		if open = a.reservations[use.ID]; open == nil {
			return fmt.Errorf("reservation %q: %w", use.ID, ErrUnknown)
		}
		return nil
	})
	// Settling cannot fail here, so commit need not hold up every other account.
	if err == nil && !open.settled && commit != nil {
		err = commit(ctx)
	}
	if err != nil {
		return err
	}
	return m.with(id, func(a *account) error {
		if !open.settled {
			a.settle(open, use.bounded())
		}
		return open.overrun
	})
}

func (m *memory) Count(_ context.Context, id, countID string, what Counted, n int64) error {
	r := toolCalls
	if what == Children {
		r = children
	}
	return m.with(id, func(a *account) error {
		if n <= 0 || a.counted[countID] {
			return nil
		}
		if err := a.require(r, n); err != nil {
			return err
		}
		if a.counted == nil {
			a.counted = map[string]bool{}
		}
		a.counted[countID] = true
		if a.spend(r, n); r == children {
			a.keepBack()
		}
		return nil
	})
}

func (m *memory) TakeFuel(_ context.Context, id string, need, want int64) (taken int64, err error) {
	need = max(need, 0)
	err = m.with(id, func(a *account) error {
		room, node := a.room(fuel)
		// Taking a small share at a time, no instance sits on fuel that a sibling needs.
		taken = min(max(min(want, need+(room-need)/64), need), room)
		a.spendFuel(taken)
		if need > room {
			message := fmt.Sprintf("%s limit of %d units of fuel is spent", a.whose(node), node.limit[fuel])
			return node.overrun(fuel, need-room, message+a.keptNote(node, fuel))
		}
		return nil
	})
	return taken, err
}

func (m *memory) ReturnFuel(_ context.Context, id string, unspent int64) error {
	return m.with(id, func(a *account) error {
		a.spendFuel(-min(max(unspent, 0), a.ownFuel))
		return nil
	})
}

func (a *account) spendFuel(amount int64) {
	a.ownFuel = min(a.ownFuel+amount, unlimited)
	a.spend(fuel, amount)
}

func (m *memory) Balance(_ context.Context, id string) (balance Balance, err error) {
	err = m.with(id, func(a *account) error {
		balance = a.balance()
		return nil
	})
	return balance, err
}

func (m *memory) Close(_ context.Context, id string) (usage abi.Usage, err error) {
	release, err := m.holdSettlements(id)
	if err != nil {
		return usage, err
	}
	defer release()
	err = m.with(id, func(a *account) error {
		if a.openChildren > 0 {
			return fmt.Errorf("account %q still has %d open children", id, a.openChildren)
		}
		for _, open := range a.reservations {
			if !open.settled {
				a.settle(open, Use{Prompt: open.prompt, Completion: open.maxCompletion, Estimated: true})
			}
		}
		if a.parent != nil {
			a.parent.openChildren--
		}
		a.releaseKeep()
		a.wakeWaiters()
		delete(m.accounts, id)
		usage = a.balance().Usage
		return nil
	})
	return usage, err
}
