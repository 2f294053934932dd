package pool

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/airlock/airlock/abi"
)

// In a bubble, a deadlock fails the test at once and sleeping takes no time.
func TestRandomTreesEndAndGiveEverythingBack(t *testing.T) {
	var admitted, overrun, cancelled int64
	for seed := range uint64(60) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			f := &forest{t: t, pool: New(200 + random.Int64N(1500))}
			var roots sync.WaitGroup
			for range 8 {
				own := random.Uint64()
				roots.Go(func() { f.live(t.Context(), own, 0) })
			}
			roots.Wait()
			if p := f.pool; p.used != 0 || p.working != 0 || p.roots.Len()+p.children.Len() != 0 {
				t.Errorf("seed %d: %d bytes, %d workers and %d waiters are left", seed, p.used, p.working, p.roots.Len()+p.children.Len())
			}
			admitted, overrun, cancelled = admitted+f.admitted.Load(), overrun+f.overrun.Load(), cancelled+f.cancelled.Load()
		})
	}
	if min(admitted, overrun, cancelled) < 50 {
		t.Errorf("%d admitted, %d overrun and %d cancelled: the seeds miss a case", admitted, overrun, cancelled)
	}
}

type forest struct {
	t    *testing.T
	pool *Pool
	// held is counted apart from the pool: after it gives, and before it takes back.
	held                         atomic.Int64
	admitted, overrun, cancelled atomic.Int64
}

func (f *forest) hold(size int64) {
	if held := f.held.Add(size); held > f.pool.limit {
		f.t.Errorf("%d bytes are held in a pool of %d", held, f.pool.limit)
	}
}

func (f *forest) live(ctx context.Context, seed uint64, depth int) {
	random := rand.New(rand.NewPCG(seed, 1))
	if random.IntN(5) == 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(random.IntN(6))*time.Second)
		defer cancel()
	}
	size := 1 + random.Int64N(150)
	lease, err := f.pool.Admit(ctx, size, depth > 0)
	switch {
	case errors.Is(err, abi.MemoryExceeded):
		f.overrun.Add(1)
		return
	case err != nil:
		f.cancelled.Add(1)
		return
	}
	f.admitted.Add(1)
	f.hold(size)
	if more := random.Int64N(100); lease.Grow(more) == nil {
		f.hold(more)
		size += more
	}
	var children sync.WaitGroup
	for range random.IntN(1 + 2*(3-depth)) {
		own := random.Uint64()
		children.Go(func() { f.live(ctx, own, depth+1) })
	}
	time.Sleep(time.Duration(random.IntN(3)) * time.Second)
	less := random.Int64N(size)
	f.hold(-less)
	lease.Shrink(less)
	lease.WhileIdle(children.Wait)
	f.hold(less - size)
	lease.Release()
}
