package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/guesttest"
	"github.com/airlock/airlock/runtime/tenant"
)

// A mischief is the modules that overrun, each with one of the tenants.
type mischief struct {
	*stand
	plan     plan
	overruns []guesttest.Overrun
	// taken says which passed their upload.
	taken []bool
	turns atomic.Int64
}

// newMischief uploads and runs each once.
func newMischief(s *stand, p plan) *mischief {
	m := &mischief{stand: s, plan: p}
	if p.badClients > 0 {
		m.overruns = guesttest.Overruns(s.t)
	}
	m.taken = make([]bool, len(m.overruns))
	var each sync.WaitGroup
	for i, overrun := range m.overruns {
		each.Go(func() {
			m.taken[i] = s.client(i).upload(s.t.Context(), overrun.Name, overrun.Module) == nil
			m.try(s.t.Context(), i)
		})
	}
	each.Wait()
	return m
}

// try runs a module, or uploads it again if it was refused.
func (m *mischief) try(ctx context.Context, i int) {
	overrun, c := m.overruns[i], m.client(i)
	if !m.taken[i] {
		err := c.upload(ctx, overrun.Name, overrun.Module)
		if refused, _ := errors.AsType[*refusal](err); refused == nil || refused.Code != string(abi.InvalidModule) {
			m.t.Errorf("the upload of %s ended with %v", overrun.Name, err)
		}
		return
	}
	result, err := c.run(ctx, tenant.Request{Agent: overrun.Name, Brief: abi.Brief{Goal: "go"}, Limits: abi.Limits{Timeout: m.plan.badTimeout}})
	// On a crowded machine, the deadline can come before the module's own fault.
	if reasons := append(slices.Clip(overrun.Reasons), string(abi.DeadlineExceeded)); result.Failure == nil || !slices.Contains(reasons, string(result.Failure.Reason)) {
		m.t.Errorf("%s ended with %s (error %v), want one of %q", overrun.Name, fmt.Sprint(result.Failure), err, reasons)
	}
}

// start has the plan's bad clients take the modules in turn. stop waits for them, and returns how many they tried.
func (m *mischief) start() (stop func() int64) {
	var stopped atomic.Bool
	var clients sync.WaitGroup
	before := m.turns.Load()
	for range m.plan.badClients {
		clients.Go(func() {
			for first := true; first || !stopped.Load(); first = false {
				m.try(m.t.Context(), int(m.turns.Add(1))%len(m.overruns))
			}
		})
	}
	return func() int64 {
		stopped.Store(true)
		clients.Wait()
		return m.turns.Load() - before
	}
}
