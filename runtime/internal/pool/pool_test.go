package pool

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/airlock/airlock/abi"
)

const root, child = false, true

// A request is a call of Admit on a goroutine of its own.
type request struct {
	done  chan struct{}
	lease *Lease
	err   error
}

func ask(ctx context.Context, p *Pool, size int64, isChild bool) *request {
	r := &request{done: make(chan struct{})}
	go func() {
		defer close(r.done)
		r.lease, r.err = p.Admit(ctx, size, isChild)
	}()
	synctest.Wait()
	return r
}

func (r *request) waits() bool {
	synctest.Wait()
	select {
	case <-r.done:
		return false
	default:
		return true
	}
}

func (r *request) admitted(t *testing.T) *Lease {
	t.Helper()
	if r.waits() {
		t.Fatal("the request still waits")
	}
	if r.err != nil {
		t.Fatal(r.err)
	}
	return r.lease
}

func mustWait(t *testing.T, requests ...*request) {
	t.Helper()
	for i, r := range requests {
		if !r.waits() {
			t.Fatalf("request %d does not wait: its error is %v", i, r.err)
		}
	}
}

func mustOverrun(t *testing.T, err error, used, requested float64) {
	t.Helper()
	failure, ok := errors.AsType[*abi.Failure](err)
	if !ok || failure.Reason != abi.MemoryExceeded || failure.Setting != "pool" || failure.Used != used || failure.Requested != requested {
		t.Fatalf("got %#v, want an overrun of the pool with %v used and %v requested", err, used, requested)
	}
}

func TestChildrenGoFirstAndNobodyOvertakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, ctx := New(800), t.Context()
		first := ask(ctx, p, 450, root).admitted(t)
		largeRoot, smallRoot := ask(ctx, p, 400, root), ask(ctx, p, 1, root)
		largeChild, smallChild := ask(ctx, p, 300, child), ask(ctx, p, 1, child)
		mustWait(t, largeRoot, smallRoot, largeChild, smallChild)

		first.Release()
		smallChild.admitted(t)
		mustWait(t, largeRoot, smallRoot)
		largeChild.admitted(t).Release()
		largeRoot.admitted(t)
		smallRoot.admitted(t)
	})
}

func TestCancelLeavesTheQueueAndLetsTheNextIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(800)
		ask(t.Context(), p, 400, root).admitted(t)
		ctx, cancel := context.WithCancelCause(t.Context())
		ahead, behind := ask(ctx, p, 400, root), ask(t.Context(), p, 100, root)
		mustWait(t, ahead, behind)
		cause := errors.New("the user left")
		cancel(cause)
		behind.admitted(t)
		if !errors.Is(ahead.err, cause) || ahead.lease != nil || p.used != 500 {
			t.Errorf("the cancelled request got %v, and %d bytes are used", ahead.err, p.used)
		}
	})
}

func TestParentsThatFillThePoolNeverDeadlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, ctx := New(800), t.Context()
		parent := ask(ctx, p, 500, root).admitted(t)
		if err := parent.Grow(220); err != nil {
			t.Fatal(err)
		}
		first, second, tooLarge, nextRoot := ask(ctx, p, 80, child), ask(ctx, p, 80, child), ask(ctx, p, 81, child), ask(ctx, p, 10, root)
		mustWait(t, first, second, tooLarge, nextRoot)
		parent.WhileIdle(func() {
			mustWait(t, second)
			first.admitted(t).Release()
			second.admitted(t).Release()
			<-tooLarge.done
			mustOverrun(t, tooLarge.err, 720, 81)
			mustWait(t, nextRoot)
		})
		parent.Release()
		nextRoot.admitted(t)
	})
}

func TestOneRootMayTakeThePoolButNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, ctx := New(800), t.Context()
		small := ask(ctx, p, 1, root).admitted(t)
		mustOverrun(t, ask(ctx, p, 801, root).err, 0, 801)
		whole := ask(ctx, p, 800, root)
		mustWait(t, whole)
		small.Release()
		whole.admitted(t)
	})
}

func TestGrowFailsAtTheLimitAndShrinkAdmits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(800)
		lease := ask(t.Context(), p, 100, root).admitted(t)
		if err := lease.Grow(700); err != nil {
			t.Fatal(err)
		}
		mustOverrun(t, lease.Grow(1), 800, 1)
		next := ask(t.Context(), p, 100, root)
		lease.Shrink(399)
		mustWait(t, next)
		lease.Shrink(1)
		next.admitted(t)
	})
}

func TestAChildIsNotRefusedWhileAnotherTreeIsAboutToEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(80)
		waiting, _ := p.Admit(t.Context(), 20, false)
		ending, _ := p.Admit(t.Context(), 30, false)
		verdict := make(chan error)
		go waiting.WhileIdle(func() {
			_, err := p.Admit(t.Context(), 50, true)
			verdict <- err
		})
		ending.WhileIdle(synctest.Wait)
		ending.Release()
		if err := <-verdict; err != nil {
			t.Error(err)
		}
	})
}
