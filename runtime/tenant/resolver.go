package tenant

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

// Resolve finds a shared agent that the tenant may use, or else its own of that
// name. The module stays loaded until ctx ends, which for a guest is when it does.
func (t *Tenants) Resolve(ctx context.Context, tenant, name string) (abi.Agent, error) {
	m := t.members[tenant]
	if m == nil {
		return abi.Agent{}, abi.NotFound
	}
	agent, _, err := t.resolve(ctx, ctx, m, name)
	if _, refused := errors.AsType[*Refusal](err); err == nil || refused || errors.Is(err, abi.NotFound) || ctx.Err() != nil {
		return agent, err
	}
	// A guest sees the error, which may name the host's files.
	t.options.Logger.Error("an agent cannot be loaded", "tenant", tenant, "agent", name, "error", err)
	return agent, errors.New("the operator's log has the cause")
}

// List describes the agents that [Tenants.Resolve] finds.
func (t *Tenants) List(ctx context.Context, tenant string) (defs []abi.AgentDef, _ error) {
	if t.members[tenant] == nil {
		return nil, nil
	}
	agents, err := t.Agents(ctx, tenant)
	for _, agent := range slices.CompactFunc(agents, func(a, b Agent) bool { return a.Name == b.Name }) {
		defs = append(defs, agent.AgentDef)
	}
	return defs, err
}

// resolve keeps the module loaded until held ends.
func (t *Tenants) resolve(ctx, held context.Context, m *member, name string) (agent abi.Agent, shared bool, err error) {
	if t.shared != nil && lists(m.Shared, name) {
		if agent, err = t.shared.Resolve(ctx, m.Name, name); !errors.Is(err, abi.NotFound) {
			return agent, true, err
		}
	}
	// The file goes with its item, which may be replaced or deleted between the two reads.
	for tried := ""; ; {
		item, readErr := t.ownItem(ctx, m, name)
		if errors.Is(readErr, store.ErrNoItem) {
			return agent, false, abi.NotFound
		} else if readErr != nil {
			return agent, false, readErr
		}
		if agent, err = t.load(ctx, held, item); !errors.Is(err, journal.ErrNotFound) || tried == item.Module {
			break
		}
		tried = item.Module
	}
	if _, faulty := errors.AsType[*abi.Failure](err); faulty && ctx.Err() == nil {
		err = refuse(InvalidModule, "the agent %q no longer loads: %s", name, messageOf(err))
	}
	// A file can call itself anything. No name has a slash, so no two tenants share an id.
	agent.Manifest.Name, agent.ID = name, "tenant:"+m.Name+"/"+name
	return agent, false, err
}

func (t *Tenants) load(ctx, held context.Context, item store.Item) (agent abi.Agent, _ error) {
	var listed Agent
	read := func(ctx context.Context) ([]byte, error) { return t.options.Store.Module(ctx, item.Module) }
	markdown := t.options.Markdown
	switch err := decode(item, &listed); {
	case err != nil:
		return agent, err
	case t.modules == nil:
		return agent, errDetached
	case listed.Module != "":
		return t.modules.hold(ctx, held, item.Module, read)
	case markdown == nil:
		return agent, fmt.Errorf("%q is a Markdown agent, and they are not set up", item.Key)
	}
	file, err := read(ctx)
	if err == nil {
		agent, _, err = markdown.Parse(item.Key, file)
	}
	if err != nil {
		return agent, err
	}
	loop, err := t.modules.hold(ctx, held, "markdown", func(context.Context) ([]byte, error) { return markdown.Module(), nil })
	agent.Module = loop.Module
	return agent, err
}
