package tenant

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime/store"
)

const agentKind = "agent"

// An Agent is what a list shows of one.
type Agent struct {
	abi.AgentDef
	// Shared says that it is the operator's. The other fields are for a tenant's own.
	Shared bool `json:"shared,omitempty"`
	// Module is the digest of an uploaded module, and is empty for a Markdown agent.
	Module string    `json:"module,omitempty"`
	Bytes  int       `json:"bytes,omitempty"`
	Time   time.Time `json:"time,omitzero"`
	// Tools are the grants that it asks for, or nil if it asks for whatever is granted.
	Tools []string `json:"tools,omitzero"`
	// Signer is the key that signed the module, if any did.
	Signer string `json:"signer,omitempty"`
	// Warnings say what takes no effect in its file, or that a shared agent hides it.
	Warnings []string `json:"warnings,omitempty"`
}

// An agent's item has an [Agent] for its value, and the uploaded file for its module.
// So a Markdown agent runs on the loop of whichever version reads it.
func agentItem(m *member, name string) store.ItemName {
	return store.ItemName{Tenant: m.Name, Kind: agentKind, Key: name}
}

// Agents lists a tenant's own agents and the shared ones that it may use, by name.
// Of two with one name, the shared one comes first and is the one that runs.
func (t *Tenants) Agents(ctx context.Context, tenant string) ([]Agent, error) {
	m, err := t.member(tenant)
	if err != nil {
		return nil, err
	}
	agents, err := t.sharedAgents(ctx, m)
	if err != nil {
		return nil, err
	}
	shared := agents
	items, err := t.ownItems(ctx, m)
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		var own Agent
		if err := decode(item, &own); err != nil {
			return nil, err
		}
		if hasAgent(shared, own.Name) {
			own.Warnings = append(own.Warnings, "a shared agent has the same name and runs in its place: upload it under another")
		}
		agents = append(agents, own)
	}
	slices.SortStableFunc(agents, func(a, b Agent) int { return strings.Compare(a.Name, b.Name) })
	return agents, nil
}

// Agent describes the agent that runs under a name.
func (t *Tenants) Agent(ctx context.Context, tenant, name string) (Agent, error) {
	agents, err := t.Agents(ctx, tenant)
	if err != nil {
		return Agent{}, err
	}
	for _, agent := range agents {
		if agent.Name == name {
			return agent, nil
		}
	}
	return Agent{}, refuse(NotFound, "there is no agent named %.128q", name)
}

func hasAgent(agents []Agent, name string) bool {
	return slices.ContainsFunc(agents, func(agent Agent) bool { return agent.Name == name })
}

func (t *Tenants) sharedAgents(ctx context.Context, m *member) ([]Agent, error) {
	agents := []Agent{}
	if t.shared == nil || len(m.Shared) == 0 {
		return agents, nil
	}
	defs, err := t.shared.List(ctx, m.Name)
	for _, def := range defs {
		if lists(m.Shared, def.Name) {
			agents = append(agents, Agent{AgentDef: def, Shared: true})
		}
	}
	return agents, err
}

func (t *Tenants) ownItems(ctx context.Context, m *member) ([]store.Item, error) {
	items, err := t.options.Store.Items(ctx, store.ItemFilter{Tenant: &m.Name, Kind: agentKind})
	if err != nil {
		return nil, fmt.Errorf("list the tenant's agents: %w", err)
	}
	return items, nil
}

// ownItem fails with [store.ErrNoItem] for a name that no agent has, or can have.
func (t *Tenants) ownItem(ctx context.Context, m *member, name string) (store.Item, error) {
	if !host.ValidName(name) {
		return store.Item{}, store.ErrNoItem
	}
	return t.options.Store.Item(ctx, agentItem(m, name))
}

// Delete removes one of a tenant's own agents. Its runs go on, and can be resumed.
func (t *Tenants) Delete(ctx context.Context, tenant, name string) error {
	m, err := t.member(tenant)
	if err != nil {
		return err
	}
	if _, err := t.ownItem(ctx, m, name); errors.Is(err, store.ErrNoItem) {
		return refuse(NotFound, "the tenant has uploaded no agent named %.128q", name)
	} else if err != nil {
		return err
	}
	return t.options.Store.Delete(ctx, agentItem(m, name))
}
