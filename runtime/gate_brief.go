package runtime

import (
	"time"

	"github.com/airlock/airlock/abi"
)

func (g *gate) brief(x *exchange) (abi.BriefReply, error) {
	reply := abi.BriefReply{Brief: g.spec.Brief, Entry: g.spec.Agent.Entry, Config: g.spec.Agent.Config, Tools: []abi.ToolDef{}}
	for _, tool := range g.runtime.tools.sorted {
		if widest, _ := g.use.Approved(tool.spec.Name); tool.reachable(widest.Scope(tool.spec.Name)) {
			reply.Tools = append(reply.Tools, tool.spec.ToolDef)
		}
	}
	if err := x.burn(grantFuel(g.use) * int64(1+len(g.runtime.tools.sorted))); err != nil {
		return reply, err
	}
	var err error
	reply.Agents, err = g.reachableAgents(x)
	return reply, err
}

// budget returns what is left of each limit.
func (g *gate) budget() (abi.Limits, error) {
	balance, err := g.runtime.options.Ledger.Balance(g.books, g.account)
	left := balance.Left
	left.Depth, left.Parallel, left.Memory = g.limits.Depth, g.limits.Parallel, g.limits.Memory
	if deadline, bounded := g.ctx.Deadline(); bounded {
		left.Timeout = max(time.Until(deadline).Truncate(time.Millisecond), time.Millisecond)
	}
	return left, err
}
