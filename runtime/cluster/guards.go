package cluster

import (
	"context"
	"errors"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
)

var errDropped = errors.New("the worker has given the instance up")

// guardedLedger keeps an account open until its instance's ending is recorded. A
// worker that took over between the two would charge its children and fuel again.
type guardedLedger struct {
	ledger.Ledger
	runtime *Runtime
}

// Reserve counts a model call, so the worker must stay to make it.
func (g guardedLedger) Reserve(ctx context.Context, account string, call ledger.Call) (int64, error) {
	if in := residentIn(ctx); in != nil && !in.setStaked(true) {
		return 0, errDropped
	}
	return g.Ledger.Reserve(ctx, account, call)
}

func (g guardedLedger) Settle(ctx context.Context, account string, use ledger.Use, commit func(context.Context) error) error {
	err := g.Ledger.Settle(ctx, account, use, commit)
	if in := residentIn(ctx); in != nil && err != nil {
		in.unsettled.Store(true)
	}
	return err
}

func (g guardedLedger) Close(ctx context.Context, account string) (abi.Usage, error) {
	in := residentIn(ctx)
	if in == nil {
		return g.Ledger.Close(ctx, account)
	}
	var balance ledger.Balance
	err := g.runtime.stopStragglers(ctx, in)
	switch {
	case err != nil:
	case !in.setStaked(true):
		err = errDropped
	case in.unsettled.Load():
		// Only closing charges a reservation that is still open.
		balance.Usage, err = g.Ledger.Close(ctx, account)
	default:
		balance, err = g.Balance(ctx, account)
	}
	// An ending would be final, with a bill that is wrong.
	if err != nil && !errors.Is(err, ledger.ErrUnknown) {
		in.drop()
	}
	return balance.Usage, err
}

// guardedJournal keeps its record open likewise, and knows when it can be given up without loss.
type guardedJournal struct{ journal.Journal }

func (g guardedJournal) Stake(ctx context.Context, w journal.Writer, seq int, most abi.Usage) error {
	in := residentIn(ctx)
	if awaitsApproval := most == (abi.Usage{}); in != nil && awaitsApproval {
		defer in.setStaked(false)
	} else if in != nil && !in.setStaked(true) {
		return errDropped
	}
	return g.Journal.Stake(ctx, w, seq, most)
}

func (g guardedJournal) Conclude(ctx context.Context, w journal.Writer, seq int, outcome journal.Outcome) error {
	if in := residentIn(ctx); in != nil {
		// The reply may be of the drop's own making, such as the failure of a child that goes on.
		if in.dropped.Err() != nil && !in.isStaked() {
			return errDropped
		}
		defer in.setStaked(false)
	}
	return g.Journal.Conclude(ctx, w, seq, outcome)
}

func (g guardedJournal) End(ctx context.Context, w journal.Writer, ending journal.Ending) error {
	in := residentIn(ctx)
	if in == nil {
		return g.Journal.End(ctx, w, ending)
	} else if in.dropped.Err() != nil {
		return errDropped
	}
	err := g.Journal.End(ctx, w, ending)
	if in.ended = err == nil; !in.ended {
		in.drop()
	}
	return err
}

// publish leaves out the last event of an instance that goes on elsewhere.
func (r *Runtime) publish(receive func(runtime.Event)) func(runtime.Event) {
	return func(event runtime.Event) {
		if in, here := r.residents.Load(place(event.Run, event.Path)); here && event.Kind == runtime.Finished && in.(*resident).goesOn() {
			return
		}
		// Processes write at their own pace, and others' events follow from these.
		if r.cluster.feed.Publish(event); event.Kind == runtime.Started || event.Kind == runtime.Asked || event.Kind == runtime.Finished {
			_ = r.cluster.feed.Flush(context.Background())
		}
		if receive != nil {
			receive(event)
		}
	}
}
