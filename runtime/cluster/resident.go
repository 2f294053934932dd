package cluster

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/airlock/airlock/runtime/journal"
)

// A resident is an instance that this worker has taken.
type resident struct {
	ticket ticket
	slot   *seat
	// dropped ends when the worker gives the instance up. It must then leave no ending, and its children go on.
	dropped context.Context
	drop    context.CancelFunc
	// done is closed when the worker is through with it.
	done chan struct{}

	// ended says that this worker has recorded its ending. It belongs to the instance's goroutine.
	ended bool
	// lostSight says that there may be children for which nothing here waits, and unsettled a reservation.
	lostSight, unsettled atomic.Bool

	mu sync.Mutex
	// staked holds during a model call, a change or the ending, for which a worker that is leaving waits.
	staked, leaving bool
}

type residentKey struct{}

// residentIn returns nil outside a worker's instance.
func residentIn(ctx context.Context) *resident {
	in, _ := ctx.Value(residentKey{}).(*resident)
	return in
}

// place is the same in every attempt, as events name no more.
func place(run, path string) string { return run + "/" + path }

func (in *resident) idle() (resume func()) { return in.slot.lend() }

func (in *resident) noteFault(err error) {
	if errors.Is(err, journal.ErrSuperseded) {
		in.drop()
	}
	if err != nil {
		in.lostSight.Store(true)
	}
}

// goesOn reports whether the instance is left to another worker.
func (in *resident) goesOn() bool { return in.dropped.Err() != nil && !in.ended }

func (in *resident) isStaked() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.staked
}

// leave drops the instance as soon as that loses nothing.
func (in *resident) leave() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.leaving = true; !in.staked {
		in.drop()
	}
}

// setStaked reports whether the instance goes on here.
func (in *resident) setStaked(staked bool) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	// A change may stake again, as for an embedding.
	if in.leaving && (!staked || !in.staked) {
		in.drop()
	}
	goes := in.dropped.Err() == nil
	in.staked = staked && goes
	return goes
}
