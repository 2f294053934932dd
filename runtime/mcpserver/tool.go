package mcpserver

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/airlock/airlock/host"
)

const (
	// maxName leaves room, in the 64 characters that models take, for a client's "mcp__airlock__".
	maxName        = 48
	maxDescription = 2000
)

type tool struct {
	Agent
	name   string
	server *Server
}

func (s *Server) addTool(name string, agent Agent) error {
	manifest := agent.Manifest
	if agent.Load == nil {
		return fmt.Errorf("the agent %q has no Load", manifest.Name)
	}
	annotations, err := annotationsOf(agent)
	if err != nil {
		return fmt.Errorf("the agent %q: %w", manifest.Name, err)
	}
	warn := func(what string, err error) {
		if err != nil {
			s.options.Logger.Warn("clients are not shown the agent's "+what, "tool", name, "error", err)
		}
	}
	input, err := inputSchema(manifest.InputSchema)
	warn("input schema", err)
	output, err := outputSchema(manifest.OutputSchema)
	warn("output schema", err)
	if name != manifest.Name {
		s.options.Logger.Warn("an agent's tool has another name", "agent", manifest.Name, "tool", name)
	}
	t := &tool{Agent: agent, name: name, server: s}
	s.tools = append(s.tools, t)
	s.mcp.AddTool(&mcp.Tool{
		Name: name, InputSchema: input, OutputSchema: output, Annotations: annotations,
		Description: cmp.Or(clip(strings.TrimSpace(manifest.Description), maxDescription), "Runs the agent "+name+"."),
	}, t.call)
	return nil
}

var unfitInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// toolNames lets no agent that has to be renamed take the name of one that does not.
func toolNames(agents []Agent) []string {
	names, taken := make([]string, len(agents)), map[string]bool{"": true}
	claim := func(i int, name string) {
		if key := strings.ToLower(name); !taken[key] {
			names[i], taken[key] = name, true
		}
	}
	for i, agent := range agents {
		if name := agent.Manifest.Name; len(name) <= maxName && !unfitInName.MatchString(name) {
			claim(i, name)
		}
	}
	for i, agent := range agents {
		plain := cmp.Or(unfitInName.ReplaceAllString(agent.Manifest.Name, "_"), "agent")
		for number, suffix := 2, ""; names[i] == ""; number, suffix = number+1, fmt.Sprint("_", number) {
			claim(i, plain[:min(len(plain), maxName-len(suffix))]+suffix)
		}
	}
	return names
}

// Any other tool may change things, and may reach beyond the machine.
var (
	changeNothing = []string{"Read", "Grep", "Glob", "MemoryRead", "WebFetch", host.AgentGrant, host.ForkGrant}
	stayInside    = []string{"Read", "Grep", "Glob", "MemoryRead", "MemoryWrite", "Write", "Edit", "Bash", host.AgentGrant, host.ForkGrant}
)

// annotationsOf goes by what the agent and its children can be allowed, not by what it says of itself.
func annotationsOf(agent Agent) (*mcp.ToolAnnotations, error) {
	given, err := host.ParseGrants(slices.Concat(agent.Run.Allow, agent.Run.Ask, agent.Run.PassOn))
	if err != nil {
		return nil, err
	}
	use, passOn, err := host.NarrowTo(agent.Manifest, host.Grants{given}, host.Grants{given})
	if err != nil {
		use, passOn = host.Grants{given}, nil // Such an agent does not run at all.
	}
	var changes, leaves bool
	for _, grant := range slices.Concat(slices.Concat(use...), slices.Concat(passOn...)) {
		if name := grant.Tool; !use.Scope(name).Empty() || !passOn.Scope(name).Empty() {
			changes, leaves = changes || !slices.Contains(changeNothing, name), leaves || !slices.Contains(stayInside, name)
		}
	}
	return &mcp.ToolAnnotations{ReadOnlyHint: !changes, DestructiveHint: &changes, OpenWorldHint: &leaves}, nil
}
