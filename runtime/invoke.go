package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

const (
	maxToolError    = 4000
	toolFuelPerUnit = 8
)

// invoke runs a tool's code. Its error is an *abi.Error for the guest, or one that
// ends the run. It leaves behind a tool that ignores the end of the run.
func invoke[T any](g *gate, x *exchange, tool knownTool, grants host.Grants, work func(host.Call) (T, error)) (none T, _ error) {
	meter := &toolMeter{gate: g, exchange: x}
	agent := g.spec.Agent
	call := host.Call{
		Args: x.Args, Scope: grants.Scope(tool.spec.Name), Grants: grants,
		Tenant: g.spec.Tenant, Task: g.spec.Task, Workspace: g.spec.Workspace, Run: g.spec.Run, Path: g.spec.Path,
		Agent: agent.Manifest.Name, AgentID: g.agentID(), Meter: meter.charge,
		// A resumed run can make another call at the same place.
		Key: fmt.Sprintf("%s/%d/%.12s", g.account, x.seq, digestOf(x.Name+string(x.Args))),
	}
	if g.runtime.embedder != nil && g.limits.ModelCalls >= 0 {
		call.Embed = meter.embed
	}
	var value T
	done := make(chan error, 1)
	go func() {
		err := errors.New("the tool ended its goroutine")
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("the tool panicked: %.200v", cause)
			}
			done <- err
		}()
		value, err = work(call)
	}()
	var err error
	returned := false
	select {
	case err = <-done:
		returned = true
	case <-g.ctx.Done():
	}
	if overrun := meter.stop(); overrun != nil {
		return none, overrun
	}
	if returned && err == nil {
		// Even after a cancel, so that the journal knows that the call took effect.
		return value, nil
	}
	if g.ctx.Err() != nil {
		return none, context.Cause(g.ctx)
	}
	refusal, coded := errors.AsType[*abi.Error](err)
	if !coded {
		refusal = &abi.Error{Code: abi.ToolFailed, Message: err.Error()}
	}
	secrets := g.runtime.secrets
	return none, &abi.Error{Code: refusal.Code, Message: clipped(secrets.Text(refusal.Message), maxToolError), Grant: secrets.Text(refusal.Grant)}
}

func (g *gate) agentID() string {
	if g.id == "" {
		g.id = cmp.Or(g.spec.Agent.ID, codeOf(g.spec.Agent))
	}
	return g.id
}

// toolMeter remembers an overrun, which ends the run whatever the tool makes of it.
type toolMeter struct {
	mu       sync.Mutex
	gate     *gate
	exchange *exchange // nil once the call is over
	overrun  error
}

func (m *toolMeter) spend(spend func(*exchange) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.exchange == nil {
		return errors.New("the tool's call is over")
	}
	if m.overrun == nil {
		m.overrun = spend(m.exchange)
	}
	return m.overrun
}

func (m *toolMeter) charge(units int64) error {
	return m.spend(func(x *exchange) error { return x.burn(min(units, 1<<50) * toolFuelPerUnit) })
}

func (m *toolMeter) embed(texts ...string) (embedding host.Embedding, fault error) {
	overrun := m.spend(func(x *exchange) (err error) {
		var failed *host.ModelError
		if embedding, failed, err = m.gate.embed(x, texts); failed != nil {
			fault = failed
		}
		return err
	})
	return embedding, cmp.Or(overrun, fault)
}

func (m *toolMeter) stop() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.exchange = nil
	return m.overrun
}
