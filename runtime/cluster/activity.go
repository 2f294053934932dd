package cluster

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime"
)

var (
	errCancelledInTemporal = abi.Failf(abi.Cancelled, "its workflow was cancelled in Temporal")
	errLostTooOften        = abi.Failf(abi.Cancelled, "it lost its worker %d times", maxLosses)
)

// run is the activity that runs one instance.
func (s *shift) run(ctx context.Context, t ticket) error {
	return s.attend(ctx, t, &seat{slots: s.slots, isRoot: t.Path == lineage.Root}, nil)
}

// end is the activity that ends an instance without running it, for which it needs no slot and no workspace.
func (s *shift) end(ctx context.Context, t ticket, cancelled bool) error {
	if cancelled {
		return s.attend(ctx, t, nil, errCancelledInTemporal)
	}
	return s.attend(ctx, t, nil, errLostTooOften)
}

// attend goes on when Temporal loses sight of the activity, as on a restart: that costs no
// model call, and the store's claim already keeps two workers from running one instance.
func (s *shift) attend(ctx context.Context, t ticket, slot *seat, stop error) error {
	lasting := context.WithoutCancel(ctx)
	defer s.beat(lasting)()
	// A worker that was paused may hold a task that another has long been given.
	if err := ctx.Err(); err != nil {
		return err
	}
	if stop != nil {
		if err := s.stopIfFiled(lasting, t, stop); err != nil {
			return s.explain(t, err)
		}
	}
	defer context.AfterFunc(ctx, func() {
		if temporal.IsCanceledError(context.Cause(ctx)) {
			_ = s.stopIfFiled(lasting, t, errCancelledInTemporal)
		}
	})()

	in := &resident{ticket: t, slot: slot, done: make(chan struct{})}
	in.dropped, in.drop = context.WithCancel(s.overdue)
	defer in.drop()
	defer context.AfterFunc(s.leaving, in.leave)()
	// A cancel must not wait for a slot that other runs hold.
	waiting, giveUp := context.WithCancel(ctx)
	defer giveUp()
	context.AfterFunc(in.dropped, giveUp)
	if err := s.moveIn(waiting, in); err != nil {
		return s.explain(t, err)
	}
	defer close(in.done)
	defer s.residents.Delete(place(t.Run, t.Path))
	if err := slot.sit(waiting); err != nil {
		return s.explain(t, err)
	}
	defer slot.stand()
	return s.explain(t, s.host(context.WithValue(lasting, residentKey{}, in), in))
}

func (s *shift) stopIfFiled(ctx context.Context, t ticket, cause error) error {
	m := s.cluster.mail
	if filed, err := m.has(ctx, t.item(specSlot)); !filed {
		return err
	}
	return m.send(ctx, t, stopSlot, causeOf(cause))
}

// beat sends its first heartbeat before it returns.
func (s *shift) beat(ctx context.Context) (stop func()) {
	activity.RecordHeartbeat(ctx)
	beating, stop := context.WithCancel(ctx)
	go func() {
		for ticks := time.Tick(s.cluster.options.Heartbeat / 4); ; activity.RecordHeartbeat(ctx) {
			select {
			case <-ticks:
			case <-beating.Done():
				return
			}
		}
	}()
	return stop
}

// moveIn waits for an earlier go at the instance that is still here.
func (s *shift) moveIn(ctx context.Context, in *resident) error {
	for {
		earlier, taken := s.residents.LoadOrStore(place(in.ticket.Run, in.ticket.Path), in)
		if !taken {
			return nil
		}
		resume := in.idle()
		select {
		case <-earlier.(*resident).done:
		case <-ctx.Done():
		}
		if resume(); ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// explain logs a fault here, and tells Temporal only that there was one: its history holds nothing but ids.
func (s *shift) explain(t ticket, err error) error {
	switch {
	case err == nil:
		return nil
	case s.leaving.Err() != nil:
		return temporal.NewApplicationErrorWithOptions("the worker is stopping", handedOver, temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})
	case !errors.Is(err, runtime.ErrClosed):
		s.cluster.options.Logger.Warn("an instance is left to another try", "run", t.Run, "path", t.Path, "error", err)
	}
	return temporal.NewApplicationErrorWithOptions("the worker gave the instance up: see its log", "", temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})
}
