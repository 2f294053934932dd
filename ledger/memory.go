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
	m.accounts[opened.ID] = newAccount(parent, opened.Limits)
	return nil
}

func (m *memory) Reserve(ctx context.Context, id string, call Call) (maxCompletion int64, err error) {
	if call.Prompt < 0 || call.Prompt > maxTokensInCall || call.MaxCompletion <= 0 {
		return 0, fmt.Errorf("cannot reserve a prompt of %d tokens and a completion of %d", call.Prompt, call.MaxCompletion)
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

// reserve returns a cap of 0 if the call has to wait.
func (a *account) reserve(call Call) (int64, error) {
	if known := a.reservations[call.ID]; known != nil {
		return known.maxCompletion, nil
	}
	planned, err := a.plan(call)
	if err != nil || !a.fitsBesideOthers(planned) {
		return 0, err
	}
	if a.reservations == nil {
		a.reservations = map[string]*reservation{}
	}
	a.reservations[call.ID] = planned
	a.hold(planned.held, 1)
	if !call.Retry {
		a.spend(modelCalls, 1)
	}
	return planned.maxCompletion, nil
}

func (m *memory) Settle(ctx context.Context, id string, use Use, commit func(context.Context) error) error {
	var open *reservation
	var settled bool
	err := m.with(id, func(a *account) error {
		if open = a.reservations[use.ID]; open == nil {
			return fmt.Errorf("reservation %q: %w", use.ID, ErrUnknown)
		}
		settled = open.settled
		return nil
	})
	// Settling cannot fail here, so commit need not hold up every other account.
	if err == nil && !settled && commit != nil {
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

// maxTokensInCall keeps an absurd report from overflowing a sum.
const maxTokensInCall = 1 << 32

func (u Use) bounded() Use {
	u.Prompt, u.Completion = min(max(u.Prompt, 0), maxTokensInCall), min(max(u.Completion, 0), maxTokensInCall)
	u.Cached = min(max(u.Cached, 0), u.Prompt)
	return u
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
	err = m.with(id, func(a *account) error {
		room, node := a.room(fuel)
		if need > room {
			taken = room
			a.spend(fuel, taken)
			return node.overrun(fuel, need-room, fmt.Sprintf("%s limit of %d units of fuel is spent", a.whose(node), node.limit[fuel]))
		}
		// Taking a small share at a time, no instance sits on fuel that a sibling needs.
		taken = max(min(want, need+(room-need)/64), need, 0)
		a.spend(fuel, taken)
		return nil
	})
	return taken, err
}

func (m *memory) ReturnFuel(_ context.Context, id string, unspent int64) error {
	return m.with(id, func(a *account) error {
		a.spend(fuel, -min(max(unspent, 0), a.spent[fuel]))
		return nil
	})
}

func (m *memory) Balance(_ context.Context, id string) (balance Balance, err error) {
	err = m.with(id, func(a *account) error {
		balance = a.balance()
		return nil
	})
	return balance, err
}

func (m *memory) Close(_ context.Context, id string) (usage abi.Usage, err error) {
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
		a.setKeep(amounts{})
		a.wakeWaiters()
		delete(m.accounts, id)
		usage = a.balance().Usage
		return nil
	})
	return usage, err
}
