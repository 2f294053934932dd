package runtime

import (
	"context"
	"crypto/sha256"
	"strconv"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/ledger"
)

const (
	// childFuel is the price of the host's work to start an instance.
	childFuel = 1_000_000
	// childOverhead is what a child takes to wait in the queue, beside its task.
	childOverhead = 1 << 10
)

func (g *gate) delegate(x *exchange) ([]abi.Result, error) {
	children, err := g.startChildren(x, false)
	if err != nil {
		return nil, err
	}
	if err := g.whileIdle(x, func() {
		for _, child := range children {
			<-child.done
		}
	}); err != nil {
		return nil, err
	}
	results := make([]abi.Result, len(children))
	for i, child := range children {
		if results[i], err = g.collect(child); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (g *gate) spawn(x *exchange) ([]int, error) {
	children, err := g.startChildren(x, true)
	handles := make([]int, len(children))
	for i, child := range children {
		handles[i] = child.handle
	}
	return handles, err
}

func (g *gate) wait(x *exchange) (reply abi.WaitReply, err error) {
	if g.family.unclaimed == 0 {
		return reply, abi.Errorf(abi.NotFound, "there is no spawned child to wait for")
	}
	var next *child
	if err := g.whileIdle(x, func() { next = g.family.nextFinished() }); err != nil {
		return reply, err
	}
	reply.Handle = next.handle
	reply.Result, err = g.collect(next)
	return reply, err
}

// whileIdle waits for children, which end when the instance's context does.
func (g *gate) whileIdle(x *exchange, wait func()) error {
	if err := g.runtime.options.Ledger.ReturnFuel(g.books, g.account, x.instance.ReturnFuel()); err != nil {
		return err
	}
	g.lease.WhileIdle(wait)
	return context.Cause(g.ctx)
}

// startChildren starts all of a request's tasks, or none.
func (g *gate) startChildren(x *exchange, spawned bool) ([]*child, error) {
	count := int64(len(x.Tasks))
	if err := x.burn(count * (childFuel + grantFuel(g.use))); err != nil {
		return nil, err
	}
	// Refuse a flood of tasks before anything is built for each.
	share := x.size/count + childOverhead
	if err := g.hold(share * count); err != nil {
		return nil, err
	}
	children := make([]*child, count)
	for i, task := range x.Tasks {
		handle := g.family.born + i
		spec, err := g.childSpec(task, handle)
		if err != nil {
			g.unhold(share * count)
			return nil, err
		}
		children[i] = &child{handle: handle, spawned: spawned, spec: spec, held: share, done: make(chan struct{})}
	}
	if g.limits.Depth < 0 {
		depth := int64(strings.Count(g.spec.Path, "."))
		return nil, abi.Failf(abi.DepthExceeded, "an agent at depth %d may have no children", depth).Over("depth", depth, depth, 1)
	}
	if err := g.runtime.options.Ledger.Count(g.books, g.account, x.key, ledger.Children, count); err != nil {
		return nil, err
	}
	x.outcome.Charge.Children = count
	g.family.start(g, children)
	return children, nil
}

// childSpec gives a child its task, and nothing else of the parent's.
func (g *gate) childSpec(task abi.Task, handle int) (Spec, error) {
	if err := g.permitTask(task); err != nil {
		g.denials.note(host.AgentGrant, err)
		return Spec{}, err
	}
	agent, err := g.resolve(task.Agent)
	if err != nil {
		return Spec{}, err
	}
	use, passOn, err := parseAllowed(task.Allow, task.PassOn)
	if err != nil {
		return Spec{}, abi.Errorf(abi.BadRequest, "%v", err)
	}
	inherited := g.limits
	if inherited.Depth--; inherited.Depth <= 0 {
		inherited.Depth = abi.None
	}
	path := g.spec.Path + "." + strconv.Itoa(handle)
	return Spec{
		Run: g.spec.Run, Path: path, Tenant: g.spec.Tenant, Task: g.spec.Task, Account: g.account,
		Agent: agent, Brief: task.Brief, Use: g.passOn.Narrow(use), PassOn: g.passOn.Narrow(passOn),
		Limits: inherited.Lower(task.Limits),
		Seed:   sha256.Sum256(append(g.spec.Seed[:], path...)),
	}, nil
}

// collect hands a child's result to the parent, whose evidence may now rest on what the child read.
func (g *gate) collect(c *child) (abi.Result, error) {
	g.unhold(c.held + g.shelf.Add(c.report.Sources...))
	return c.report.Result, c.lost
}
