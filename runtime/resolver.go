package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// A Resolver finds the agents that guests name, when they are not registered.
// It is asked only about names that the guest holds a grant for.
type Resolver interface {
	// Resolve returns an agent whose module is loaded. For a name that it does
	// not know, its error is [abi.NotFound]. Guests see its errors.
	Resolve(ctx context.Context, tenant, name string) (abi.Agent, error)
	// List describes the agents, without having to load them.
	List(ctx context.Context, tenant string) ([]abi.AgentDef, error)
}

// Register lets agents that hold the grant "Agent(name)" delegate to this one.
// The name is the caller's choice, since a module can call itself anything.
func (r *Runtime) Register(name string, agent abi.Agent) error {
	if !host.ValidName(name) {
		return fmt.Errorf("an agent cannot be named %q", name)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.loads[agent.Module] == 0 {
		return fmt.Errorf("the module of the agent %q is not loaded", name)
	}
	agent.Manifest.Name = name
	r.registered[name] = agent
	return nil
}

func mayDelegateTo(scope host.Scope, name string) bool {
	return host.ValidName(name) && scope.Allows(func(pattern string) bool { return pattern == name || pattern == "*" })
}

// resolve asks for the operator's names first, since a module can call itself
// and its entries anything. It also says whether the agent is the guest's own code.
func (g *gate) resolve(name string) (agent abi.Agent, isOwnCode bool, err error) {
	r, own := g.runtime, g.spec.Agent
	if name == "" && own.Module == "" {
		return own, true, abi.Errorf(abi.BadRequest, "a function of the host's cannot be its own child: name the fork's agent")
	} else if name == "" {
		return own, true, nil
	}
	r.mu.Lock()
	agent, found := r.registered[name]
	r.mu.Unlock()
	if !found {
		if err = abi.NotFound; r.options.Resolver != nil {
			agent, err = r.options.Resolver.Resolve(g.ctx, g.spec.Tenant, name)
		}
	}
	switch {
	case err == nil:
		return agent, slices.ContainsFunc(marksOf(agent), func(mark string) bool { return slices.Contains(g.kin(), mark) }), nil
	case g.ctx.Err() != nil:
		return agent, false, context.Cause(g.ctx)
	case !errors.Is(err, abi.NotFound):
		return agent, false, abi.Errorf(abi.NotFound, "the agent %q cannot be loaded: %.1000v", name, err)
	}
	if agent, found = own.Sibling(name); !found {
		return agent, false, abi.Errorf(abi.NotFound, "there is no agent named %q", name)
	}
	return agent, true, nil
}

func codeOf(agent abi.Agent) string {
	return versionPrefix + digestOf(fmt.Sprintf("%q %q %s", agent.Module, agent.Entry, agent.Config))
}

// marksOf knows an agent by its code, and by the part of its id that its entries share.
func marksOf(agent abi.Agent) []string {
	if file, _, _ := strings.Cut(agent.ID, "#"); file != "" {
		return []string{codeOf(agent), digestOf(file)}
	}
	return []string{codeOf(agent)}
}

// kin are the marks of the guest's own code. They include those of the agents that
// it is an entry of, or else it could get round a rule by calling one back.
func (g *gate) kin() []string {
	if g.marks == nil {
		g.marks = slices.Compact(slices.Sorted(slices.Values(append(marksOf(g.spec.Agent), g.spec.Kin...))))
	}
	return g.marks
}

// reachableAgents lists the agents to which the instance may delegate.
func (g *gate) reachableAgents(x *exchange) ([]abi.AgentDef, error) {
	widest, _ := g.use.Approved(host.AgentGrant)
	scope, r := widest.Scope(host.AgentGrant), g.runtime
	if scope.Empty() || g.limits.Depth < 0 {
		return []abi.AgentDef{}, nil
	}
	// Later entries replace earlier ones, in the reverse of resolve's order.
	known := map[string]abi.AgentDef{}
	for _, manifest := range append([]abi.Manifest{g.spec.Agent.Manifest}, g.spec.Agent.Manifest.Entries...) {
		known[manifest.Name] = manifest.Def()
	}
	if r.options.Resolver != nil {
		listed, err := r.options.Resolver.List(g.ctx, g.spec.Tenant)
		if err != nil {
			return nil, cmp.Or(context.Cause(g.ctx), fmt.Errorf("list the agents: %v", err)) //nolint:errorlint // a code in it must not become a reply
		}
		for _, def := range listed {
			known[def.Name] = def
		}
	}
	r.mu.Lock()
	for _, agent := range r.registered {
		known[agent.Manifest.Name] = agent.Manifest.Def()
	}
	r.mu.Unlock()
	if err := x.burn(int64(len(known)) * (grantFuel(g.use) + 1000)); err != nil {
		return nil, err
	}
	agents := []abi.AgentDef{}
	for _, name := range slices.Sorted(maps.Keys(known)) {
		if mayDelegateTo(scope, name) {
			agents = append(agents, known[name])
		}
	}
	return agents, nil
}
