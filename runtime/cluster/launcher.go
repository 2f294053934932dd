package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

type asker = func(context.Context, runtime.Report) ([]string, error)

// A launcher hands instances to the workers. To launch one again is to join it.
type launcher struct{ *Runtime }

// Launch implements [runtime.Launcher].
func (l launcher) Launch(ctx context.Context, spec runtime.Spec, ask asker) (_ runtime.Report, err error) {
	e := &errand{cluster: l.cluster, ticket: ticketOf(spec), work: spec.Work, ask: ask}
	lasting := context.WithoutCancel(ctx)
	if parent := residentIn(ctx); parent != nil {
		defer parent.idle()()
		defer func() { parent.noteFault(err) }()
	} else {
		if e.ticket, err = l.rootToJoin(lasting, e.ticket); err != nil {
			return runtime.Report{}, err
		}
		e.fromOutside = true
		defer l.serveApprovals(ctx, e.ticket)()
	}
	if e.ticket == ticketOf(spec) {
		if e.isNew, err = l.file(lasting, spec, e.fromOutside); err != nil {
			return runtime.Report{}, err
		}
	}
	return e.await(ctx)
}

// rootToJoin keeps a resume from starting a second attempt beside one that still goes on.
func (l launcher) rootToJoin(ctx context.Context, t ticket) (ticket, error) {
	if t.Path != lineage.Root || t.Attempt == 0 {
		return t, nil
	}
	last, m := t, l.cluster.mail
	last.Attempt--
	if ended, err := m.has(ctx, last.item(reportSlot)); ended || err != nil {
		return t, err
	}
	if going, err := m.has(ctx, last.item(specSlot)); !going {
		return t, err
	}
	return last, nil
}

// file puts a spec and its module where workers find them, unless they are there.
func (l launcher) file(ctx context.Context, spec runtime.Spec, fromOutside bool) (isNew bool, err error) {
	t, m := ticketOf(spec), l.cluster.mail
	if fromOutside {
		if filed, err := m.has(ctx, t.item(specSlot)); filed || err != nil {
			return false, err
		}
		if err := l.cluster.roster.require(ctx, t.Workspace); err != nil {
			return false, err
		}
		// An earlier try may have ended before the journal had any of it, as on a spent quota.
		if err := m.Delete(ctx, t.item(reportSlot), t.item(stopSlot)); err != nil {
			return false, err
		}
	}
	item := store.Item{ItemName: t.item(specSlot), Run: t.Run, Module: spec.Agent.Module}
	if item.Value, err = abi.Encode(spec); err != nil {
		return false, err
	}
	if _, err = m.Put(ctx, item, nil); errors.Is(err, journal.ErrNotFound) {
		module, kept := l.Module(spec.Agent.Module)
		if !kept {
			return false, abi.Failf(abi.InvalidModule, "the module of the agent %.40q is not loaded", spec.Agent.Manifest.Name)
		}
		_, err = m.Put(ctx, item, module)
	}
	if !errors.Is(err, store.ErrStale) {
		return err == nil, err
	}
	filed, err := read[struct{ Work string }](ctx, m, item.ItemName)
	if filed != nil && filed.Work != spec.Work {
		err = errOtherTask(t)
	}
	return false, err
}

// errOtherTask is for a parent that, once taken over, was refused a child that it had begun before.
func errOtherTask(t ticket) error {
	return fmt.Errorf("the place %s was given to another task before the parent's worker was lost", t.Path)
}

// stopStragglers ends the children that an instance launched and then lost sight of, and waits for their bills.
func (r *Runtime) stopStragglers(ctx context.Context, parent *resident) error {
	if parent.dropped.Err() != nil || !parent.lostSight.Swap(false) {
		return nil
	}
	filed, err := r.cluster.mail.Items(ctx, store.ItemFilter{Tenant: &parent.ticket.Tenant, Kind: string(specSlot), Prefix: parent.ticket.childPrefix()})
	if err != nil {
		return err
	}
	orphaned, stop := context.WithCancelCause(ctx)
	stop(lineage.ErrOrphaned)
	faults := make(chan error, len(filed))
	for _, item := range filed {
		go func() {
			child, err := decode[ticket](item)
			if err == nil {
				_, err = (&errand{cluster: r.cluster, ticket: *child}).collect(orphaned, parent.dropped)
			}
			faults <- err
		}()
	}
	defer parent.idle()()
	for range filed {
		err = errors.Join(err, <-faults)
	}
	return err
}
