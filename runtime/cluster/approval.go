package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/store"
)

const approvalKind = "cluster.approval"

// A plea is an approval on its way from a worker to the process that started the run, and back.
type plea struct {
	Approval runtime.Approval `json:"approval"`
	Approved *bool            `json:"approved,omitempty"`
}

// pleasUnder begins the keys of a subtree's pleas, and with a slash those of the instance's own.
func (t ticket) pleasUnder() string { return fmt.Sprintf("%s@%d/%s.", t.Run, t.Attempt, t.Path) }

func (t ticket) pleaTopic() string { return t.Run + "/approvals" }

// askApproval is a worker's side. It refuses on any fault.
func (r *Runtime) askApproval(ctx context.Context, approval runtime.Approval) bool {
	in := residentIn(ctx)
	if in == nil {
		return r.approve != nil && r.approve(ctx, approval)
	}
	defer in.idle()()
	m, t, lasting := r.cluster.mail, in.ticket, context.WithoutCancel(ctx)
	name := store.ItemName{Tenant: t.Tenant, Kind: approvalKind, Key: t.pleasUnder() + "/" + rand.Text()}
	defer func() { _ = m.withdraw(lasting, t, name) }()
	decided, err := awaitLetter(ctx, r.cluster, name, t.pleaTopic(), func() error {
		return m.post(lasting, store.Item{ItemName: name, Run: t.Run}, plea{Approval: approval}, t.pleaTopic())
	}, func(p *plea) bool { return p.Approved != nil })
	return err == nil && *decided.Approved
}

func (m mail) withdraw(ctx context.Context, t ticket, pleas ...store.ItemName) error {
	if err := m.Delete(ctx, pleas...); err != nil {
		return err
	}
	return m.Announce(ctx, t.pleaTopic())
}

// withdrawLostPleas is for those that an instance made on its last worker.
func (m mail) withdrawLostPleas(ctx context.Context, t ticket) error {
	items, err := m.Items(ctx, store.ItemFilter{Tenant: &t.Tenant, Kind: approvalKind, Prefix: t.pleasUnder() + "/"})
	for _, item := range items {
		if err := m.withdraw(ctx, t, item.ItemName); err != nil {
			return err
		}
	}
	return err
}

// serveApprovals decides the pleas of an instance and its descendants until stop.
func (r *Runtime) serveApprovals(ctx context.Context, t ticket) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	m := r.cluster.mail
	changed, unwatch := m.Watch(t.pleaTopic())
	var deciding sync.WaitGroup
	deciding.Go(func() {
		open := map[string]context.CancelFunc{}
		for ctx.Err() == nil {
			if items, err := m.Items(ctx, store.ItemFilter{Tenant: &t.Tenant, Kind: approvalKind, Prefix: t.pleasUnder()}); err == nil {
				still := map[string]context.CancelFunc{}
				for _, item := range items {
					if still[item.Key] = open[item.Key]; still[item.Key] == nil {
						ctx, withdraw := context.WithCancel(ctx)
						still[item.Key] = withdraw
						deciding.Go(func() { r.decide(ctx, t, item) })
					}
					delete(open, item.Key)
				}
				for _, withdraw := range open {
					withdraw()
				}
				open = still
			}
			select {
			case <-changed:
			case <-ctx.Done():
			case <-time.After(r.cluster.options.Heartbeat):
			}
		}
	})
	return func() {
		cancel()
		deciding.Wait()
		unwatch()
	}
}

func (r *Runtime) decide(ctx context.Context, t ticket, item store.Item) {
	p, err := decode[plea](item)
	if err != nil || p.Approved != nil {
		return
	}
	p.Approved = new(r.approve != nil && r.approve(ctx, p.Approval))
	for ctx.Err() == nil && r.cluster.mail.post(context.WithoutCancel(ctx), item, p, t.pleaTopic()) != nil {
		pause(ctx, time.Second)
	}
}
