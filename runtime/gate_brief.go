package runtime

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

func (g *gate) brief(x *exchange) (reply abi.BriefReply, err error) {
	if err := x.burn(grantFuel(g.use) * int64(2+len(g.runtime.tools.sorted))); err != nil {
		return reply, err
	}
	if g.told == nil {
		if err := g.completeBrief(x); err != nil {
			return reply, err
		}
	}
	reply = abi.BriefReply{
		Brief: *g.told, Entry: g.spec.Agent.Entry, Config: g.spec.Agent.Config, Tools: []abi.ToolDef{},
		Task: g.spec.Task, MayFork: g.limits.Depth >= 0 && g.mayFork(), Fork: g.spec.Fork,
	}
	for _, tool := range g.runtime.tools.sorted {
		if widest, _ := g.use.Approved(tool.spec.Name); tool.reachable(widest.Scope(tool.spec.Name)) {
			reply.Tools = append(reply.Tools, tool.spec.ToolDef)
		}
	}
	reply.Agents, err = g.reachableAgents(x)
	return reply, err
}

// completeBrief adds what the host knows: which resources have changed, and what memory holds.
func (g *gate) completeBrief(x *exchange) error {
	brief := g.spec.Brief
	brief.Resources = slices.Clone(brief.Resources)
	if err := g.markChanged(x, brief.Resources); err != nil {
		return err
	}
	if err := g.pin(x, g.use, brief.Resources); err != nil {
		return err
	}
	for _, tool := range g.runtime.tools.sorted {
		recaller, can := tool.Tool.(host.Recaller)
		if !can || !tool.reachable(g.use.Scope(tool.spec.Name)) {
			continue
		}
		recalled, err := invoke(g, x, tool, g.use, func(call host.Call) ([]abi.Recollection, error) {
			return recaller.Recall(g.ctx, call, g.spec.Brief, max(g.limits.Window, 0), g.runtime.models[""].counter.Text)
		})
		if refusal, ok := errors.AsType[*abi.Error](err); ok {
			return fmt.Errorf("recall from %s: %s", tool.spec.Name, refusal.Message)
		} else if err != nil {
			return err
		}
		for _, item := range recalled {
			brief.Recalled = append(brief.Recalled, abi.Recollection{Source: g.runtime.secrets.Text(item.Source), Text: g.runtime.secrets.Text(item.Text)})
		}
	}
	g.told = &brief
	return nil
}

// admitToWindow fails a child that could never show its brief to a model. Its
// input and its resources do not count, since it can read those in parts.
func (g *gate) admitToWindow() error {
	window := g.limits.Window
	if g.spec.Path == rootPath || window <= 0 || g.limits.ModelCalls < 0 {
		return nil
	}
	var chat abi.Chat
	if g.spec.Fork != nil {
		chat = *g.spec.Fork
	}
	var prose strings.Builder
	for _, text := range proseOf(new(g.spec.Brief)) {
		if *text != "" {
			prose.WriteString(*text + "\n")
		}
	}
	chat.Messages = append(slices.Clip(chat.Messages), abi.Message{Role: abi.RoleUser, Content: prose.String()})
	// No token is shorter than a byte, so most briefs need no counting.
	if chatSize(&chat) <= window {
		return nil
	}
	count, err := g.conversationWith(g.runtime.model(chat.Model)).Prompt(chat, nil, func(bytes int64) error { return g.spend(bytes * countFuelPerByte) })
	if err == nil && count.Reserve >= window {
		return abi.Failf(abi.WindowExceeded, "the brief takes %d tokens, and the agent's window is %d: shorten it, or give its bulk as a resource", count.Reserve, window).
			Over("window", window, 0, count.Reserve)
	}
	return err
}

// budget returns what is left of each limit.
func (g *gate) budget() (abi.Limits, error) {
	balance, err := g.runtime.options.Ledger.Balance(g.books, g.account)
	left := balance.Left
	left.Depth, left.Parallel, left.Memory = g.limits.Depth, g.limits.Parallel, g.limits.Memory
	left.Timeout = max(g.watch.Left(g.ctx).Truncate(time.Millisecond), time.Millisecond)
	return left, err
}
