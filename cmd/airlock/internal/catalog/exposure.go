package catalog

import (
	"cmp"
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
	"MemoryRead":    {Words: "read shared memory", Reads: true},
	"MemoryWrite":   {Words: "save notes that other agents will read"},
	host.ForkGrant:  {Words: "give other agents its history"},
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
	type visit struct {
		manifest abi.Manifest
		given    host.Grants
		place    string
	}
	seen := map[string]bool{name: true}
	for queue := []visit{{manifest, host.Grants{{{Tool: "*"}}}, ""}}; len(queue) > 0 && (reads == "" || sends == ""); queue = queue[1:] {
		v := queue[0]
		use, passOn, _ := host.NarrowTo(v.manifest, v.given, v.given)
		for _, grant := range slices.Concat(v.manifest.Tools, []string{"Read", "Grep", "Glob", "Edit", "Bash", "WebFetch", "MemoryRead"}) {
			tool, _, _ := strings.Cut(grant, "(")
			if power, _ := PowerOf(tool, s); !use.Scope(tool).Empty() {
				if power.Reads {
					reads = cmp.Or(reads, tool+v.place)
				}
				if power.Sends {
					sends = cmp.Or(sends, tool+v.place)
				}
			}
		}
		for _, child := range c.children(v.manifest, use.Scope(host.AgentGrant), seen) {
			queue = append(queue, visit{child, passOn, " in its child " + child.Name})
		}
	}
	return reads, sends
}

// children returns the agents that a scope reaches and that are not yet seen.
func (c *Catalog) children(parent abi.Manifest, scope host.Scope, seen map[string]bool) (children []abi.Manifest) {
	if scope.Empty() || seen["*"] {
		return nil
	}
	isNew := func(name string) bool {
		if seen[name] || !scope.Allows(func(pattern string) bool { return pattern == name || pattern == "*" }) {
			return false
		}
		seen[name] = true
		return true
	}
	// Once one agent reaches all, no other adds any.
	entries := c.Entries
	if !isNew("*") {
		entries = nil
		scope.Allows(func(pattern string) bool {
			if entry := c.Named(pattern); entry != nil {
				entries = append(entries, entry)
			}
			return pattern == "*"
		})
	}
	for _, entry := range entries {
		if source, err := entry.Source(); err == nil && isNew(entry.Name) {
			children = append(children, source.Manifest)
			children[len(children)-1].Name = entry.Name
		}
	}
	return append(children, slices.DeleteFunc(slices.Clone(parent.Entries), func(e abi.Manifest) bool { return !isNew(e.Name) })...)
}
