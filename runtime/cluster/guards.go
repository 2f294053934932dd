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

// guardedLedger keeps the account of an instance that is given up open for its next worker.
type guardedLedger struct {
	ledger.Ledger
	runtime *Runtime
}

func (g guardedLedger) Close(ctx context.Context, account string) (usage abi.Usage, err error) {
	in := residentIn(ctx)
	if in == nil {
		return g.Ledger.Close(ctx, account)
	}
	if in.lostSight && in.dropped.Err() == nil {
		err = g.runtime.stopStragglers(ctx, in)
	}
	if in.dropped.Err() != nil {
		return usage, errDropped
	}
	if err == nil {
		usage, err = g.Ledger.Close(ctx, account)
	}
	// An ending would be final, with an account that its parent could never close.
	if err != nil && !errors.Is(err, ledger.ErrUnknown) {
		in.drop()
	}
	return usage, err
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
		defer in.setStaked(false)
	}
	return g.Journal.Conclude(ctx, w, seq, outcome)
}

func (g guardedJournal) End(ctx context.Context, w journal.Writer, ending journal.Ending) error {
	in := residentIn(ctx)
	if in != nil && in.dropped.Err() != nil {
		return errDropped
	}
	err := g.Journal.End(ctx, w, ending)
	if in != nil && err != nil {
		in.drop()
	}
	return err
}

// publish leaves out the last event of an instance that goes on elsewhere.
func (r *Runtime) publish(receive func(runtime.Event)) func(runtime.Event) {
	return func(event runtime.Event) {
		if in, here := r.residents.Load(place(event.Run, event.Path)); here && event.Kind == runtime.Finished && in.(*resident).dropped.Err() != nil {
			return
		}
		// Workers write at their own pace, and a child's events must lie between these two of its parent's.
		if r.cluster.feed.Publish(event); event.Kind == runtime.Started || event.Kind == runtime.Finished {
			_ = r.cluster.feed.Flush(context.Background())
		}
		if receive != nil {
			receive(event)
		}
	}
}
