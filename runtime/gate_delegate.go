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
	var children []*child
	for i, task := range x.Tasks {
		c := &child{handle: g.family.born + i, spawned: spawned, done: make(chan struct{})}
		var err error
		if c.spec, err = g.childSpec(task, c.handle); err == nil {
			err = g.holdSpec(x, c)
		}
		if err != nil {
			for _, built := range children {
				g.unhold(built.held)
			}
			return nil, err
		}
		children = append(children, c)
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

// holdSpec counts a task as it is decoded, which can be many times its JSON.
func (g *gate) holdSpec(x *exchange, c *child) error {
	grants := 2 * grantFuel(c.spec.PassOn[len(g.passOn):])
	size := childOverhead + briefSize(c.spec.Brief) + grants + 64*int64(len(c.spec.Use))
	if err := x.burn(16 * grants); err != nil {
		return err
	}
	if err := g.hold(size); err != nil {
		return err
	}
	c.held = size
	return nil
}

// childSpec gives a child its task, and nothing else of the parent's.
func (g *gate) childSpec(task abi.Task, handle int) (Spec, error) {
	if err := g.permitTask(task); err != nil {
		g.denials.note(host.AgentGrant, err)
		return Spec{}, err
	}
	agent, isOwnCode, err := g.resolve(task.Agent)
	if err != nil {
		return Spec{}, err
	}
	use, passOn, err := parseAllowed(task.Allow, nil, task.PassOn)
	if err != nil {
		return Spec{}, abi.Errorf(abi.BadRequest, "%v", err)
	}
	usable := g.passOn
	// Or else an agent could use what it may only pass on, by passing it to itself.
	if isOwnCode && len(g.passOn) > 0 {
		usable = g.spec.Use
		for _, list := range g.passOn[1:] {
			usable = usable.Narrow(list)
		}
	}
	inherited := g.limits
	if inherited.Depth--; inherited.Depth <= 0 {
		inherited.Depth = abi.None
	}
	path := g.spec.Path + "." + strconv.Itoa(handle)
	return Spec{
		Run: g.spec.Run, Path: path, Tenant: g.spec.Tenant, Task: g.spec.Task, Account: g.account,
		Agent: agent, Brief: task.Brief, Use: usable.Narrow(use), PassOn: g.passOn.Narrow(passOn),
		Limits: inherited.Lower(task.Limits),
		Seed:   sha256.Sum256(append(g.spec.Seed[:], path...)),
	}, nil
}

// collect hands a child's result to the parent, whose evidence may now rest on what the child read.
func (g *gate) collect(c *child) (abi.Result, error) {
	g.unhold(c.held + g.shelf.Add(c.report.Sources...))
	return c.report.Result, c.lost
}
