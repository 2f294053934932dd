package ledger

import (
	"context"
	"errors"
	"sync"

	"github.com/airlock/airlock/abi"
)

// A guest asks for fuel about every millisecond, too often for a transaction. So one that keeps
// asking is charged ahead, and served from a tank in its process. The account's next transaction
// gives back what is in the tank, so fuel is not held while a guest waits for a model or a child.
const (
	takesBeforeTank = 2
	// A tank is filled with this many times what has been served so far, up to largestTank.
	tankGrowth  = 16
	largestTank = 1 << 28
)

type tankKey struct {
	id     string
	writer any
}

type tank struct{ level, served, takes int64 }

type tanks struct {
	mu  sync.Mutex
	all map[tankKey]tank
}

func (s *stored) tankOf(ctx context.Context, id string) tankKey {
	return tankKey{id, s.store.Writer(ctx)}
}

func (s *stored) TakeFuel(ctx context.Context, id string, need, want int64) (int64, error) {
	need = max(need, 0)
	want = max(want, need)
	tank := s.tankOf(ctx, id)
	taken, ahead := s.tanks.serve(tank, need, want)
	if taken > 0 {
		return taken, nil
	}
	apply := func(a *account) (err error) { taken, err = a.takeFuel(need, max(want, ahead)); return err }
	err := s.run(ctx, step{id: id, apply: apply})
	if _, overrun := errors.AsType[*abi.Failure](err); err != nil && !overrun {
		return 0, err
	}
	served := min(taken, want)
	// An exact charge can come from a child's process, which will never close the account.
	if max(want, taken) > need {
		s.tanks.fill(tank, taken-served, served)
	}
	return served, err
}

// ReturnFuel is the last call that a process makes for an instance which goes on in another.
func (s *stored) ReturnFuel(ctx context.Context, id string, unspent int64) error {
	defer s.tanks.discard(s.tankOf(ctx, id))
	return s.run(ctx, step{id: id, apply: func(a *account) error { a.returnFuel(unspent); return nil }})
}

// serve takes fuel from a tank that has enough, or else says how much to ask for.
func (t *tanks) serve(key tankKey, need, want int64) (taken, ahead int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	held := t.all[key]
	switch {
	case held.takes < takesBeforeTank:
		return 0, 0
	case held.level < max(need, 1):
		return 0, min(tankGrowth*held.served, largestTank)
	}
	taken = min(held.level, want)
	t.all[key] = held.after(-taken, taken)
	return taken, 0
}

func (t tank) after(added, served int64) tank {
	return tank{t.level + added, min(t.served+served, largestTank), t.takes + 1}
}

func (t *tanks) fill(key tankKey, added, served int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.all[key] = t.all[key].after(added, served)
}

func (t *tanks) drain(key tankKey) int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	held := t.all[key]
	if held.level > 0 {
		t.all[key] = held.after(-held.level, 0)
	}
	return held.level
}

func (t *tanks) level(key tankKey) int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.all[key].level
}

func (t *tanks) discard(key tankKey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.all, key)
}
