package catalog

import (
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/settings"
	"github.com/airlock/airlock/host"
)

// A Power is something that Airlock can let an agent do.
type Power struct {
	Words string
	// Reads says that it can see private data, and Sends that it can reach beyond the machine.
	Reads, Sends bool
}

var powers = map[string]Power{
	"Read":          {Words: "read files", Reads: true},
	"Grep":          {Words: "search the text of files", Reads: true},
	"Glob":          {Words: "list files", Reads: true},
	"Write":         {Words: "create and overwrite files"},
	"Edit":          {Words: "change files", Reads: true},
	"Bash":          {Words: "run commands, in a sandbox with no network", Reads: true},
	"WebFetch":      {Words: "fetch web pages", Sends: true},
	host.AgentGrant: {Words: "hand work to other agents"},
}

// PowerOf describes a tool, and reports whether there is one of that name.
func PowerOf(tool string, s settings.Settings) (Power, bool) {
	if _, isPlugin := s.Plugins[tool]; isPlugin {
		return Power{"use a plugin from your settings", true, true}, true
	}
	if server, isMCP := ServerOf(tool); isMCP {
		_, known := s.MCP[server]
		return Power{"use the MCP server " + server, true, true}, known
	}
	power, known := powers[tool]
	return power, known
}

// ServerOf returns the MCP server in a name such as mcp__server__tool.
func ServerOf(tool string) (server string, isMCP bool) {
	rest, isMCP := strings.CutPrefix(tool, "mcp__")
	server, _, _ = strings.Cut(rest, "__")
	return server, isMCP
}

// Exposure finds a tool with which an agent or its descendants could read
// private data, and one with which they could send it out, if they were
// granted all that they ask for. Either is empty if there is none.
func (c *Catalog) Exposure(name string, manifest abi.Manifest, s settings.Settings) (reads, sends string) {
	tools := []string{"Read", "Grep", "Glob", "Edit", "Bash", "WebFetch"}
	type visit struct {
		name      string
		manifest  abi.Manifest
		ancestors []abi.Manifest
	}
	seen := map[string]bool{name: true}
	for queue := []visit{{name, manifest, nil}}; len(queue) > 0; queue = queue[1:] {
		v := queue[0]
		for _, tool := range slices.Concat(toolNames(v.manifest.Tools), tools) {
			power, _ := PowerOf(tool, s)
			if !holds(v.manifest, v.ancestors, tool, "") {
				continue
			}
			if v.ancestors != nil {
				tool += " in its child " + v.name
			}
			if power.Reads && reads == "" {
				reads = tool
			}
			if power.Sends && sends == "" {
				sends = tool
			}
		}
		for _, child := range c.children(v.manifest) {
			if !seen[child.Name] && holds(v.manifest, v.ancestors, host.AgentGrant, child.Name) {
				seen[child.Name] = true
				queue = append(queue, visit{child.Name, child, append(slices.Clip(v.ancestors), v.manifest)})
			}
		}
	}
	return reads, sends
}

func toolNames(grants []string) (names []string) {
	for _, grant := range grants {
		name, _, _ := strings.Cut(grant, "(")
		names = append(names, name)
	}
	return names
}

// holds works out an agent's authority as the gate would, from a grant of everything.
func holds(manifest abi.Manifest, ancestors []abi.Manifest, tool, agent string) bool {
	passOn := host.Grants{{{Tool: "*"}}}
	for _, ancestor := range ancestors {
		_, passOn, _ = host.NarrowTo(ancestor, nil, passOn)
	}
	use, _, _ := host.NarrowTo(manifest, passOn, nil)
	return use.Scope(tool).Allows(func(pattern string) bool { return agent == "" || pattern == agent || pattern == "*" })
}

func (c *Catalog) children(parent abi.Manifest) []abi.Manifest {
	children := slices.Clone(parent.Entries)
	if !holds(parent, nil, host.AgentGrant, "") {
		return nil
	}
	for _, entry := range c.Entries {
		if source, err := entry.Source(); err == nil {
			manifest := source.Manifest
			manifest.Name = entry.Name
			children = append(children, manifest)
		}
	}
	return children
}
