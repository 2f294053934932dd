package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

// maxOutage is below the store's own patience, so that an instance is given up before a write that failed can end it.
const maxOutage = 90 * time.Second

// host takes an instance from its claim to its report. After an error, it is tried again.
func (s *shift) host(ctx context.Context, in *resident) error {
	t, m := in.ticket, s.cluster.mail
	changed, unwatch := m.Watch(t.key())
	defer unwatch()
	// The claim comes before all reading. What a worker read before a pause may be of an attempt that is over.
	ctx, takeover, err := s.claim(ctx, in)
	if err != nil {
		return err
	}
	if ended, err := m.has(ctx, t.item(reportSlot)); err != nil {
		return err
	} else if ended {
		return m.Delete(ctx, t.spent()...)
	}
	spec, err := read[runtime.Spec](ctx, m, t.item(specSlot))
	if spec == nil {
		return err
	}
	if spec.Takeover = takeover; takeover > 0 {
		s.cluster.options.Logger.Info("taking an instance over", "run", t.Run, "path", t.Path, "takeover", takeover)
	}

	report, fault := s.launch(ctx, in, *spec, changed)
	if in.goesOn() {
		return errDropped
	}
	bill, err := s.windUp(ctx, in, *spec, report, fault)
	if err != nil {
		return err
	}
	// Only a parent's host has any use for what was read.
	if t.Path == lineage.Root {
		report.Sources = nil
	}
	if children := max(bill.Children, report.Result.Usage.Children); children > 0 {
		if err := m.Delete(ctx, childrensLetters(t, children)...); err != nil {
			return err
		}
	}
	if err := m.send(ctx, t, reportSlot, outcome{spec.Work, report, causeOf(fault)}); err != nil {
		return err
	}
	return m.Delete(ctx, t.spent()...)
}

// claim shuts out whoever had the instance before, and says how many have.
func (s *shift) claim(ctx context.Context, in *resident) (_ context.Context, takeover int, _ error) {
	t, m := in.ticket, s.cluster.mail
	ctx, number, err := m.Claim(ctx, t.Run, t.key())
	if err != nil || number == 1 {
		return ctx, 0, err
	}
	in.lostSight.Store(true)
	return ctx, number - 1, errors.Join(m.withdrawLostPleas(ctx, t), m.Announce(ctx, t.key()))
}

func (s *shift) launch(ctx context.Context, in *resident, spec runtime.Spec, changed <-chan struct{}) (runtime.Report, error) {
	release, err := s.modules.use(ctx, spec.Agent.Module)
	if err != nil {
		return runtime.Report{}, err
	}
	defer release()
	running, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(in.dropped, func() { cancel(runtime.ErrClosed) })()
	heed := func(ctx context.Context) error {
		stop, err := read[cause](ctx, s.cluster.mail, in.ticket.item(stopSlot))
		if stop != nil {
			cancel(stop.err())
		}
		return err
	}
	if err := heed(ctx); err != nil {
		in.drop()
		return runtime.Report{}, err
	}
	go func() {
		for {
			select {
			case <-running.Done():
				return
			case <-changed:
			case <-time.After(min(s.cluster.options.Heartbeat, s.cluster.outage/9)):
			}
			ctx, done := context.WithTimeout(ctx, s.cluster.outage)
			if held, err := s.cluster.mail.Holds(ctx); err != nil || !held || heed(ctx) != nil {
				in.drop()
			}
			done()
		}
	}()
	return s.Launch(running, spec, s.askLauncher)
}

// windUp closes the account, and any record that an earlier worker left open of an instance that could not start here.
func (s *shift) windUp(ctx context.Context, in *resident, spec runtime.Spec, report runtime.Report, fault error) (abi.Usage, error) {
	m := s.cluster.mail
	if err := s.stopStragglers(ctx, in); err != nil {
		return abi.Usage{}, err
	}
	bill, err := m.Ledger().Close(ctx, place(spec.Run, spec.Path))
	if err != nil && !errors.Is(err, ledger.ErrUnknown) {
		return bill, err
	} else if in.ended || spec.Takeover == 0 {
		return bill, nil
	}
	records, err := m.Records(ctx, spec.Run)
	if errors.Is(err, journal.ErrNotFound) {
		return bill, nil
	}
	var last journal.Record
	for _, record := range records {
		if record.Start.Path == spec.Path && record.Start.Attempt == spec.Attempt {
			last = record
		}
	}
	if last.Start.Path == "" || last.Ending != nil {
		return bill, err
	}
	if fault != nil {
		failure := abi.Failf(abi.Cancelled, "its worker was lost, and no other could start it: %v", fault)
		report.Result = abi.Result{RunID: spec.Run, Agent: spec.Agent.Manifest.Name, Status: abi.Failed, Failure: failure, Usage: bill}
	}
	return bill, m.End(ctx, last.Writer, journal.Ending{Result: report.Result, Time: time.Now(), Imposed: true})
}

// childrensLetters are of no use once their parent has ended. It had at most so many children.
func childrensLetters(t ticket, children int64) (names []store.ItemName) {
	child := t
	for handle := range children {
		child.Path = lineage.Child(t.Path, int(handle)+1)
		names = append(append(names, child.spent()...), child.item(reportSlot))
	}
	return names
}
