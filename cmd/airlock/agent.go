package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/builtin"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
)

// An agentSource is an agent that has been found, but not loaded.
type agentSource struct {
	name    string
	module  []byte
	builtin bool
	// grants come with naming the agent.
	grants []string
}

func builtins() []abi.Manifest {
	main := builtin.Manifest()
	return append([]abi.Manifest{main}, main.Entries...)
}

func describeBuiltins() string {
	var text strings.Builder
	for _, manifest := range builtins() {
		fmt.Fprintf(&text, "  %-9s %s\n", manifest.Name, manifest.Description)
	}
	return text.String()
}

func agentName(argument string) string {
	return strings.TrimSuffix(filepath.Base(argument), filepath.Ext(argument))
}

// findAgent takes a name for a path only if it looks like one, so that a file
// in the current folder never shadows a built-in agent.
func findAgent(argument string, maxModule int64) (agentSource, error) {
	if filepath.Ext(argument) != "" || filepath.Base(argument) != argument {
		module, err := readModule(argument, maxModule)
		return agentSource{name: agentName(argument), module: module}, err
	}
	var names []string
	for _, manifest := range builtins() {
		if names = append(names, manifest.Name); !strings.EqualFold(manifest.Name, argument) {
			continue
		}
		source := agentSource{name: manifest.Name, module: builtin.Module(), builtin: true}
		for _, grant := range manifest.Tools {
			if strings.HasPrefix(grant, host.AgentGrant+"(") {
				source.grants = append(source.grants, grant)
			}
		}
		return source, nil
	}
	return agentSource{}, fmt.Errorf("there is no agent named %q: give the path of a .wasm file, or one of %s", argument, strings.Join(names, ", "))
}

func readModule(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the agent: %w", err)
	}
	defer func() { _ = file.Close() }()
	module, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, fmt.Errorf("read the agent: %w", err)
	}
	if size := int64(len(module)); size > limit {
		if info, err := file.Stat(); err == nil {
			size = max(size, info.Size())
		}
		return nil, abi.Failf(abi.InvalidModule, "the module is larger than the limit of %s", abi.Size(limit)).Over("max-module", limit, 0, size)
	}
	return module, nil
}

func (s agentSource) load(ctx context.Context, r *runtime.Runtime) (abi.Agent, error) {
	agent, err := r.Load(ctx, s.module)
	switch {
	case err != nil:
	case s.builtin:
		agent, _ = agent.Sibling(s.name)
	case agent.Manifest.Name == runtime.Unnamed && host.ValidName(s.name):
		agent.Manifest.Name = s.name
	}
	return agent, err
}

// checkAgentGrants catches a misspelt name, which would show only if the agent delegated.
func checkAgentGrants(texts []string, agent abi.Agent) error {
	var names []string
	for _, manifest := range slices.Concat(builtins(), []abi.Manifest{agent.Manifest}, agent.Manifest.Entries) {
		if !slices.Contains(names, manifest.Name) {
			names = append(names, manifest.Name)
		}
	}
	grants, err := host.ParseGrants(texts)
	for _, grant := range grants {
		if grant.Tool == host.AgentGrant && grant.Pattern != "" && grant.Pattern != "*" && !slices.Contains(names, grant.Pattern) {
			return fmt.Errorf("the grant %q names no agent: there are %s", grant, strings.Join(names, ", "))
		}
	}
	return err
}

// builtinResolver loads the built-in agents when a guest first delegates to one.
type builtinResolver struct {
	runtime *runtime.Runtime
	mu      sync.Mutex
	loaded  abi.Agent
}

func (b *builtinResolver) Resolve(ctx context.Context, _, name string) (agent abi.Agent, err error) {
	if _, exists := (abi.Agent{Manifest: builtin.Manifest()}).Sibling(name); !exists {
		return agent, abi.NotFound
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.loaded.Module == "" {
		b.loaded, err = b.runtime.Load(ctx, builtin.Module())
	}
	agent, _ = b.loaded.Sibling(name)
	return agent, err
}

func (*builtinResolver) List(context.Context, string) (agents []abi.AgentDef, _ error) {
	for _, manifest := range builtins() {
		agents = append(agents, manifest.Def())
	}
	return agents, nil
}
