package runtime

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime/internal/evidence"
)

func (g *gate) tool(x *exchange) (abi.ToolReply, error) {
	if len(x.Args) == 0 || string(x.Args) == "null" {
		x.Args = json.RawMessage("{}")
	}
	began := g.eventTime()
	output, err := g.useTool(x)
	if err == nil {
		err = checkToolReply(output.ToolReply, g.runtime.options.MaxRequest)
	}
	if err == nil {
		x.outcome.Sources = output.Sources
		err = g.shelve(output.Text, output.Sources)
	}
	x.outcome.Denials = append(x.outcome.Denials, output.Denials...)
	if g.runtime.options.Events != nil {
		g.emitToolCall(x, began, err)
	}
	return output.ToolReply, x.deny(x.Name, err)
}

func (g *gate) emitToolCall(x *exchange, began time.Time, err error) {
	event := g.called(ToolCalled, x.Name, began)
	event.Detail = string(x.Args)
	_, event.KnownTool = g.runtime.tools.byName[x.Name]
	if event.Error, _ = errors.AsType[*abi.Error](err); err != nil && event.Error == nil {
		// A limit stopped the instance before the call began.
		if x.outcome.Charge.ToolCalls == 0 {
			return
		}
		event.Error = abi.Errorf(abi.Stopped, "the agent was stopped: %s", asFailure(err).Reason)
	}
	g.emit(event)
}

// useTool tries the grants that need no approval first, so that nobody is asked in vain.
func (g *gate) useTool(x *exchange) (output host.Output, err error) {
	if err := x.burn(grantFuel(g.use)); err != nil {
		return output, err
	}
	tool, exists := g.runtime.tools.byName[x.Name]
	approved, mayAsk := g.use.Approved(x.Name)
	// Denied comes first, so that a guest cannot learn which tools exist.
	if !tool.reachable(approved.Scope(x.Name)) {
		return output, g.notHeld(x.Name, x.Name, "for the tool")
	}
	if !exists {
		return output, abi.Errorf(abi.NotFound, "there is no tool named %.80q", x.Name)
	}
	if err := g.runtime.options.Ledger.Count(g.books, g.account, x.key, ledger.ToolCalls, 1); err != nil {
		return output, err
	}
	x.outcome.Charge.ToolCalls = 1
	if tool.reachable(g.use.Scope(x.Name)) {
		// Only a tool that takes patterns can refuse a call that a wider grant would allow.
		if output, err = g.callTool(x, tool, g.use); !errors.Is(err, abi.Denied) || !mayAsk || !tool.spec.Scoped {
			return output, err
		}
		// The refused call changed nothing, so a run that stops while it waits can ask again.
		if !tool.spec.ReadOnly {
			if err := g.stake(x, abi.Usage{ToolCalls: -1}); err != nil {
				return output, err
			}
		}
	}
	if err := g.approve(x.Name, x.Args); err != nil {
		return output, err
	}
	return g.callTool(x, tool, approved)
}

func (g *gate) callTool(x *exchange, tool knownTool, grants host.Grants) (host.Output, error) {
	if !tool.spec.ReadOnly {
		g.hasChangedThings = true
		if err := g.stake(x, abi.Usage{}); err != nil {
			return host.Output{}, err
		}
	}
	output, err := invoke(g, x, tool, grants, func(call host.Call) (host.Output, error) { return tool.Call(g.ctx, call) })
	return g.runtime.secrets.Output(output), err
}

func checkToolReply(reply abi.ToolReply, limit int64) error {
	if size := int64(len(reply.Text) + len(reply.Data) + len(reply.Next)); size > limit {
		return abi.Errorf(abi.TooLarge, "the tool's output has %s, and the limit is %s (setting: max-request)", abi.Size(size), abi.Size(limit))
	}
	for _, value := range []json.RawMessage{reply.Data, reply.Next} {
		if len(value) > 0 && !json.Valid(value) {
			return abi.Errorf(abi.ToolFailed, "the tool's output is not valid JSON")
		}
	}
	return nil
}

// shelve keeps what the checks of a result need of a tool's output.
func (g *gate) shelve(text string, sources []host.Source) error {
	if err := g.hold(evidence.Size(sources...)); err != nil {
		return err
	}
	g.unhold(g.shelf.Add(sources...))
	texts := []string{text}
	for _, source := range sources {
		texts = append(texts, source.Text)
	}
	return g.watchFor(texts...)
}
