// Package pool bounds the memory that all of a runtime's instances hold.
package pool

import (
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/airlock/airlock/abi"
)

// Eighths of the pool up to which instances are admitted. The rest is for
// growth, and the difference lets parents that fill the pool start children.
const (
	rootShare  = 5
	childShare = 7
)

// A Pool admits instances while there is room, and queues them when there is none.
type Pool struct {
	mu          sync.Mutex
	limit, used int64
	// working counts the leases that are not waiting for children. While there
	// is one, memory may come free.
	working         int
	children, roots list.List
	// stall runs while nobody works and a child has no room. stuck is set when it has run out.
	stall *time.Timer
	stuck bool
}

// stallGrace tells a deadlock from the moment between a child's end and its parent's waking.
const stallGrace = 250 * time.Millisecond

// A Lease is one instance's part of the pool.
type Lease struct {
	pool *Pool
	size int64
}

type waiter struct {
	size    int64
	verdict chan error
}

// New returns a pool of limit bytes.
func New(limit int64) *Pool { return &Pool{limit: limit} }

// Admit waits for room. It fails where waiting could not help.
func (p *Pool) Admit(ctx context.Context, size int64, isChild bool) (*Lease, error) {
	if size > p.limit {
		return nil, p.overrun(0, size)
	}
	queue := &p.roots
	if isChild {
		queue = &p.children
	}
	w := &waiter{size, make(chan error, 1)}
	var place *list.Element
	p.update(func() { place = queue.PushBack(w) })

	var err error
	select {
	case err = <-w.verdict:
	case <-ctx.Done():
		p.update(func() {
			select {
			case err = <-w.verdict:
			default:
				queue.Remove(place)
				err = context.Cause(ctx)
			}
		})
	}
	if err != nil {
		return nil, err
	}
	return &Lease{p, size}, nil
}

// Room returns the size of the largest root that would not have to wait.
func (p *Pool) Room() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.children.Len()+p.roots.Len() > 0 {
		return 0
	}
	return max(p.limit/8*rootShare-p.used, 0)
}

// update applies a change, and then admits whom it can.
func (p *Pool) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	if p.admit(&p.children, childShare); p.children.Len() == 0 {
		p.admit(&p.roots, rootShare)
	}
	if p.stall != nil && (p.working > 0 || p.children.Len() == 0) {
		p.stall.Stop()
		p.stall, p.stuck = nil, false
	}
}

func (p *Pool) admit(queue *list.List, share int64) {
	for queue.Len() > 0 {
		w := queue.Front().Value.(*waiter)
		// With nobody working, a child that waited would wait for ever. A root can
		// wait for the trees ahead of it.
		mustDecide := p.working == 0 && (queue == &p.children || p.used == 0)
		if p.used+w.size > p.limit/8*share && !mustDecide {
			return
		}
		fits := p.used+w.size <= p.limit
		if !fits && !p.stuck {
			p.watchStall()
			return
		}
		if queue.Remove(queue.Front()); !fits {
			w.verdict <- p.overrun(p.used, w.size)
			continue
		}
		p.used += w.size
		p.working++
		w.verdict <- nil
	}
}

func (p *Pool) watchStall() {
	if p.stall != nil {
		return
	}
	var stall *time.Timer
	stall = time.AfterFunc(stallGrace, func() { p.update(func() { p.stuck = p.stuck || p.stall == stall }) })
	p.stall = stall
}

func (p *Pool) overrun(used, size int64) error {
	return abi.Failf(abi.MemoryExceeded, "the runtime's memory pool of %s has no room for %s more", abi.Size(p.limit), abi.Size(size)).
		Over("pool", p.limit, used, size)
}

// Grow adds to the lease. It never waits, since the instance already holds memory.
func (l *Lease) Grow(size int64) error {
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.used+size > p.limit {
		return p.overrun(p.used, size)
	}
	p.used += size
	l.size += size
	return nil
}

// Shrink gives part of the lease back.
func (l *Lease) Shrink(size int64) {
	l.pool.update(func() {
		l.pool.used -= size
		l.size -= size
	})
}

// WhileIdle runs wait, during which the instance depends on its children.
func (l *Lease) WhileIdle(wait func()) {
	l.pool.update(func() { l.pool.working-- })
	defer l.pool.update(func() { l.pool.working++ })
	wait()
}

// Release ends the lease.
func (l *Lease) Release() {
	l.pool.update(func() {
		l.pool.used -= l.size
		l.pool.working--
		l.size = 0
	})
}
