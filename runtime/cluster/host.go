package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

// host takes an instance from its claim to its report. After an error, it is tried again.
func (s *shift) host(ctx context.Context, in *resident) error {
	t, m := in.ticket, s.cluster.mail
	changed, unwatch := m.Watch(t.key())
	defer unwatch()
	if ended, err := read[struct{}](ctx, m, t.item(reportSlot)); err != nil {
		return err
	} else if ended != nil {
		return errors.Join(m.Announce(ctx, t.key()), m.Delete(ctx, t.spent()...))
	}
	spec, err := read[runtime.Spec](ctx, m, t.item(specSlot))
	if spec == nil {
		return err
	}
	if err := in.slot.sit(in.dropped); err != nil {
		return err
	}
	defer in.slot.stand()
	if ctx, err = s.claim(ctx, in, spec); err != nil {
		return err
	}

	report, err := s.launch(ctx, in, *spec, changed)
	if in.dropped.Err() != nil {
		return errDropped
	}
	if err != nil {
		if err := s.windUp(ctx, *spec, err); err != nil {
			return err
		}
	}
	// Only a parent's host has any use for what was read.
	if t.Path == rootPath {
		report.Sources = nil
	}
	if err := m.send(ctx, t, reportSlot, outcome{spec.Work, report, causeOf(err)}); err != nil {
		return err
	}
	return m.Delete(ctx, leftovers(t, report.Result.Usage.Children)...)
}

// claim shuts out whoever had the instance before, and only then may its journal be read.
func (s *shift) claim(ctx context.Context, in *resident, spec *runtime.Spec) (context.Context, error) {
	t, m := in.ticket, s.cluster.mail
	ctx, number, err := m.Claim(ctx, t.Run, t.key())
	if err != nil || number == 1 {
		return ctx, err
	}
	spec.Takeover, in.lostSight = number-1, true
	s.cluster.options.Logger.Info("taking an instance over", "run", t.Run, "path", t.Path, "takeover", spec.Takeover)
	return ctx, errors.Join(m.withdrawLostPleas(ctx, t), m.Announce(ctx, t.key()))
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
	heed := func() error {
		stop, err := read[cause](ctx, s.cluster.mail, in.ticket.item(stopSlot))
		if stop != nil {
			cancel(stop.err())
		}
		return err
	}
	if err := heed(); err != nil {
		return runtime.Report{}, err
	}
	go func() {
		for {
			select {
			case <-running.Done():
				return
			case <-changed:
			case <-time.After(s.cluster.options.Heartbeat):
			}
			if held, err := s.cluster.mail.Holds(ctx); err == nil && !held {
				in.drop()
			}
			_ = heed()
		}
	}()
	return s.Launch(running, spec, s.askLauncher)
}

// windUp closes what an earlier worker left open of an instance that cannot start here.
func (s *shift) windUp(ctx context.Context, spec runtime.Spec, fault error) error {
	if spec.Takeover == 0 {
		return nil
	}
	m := s.cluster.mail
	usage, err := guardedLedger{m.Ledger(), s.Runtime}.Close(ctx, spec.Run+"/"+spec.Path)
	if err != nil && !errors.Is(err, ledger.ErrUnknown) {
		return err
	}
	records, err := m.Records(ctx, spec.Run)
	if errors.Is(err, journal.ErrNotFound) {
		return nil
	}
	var last journal.Record
	for _, record := range records {
		if record.Start.Path == spec.Path && record.Start.Attempt == spec.Attempt {
			last = record
		}
	}
	if last.Start.Path == "" || last.Ending != nil {
		return err
	}
	failure := abi.Failf(abi.Cancelled, "its worker was lost, and no other could start it: %v", fault)
	result := abi.Result{RunID: spec.Run, Agent: spec.Agent.Manifest.Name, Status: abi.Failed, Failure: failure, Usage: usage}
	return m.End(ctx, last.Writer, journal.Ending{Result: result, Time: time.Now(), Imposed: true})
}

// leftovers are the letters of an instance that has reported, and of its children, of which there are at most so many.
func leftovers(t ticket, children int64) []store.ItemName {
	names, child := t.spent(), t
	for handle := range children {
		child.Path = fmt.Sprintf("%s.%d", t.Path, handle+1)
		names = append(append(names, child.spent()...), child.item(reportSlot))
	}
	return names
}
