package cluster

import (
	"context"
	"sync"

	"go.temporal.io/sdk/worker"
)

// slots bound the instances that work at once. One that waits for a child or a
// person lends its slot, so parents never starve their children.
type slots struct {
	size, maxRuns int
	// roomForRun says whether the runtime's pool would admit a root at once. One that waited there would hold a slot.
	roomForRun func() bool

	mu sync.Mutex
	// taken counts the tasks that Temporal has given, and lent those of them that need no slot now.
	taken, lent int
	working     int
	runs        int
	changed     chan struct{}
}

// update wakes whoever waits for the counts to change.
func (s *slots) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if change(); s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// await calls try, under the lock, until it succeeds.
func (s *slots) await(ctx context.Context, try func() bool) error {
	for {
		s.mu.Lock()
		if try() {
			s.mu.Unlock()
			return nil
		}
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// A seat is one task's hold on a slot. A nil one holds nothing.
type seat struct {
	slots  *slots
	isRoot bool
	// These are under the slots' lock.
	seated bool
	loans  int
}

// sit waits only where several queues gave a task for the same free slot, or the pool filled during a poll.
func (t *seat) sit(ctx context.Context) error {
	if t == nil {
		return nil
	}
	s := t.slots
	// A root that waits for room must not keep out the children whose parents fill it.
	if t.isRoot {
		s.update(func() { s.lent++ })
		defer s.update(func() { s.lent-- })
	}
	return s.await(ctx, func() bool {
		if t.seated = s.working < s.size && (!t.isRoot || s.roomForRun()); t.seated {
			s.working++
		}
		return t.seated
	})
}

func (t *seat) stand() {
	if t != nil && t.seated {
		t.slots.update(func() { t.slots.working-- })
	}
}

// lend frees the slot until the last loan is back. Taking it back never waits: a parent that did could hold up a whole tree.
func (t *seat) lend() (back func()) {
	if t == nil {
		return func() {}
	}
	count := func(loans int) {
		t.slots.update(func() {
			change := min(t.loans+loans, 1) - min(t.loans, 1)
			t.loans += loans
			if t.slots.lent += change; t.seated {
				t.slots.working -= change
			}
		})
	}
	count(1)
	return func() { count(-1) }
}

// A supplier lets Temporal poll one queue while a slot is free. A poll holds no slot
// against other queues, or one that is empty would starve the rest.
type supplier struct {
	slots *slots
	roots bool
	// polling is under the slots' lock.
	polling int
}

func (p *supplier) ReserveSlot(ctx context.Context, _ worker.SlotReservationInfo) (*worker.SlotPermit, error) {
	s := p.slots
	err := s.await(ctx, func() bool {
		free := s.taken-s.lent+p.polling < s.size && (!p.roots || s.runs+p.polling < s.maxRuns && s.roomForRun())
		if free {
			p.polling++
		}
		return free
	})
	if err != nil {
		return nil, err
	}
	return &worker.SlotPermit{UserData: new(bool)}, nil
}

func (*supplier) TryReserveSlot(worker.SlotReservationInfo) *worker.SlotPermit { return nil }

func (p *supplier) MarkSlotUsed(info worker.SlotMarkUsedInfo) {
	p.slots.update(func() {
		*info.Permit().UserData.(*bool) = true
		p.polling--
		p.count(1)
	})
}

func (p *supplier) ReleaseSlot(info worker.SlotReleaseInfo) {
	p.slots.update(func() {
		if used := *info.Permit().UserData.(*bool); used {
			p.count(-1)
		} else {
			p.polling--
		}
	})
}

func (p *supplier) count(tasks int) {
	if p.slots.taken += tasks; p.roots {
		p.slots.runs += tasks
	}
}

func (*supplier) MaxSlots() int { return 0 }
