package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/testsuite"

	"github.com/airlock/airlock/internal/limittest"
)

// LowerOutage must come before Work.
func (r *Runtime) LowerOutage(to time.Duration) { r.cluster.outage = to }

func TestLimitsOfAWorker(t *testing.T) {
	limittest.Pin(t, "worker.grace", defaultGrace)
	limittest.Pin(t, "worker.heartbeat", defaultHeartbeat)
	limittest.Pin(t, "worker.patience", defaultPatience)
	limittest.Pin(t, "worker.outage", maxOutage)
	// asks reports whether a worker that holds so many tasks asks for another.
	asks := func(s *slots, roots bool, held int) (outcome any) {
		synctest.Test(t, func(t *testing.T) {
			s.roomForRun = func() bool { return true }
			queue := &supplier{slots: s, roots: roots}
			queue.count(held)
			ctx, cancel := context.WithTimeoutCause(t.Context(), time.Hour, errors.New("it asks for no more"))
			defer cancel()
			outcome = limittest.Outcome(queue.ReserveSlot(ctx, nil))
		})
		return outcome
	}
	limittest.Edge(t, "worker.slots", func(n int) any { return asks(&slots{size: defaultSlots}, false, n-1) }, "no more")
	limittest.Edge(t, "worker.runs", func(n int) any {
		return asks(&slots{size: defaultSlots, maxRuns: defaultRuns, lent: n - 1}, true, n-1)
	}, "no more")
}

func TestLimitOfLostWorkers(t *testing.T) {
	limittest.Edge(t, "worker.losses", func(n int) any {
		var suite testsuite.WorkflowTestSuite
		suite.SetLogger(temporalLog{slog.New(slog.DiscardHandler)})
		var workers atomic.Int64
		var givenUp atomic.Bool
		env := suite.NewTestWorkflowEnvironment().SetTestTimeout(time.Minute)
		env.RegisterActivityWithOptions(func(ticket) error {
			if workers.Add(1) < int64(n) {
				return errors.New("the worker is lost")
			}
			return nil
		}, activity.RegisterOptions{Name: runActivity})
		env.RegisterActivityWithOptions(func(ticket, bool) error { givenUp.Store(true); return nil }, activity.RegisterOptions{Name: endActivity})
		env.ExecuteWorkflow(superviseInstance, order{})
		return limittest.Outcome(fmt.Sprint("given up: ", givenUp.Load()), env.GetWorkflowError())
	}, "given up: true")
}
