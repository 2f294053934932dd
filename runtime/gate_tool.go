package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime/internal/evidence"
)

const maxToolError = 4000

func (g *gate) tool(x *exchange) (abi.ToolReply, error) {
	if len(x.Args) == 0 || string(x.Args) == "null" {
		x.Args = json.RawMessage("{}")
	}
	output, err := g.useTool(x)
	if err == nil {
		err = checkToolReply(output.ToolReply, g.runtime.options.MaxRequest)
	}
	if err == nil {
		err = g.shelve(output.Sources)
	}
	g.denials.add(output.Denials...)
	g.denials.note(x.Name, err)
	event := Event{Kind: ToolCalled, Text: x.Name, Detail: string(x.Args)}
	if event.Error, _ = errors.AsType[*abi.Error](err); err == nil || event.Error != nil {
		g.emit(event)
	}
	return output.ToolReply, err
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
	}
	if err := g.approve(x.Name, x.Args); err != nil {
		return output, err
	}
	return g.callTool(x, tool, approved)
}

// callTool leaves behind a tool that ignores the end of the run.
func (g *gate) callTool(x *exchange, tool knownTool, grants host.Grants) (host.Output, error) {
	meter := &toolMeter{exchange: x}
	call := host.Call{
		Args: x.Args, Scope: grants.Scope(x.Name), Grants: grants,
		Tenant: g.spec.Tenant, Task: g.spec.Task, Run: g.spec.Run, Key: x.key, Meter: meter.charge,
	}
	var output host.Output
	done := make(chan error, 1)
	go func() {
		err := errors.New("the tool ended its goroutine")
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("the tool panicked: %.200v", cause)
			}
			done <- err
		}()
		output, err = tool.Call(g.ctx, call)
	}()
	var err error
	select {
	case err = <-done:
	case <-g.ctx.Done():
	}
	if overrun := meter.stop(); overrun != nil {
		return host.Output{}, overrun
	}
	if g.ctx.Err() != nil {
		return host.Output{}, context.Cause(g.ctx)
	}
	if err == nil {
		return g.runtime.secrets.Output(output), nil
	}
	refusal, coded := errors.AsType[*abi.Error](err)
	if !coded {
		refusal = &abi.Error{Code: abi.ToolFailed, Message: err.Error()}
	}
	refusal = &abi.Error{Code: refusal.Code, Message: clipped(g.runtime.secrets.Text(refusal.Message), maxToolError), Grant: g.runtime.secrets.Text(refusal.Grant)}
	return host.Output{}, refusal
}

// toolMeter remembers an overrun, which ends the run whatever the tool makes of it.
type toolMeter struct {
	mu       sync.Mutex
	exchange *exchange // nil once the call is over
	overrun  error
}

func (m *toolMeter) charge(units int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.exchange == nil {
		return errors.New("the tool's call is over")
	}
	if m.overrun == nil {
		m.overrun = m.exchange.burn(min(units, 1<<50) * toolFuelPerUnit)
	}
	return m.overrun
}

const toolFuelPerUnit = 8

func (m *toolMeter) stop() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.exchange = nil
	return m.overrun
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

func (g *gate) shelve(sources []host.Source) error {
	if err := g.hold(evidence.Size(sources...)); err != nil {
		return err
	}
	g.unhold(g.shelf.Add(sources...))
	return nil
}
