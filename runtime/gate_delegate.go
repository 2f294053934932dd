package runtime

import (
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/ledger"
)

const (
	// childFuel is the price of the host's work to start an instance.
	childFuel = 1_000_000
	// childOverhead is what a child takes to wait in the queue, beside its task.
	childOverhead = 1 << 10
)

func (g *gate) delegate(x *exchange) (_ []abi.Result, err error) {
	children := x.started
	if children == nil {
		if children, err = g.startChildren(x); err != nil {
			return nil, err
		}
	}
	all := make([]*news, len(children))
	if err := g.whileIdle(x, g.watch.Idle, func() {
		for i, c := range children {
			_, all[i] = g.family.take(c)
		}
	}); err != nil {
		return nil, err
	}
	results := make([]abi.Result, len(children))
	for i, c := range children {
		if results[i], err = g.collect(c, all[i]); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (g *gate) spawn(x *exchange) ([]int, error) {
	children, err := g.startChildren(x)
	handles := make([]int, len(children))
	for i, c := range children {
		handles[i] = c.handle
	}
	return handles, err
}

func (g *gate) wait(x *exchange) (reply abi.WaitReply, err error) {
	if g.family.due == 0 {
		return reply, abi.Errorf(abi.NotFound, "there is no spawned child to wait for")
	}
	var next *child
	var latest *news
	if err := g.whileIdle(x, g.watch.Idle, func() { next, latest = g.family.take(nil) }); err != nil {
		return reply, err
	}
	reply.Handle = next.handle
	reply.Result, err = g.collect(next, latest)
	return reply, err
}

func (g *gate) cancel(x *exchange) error {
	c, err := g.child(x.Handle)
	if err != nil {
		return err
	}
	return g.whileIdle(x, g.watch.Idle, func() { g.family.stop(c) })
}

// whileIdle waits for others, who stop when the instance's context ends.
func (g *gate) whileIdle(x *exchange, timed func(wait func()), wait func()) error {
	if err := g.runtime.options.Ledger.ReturnFuel(g.books, g.account, x.machine.ReturnFuel()); err != nil {
		return err
	}
	g.lease.WhileIdle(func() { timed(wait) })
	return g.ended()
}

// startChildren starts all of a request's tasks, or none.
func (g *gate) startChildren(x *exchange) (_ []*child, err error) {
	count := int64(len(x.Tasks))
	if err := x.burn(count * (childFuel + grantFuel(g.use))); err != nil {
		return nil, err
	}
	var children []*child
	defer func() {
		if err == nil {
			return
		}
		for _, c := range children {
			g.unhold(c.held)
			g.countWork(c.spec.Work, -1)
		}
	}()
	for _, task := range x.Tasks {
		if err := g.permitTask(x, task); err != nil {
			return nil, err
		}
	}
	if g.limits.Depth < 0 {
		depth := int64(strings.Count(g.spec.Path, "."))
		return nil, abi.Failf(abi.DepthExceeded, "an agent at depth %d may have no children", depth).Over("depth", depth, depth, 1)
	}
	for i, task := range x.Tasks {
		c := &child{handle: len(g.family.children) + i + 1}
		if c.spec, err = g.childSpec(x, task, c.handle); err != nil {
			return nil, err
		}
		if err := g.holdSpec(x, c); err != nil {
			return nil, err
		}
		children = append(children, c)
		g.countWork(c.spec.Work, 1)
	}
	if err := g.runtime.options.Ledger.Count(g.books, g.account, x.key, ledger.Children, count); err != nil {
		return nil, err
	}
	if x.taped == nil {
		x.outcome.Charge.Children = count
	}
	g.family.start(g, children, x.Op == abi.OpSpawn)
	return children, nil
}

// holdSpec counts a task as it is decoded, which can be many times its JSON.
func (g *gate) holdSpec(x *exchange, c *child) error {
	grants := 2 * grantFuel(c.spec.PassOn[len(g.passOn):])
	size := childOverhead + briefSize(c.spec.Brief) + inheritedSize(c.spec) + grants + 64*int64(len(c.spec.Use))
	if err := x.burn(16 * grants); err != nil {
		return err
	}
	if err := g.hold(size); err != nil {
		return err
	}
	c.held = size
	return nil
}
