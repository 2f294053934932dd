package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/store"
)

// An errand is the wait for one instance's report.
type errand struct {
	cluster *Cluster
	ticket  ticket
	work    string
	ask     asker
	// fromOutside says that no worker waits, so there may be none at all.
	fromOutside bool
	// isNew holds until Temporal may have heard of the instance.
	isNew bool

	stopped bool
	// asked is the name of the last question that was passed on.
	asked      string
	asking     sync.WaitGroup
	stopAsking context.CancelFunc
	// due is when Temporal is next told of the instance, and missed when its workers were first found gone.
	due, missed time.Time
}

// await returns the instance's report. The end of ctx stops the instance, unless this process is closing.
func (e *errand) await(ctx context.Context) (runtime.Report, error) {
	leave := context.Background()
	if parent := residentIn(ctx); parent != nil {
		leave = parent.dropped
	}
	ended, err := e.collect(ctx, leave)
	switch {
	case err != nil:
		return runtime.Report{}, err
	case ended.Work != e.work:
		return runtime.Report{}, errOtherTask(e.ticket)
	}
	return ended.Report, ended.Error.err()
}

func (e *errand) collect(ctx, leave context.Context) (*outcome, error) {
	m, lasting := e.cluster.mail, context.WithoutCancel(ctx)
	changed, unwatch := m.Watch(e.ticket.key())
	defer unwatch()
	defer e.withdrawQuestion()

	for {
		if ended, err := read[outcome](lasting, m, e.ticket.item(reportSlot)); ended != nil || err != nil {
			return ended, err
		}
		cause, done := context.Cause(ctx), ctx.Done()
		if errors.Is(cause, runtime.ErrClosed) || leave.Err() != nil {
			return nil, runtime.ErrClosed
		}
		var err error
		if cause != nil {
			err, done = e.stop(lasting, cause), nil
		} else if !e.isNew {
			err = e.passQuestionOn(ctx)
		}
		if err == nil {
			err = e.keepGoing(lasting)
		}
		if err != nil {
			return nil, err
		}
		select {
		case <-changed:
		case <-done:
		case <-leave.Done():
		case <-time.After(min(time.Until(e.due), e.cluster.options.Heartbeat)):
		}
	}
}

// stop writes first, so that a parent that has been replaced cannot cancel its successor's children.
func (e *errand) stop(ctx context.Context, cause error) error {
	if e.stopped {
		return nil
	}
	e.stopped, e.due = true, time.Time{}
	return e.cluster.mail.send(ctx, e.ticket, stopSlot, causeOf(cause))
}

// keepGoing tells Temporal again now and then, so that a workflow that was lost or terminated comes back.
func (e *errand) keepGoing(ctx context.Context) error {
	c := e.cluster
	if err := e.checkWorkers(ctx); err != nil || time.Now().Before(e.due) {
		return err
	}
	if !e.isNew && e.isPruned(ctx) {
		return errors.New("the run was pruned before its result was read")
	}
	err := c.enqueue(ctx, e.ticket, e.stopped)
	if e.isNew && isRefusal(err) {
		return errors.Join(fmt.Errorf("the instance was refused by Temporal: %w", err), c.mail.Delete(ctx, e.ticket.spent()...))
	}
	if e.isNew, e.due = false, time.Now().Add(6*c.options.Heartbeat); err != nil {
		c.options.Logger.Warn("Temporal does not answer", "run", e.ticket.Run, "path", e.ticket.Path, "error", err)
		e.due = time.Now().Add(time.Second)
	}
	return nil
}

// isPruned looks at the spec first, since a worker removes that only after it has reported.
func (e *errand) isPruned(ctx context.Context) bool {
	for _, s := range []slot{specSlot, reportSlot} {
		if _, err := e.cluster.mail.Item(ctx, e.ticket.item(s)); !errors.Is(err, store.ErrNoItem) {
			return false
		}
	}
	return true
}

// checkWorkers stops a run that has lost all workers with its workspace. If there
// is none even to end it, it stays in the queue, to end when one comes.
func (e *errand) checkWorkers(ctx context.Context) error {
	if !e.fromOutside {
		return nil
	}
	roster := &e.cluster.roster
	lack := roster.require(ctx, e.ticket.Workspace)
	if !errors.Is(lack, ErrNoWorker) {
		e.missed = time.Time{}
		return nil
	} else if e.missed.IsZero() {
		// After an outage of the store, no worker has had its say yet.
		e.missed = time.Now()
	}
	if time.Since(e.missed) < e.cluster.options.Patience {
		return nil
	}
	if err := e.stop(ctx, abi.Failf(abi.Cancelled, "%v", lack)); err != nil {
		return err
	}
	return roster.require(ctx, "")
}

func pause(ctx context.Context, span time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(span):
	}
}
