package markdown

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/airlock/airlock/host"
)

const everything = "*"

// properNames maps the names that files use, in lower case, to those of Airlock's tools.
var properNames = map[string]string{
	"read": "Read", "grep": "Grep", "glob": "Glob", "write": "Write", "edit": "Edit", "multiedit": "Edit",
	"bash": "Bash", "webfetch": "WebFetch", "agent": host.AgentGrant, "task": host.AgentGrant, "all": everything,
	"fork": host.ForkGrant, "memoryread": "MemoryRead", "memorywrite": "MemoryWrite",
}

// lowerNames keeps warnings in one order.
var lowerNames = slices.Sorted(maps.Keys(properNames))

func (d *Definition) allow(f field) error {
	listed, switchedOff, err := f.toolList()
	d.Manifest.DisallowedTools = append(d.Manifest.DisallowedTools, switchedOff...)
	switch {
	case len(listed) == 0 && len(switchedOff) > 0, slices.Contains(listed, everything):
	case d.Tools != nil:
		d.Tools = common(d.Tools, listed)
	default:
		if d.Tools = listed; len(listed) == 0 && !strings.Contains(f.value[0], "[") {
			d.warnf("line %d: %.40s is empty, so the agent has no tools", f.line, f.name)
		}
	}
	return err
}

// common keeps what both lists plainly allow.
func common(a, b []string) []string {
	both, kept := []string{}, map[string]bool{}
	for _, pair := range [][2][]string{{a, b}, {b, a}} {
		other := map[string]bool{}
		for _, grant := range pair[1] {
			other[grant] = true
		}
		for _, grant := range pair[0] {
			tool, _, _ := strings.Cut(grant, "(")
			if (other[grant] || other[tool]) && !kept[grant] {
				both, kept[grant] = append(both, grant), true
			}
		}
	}
	return both
}

// disallow takes a whole tool away even where a pattern names only part of it.
// No list of what a pattern leaves could be trusted to be complete.
func (d *Definition) disallow(f field) error {
	listed, switchedOff, err := f.toolList()
	for _, entry := range slices.Concat(listed, switchedOff) {
		tool, _, scoped := strings.Cut(entry, "(")
		switch {
		case tool != everything && !host.ValidName(tool):
			return fmt.Errorf("%.60q is not the name of one tool, or of an MCP server", entry)
		case strings.Count(entry, "(") > strings.Count(entry, ")"):
			return fmt.Errorf("%.60q lacks a closing parenthesis", entry)
		case scoped:
			d.warnf("line %d: %.60s takes all of %s away, since only a whole tool can be disallowed", f.line, entry, tool)
		}
		for _, lower := range lowerNames {
			proper := properNames[lower]
			// The loop's own tool Ask is one letter from Task.
			if proper != tool && !strings.EqualFold(tool, "Ask") && len(lower) > 3 && properNames[strings.ToLower(tool)] == "" && near(strings.ToLower(tool), lower, 1) {
				d.warnf("line %d: %.40s is read as %s", f.line, tool, proper)
				d.Manifest.DisallowedTools = append(d.Manifest.DisallowedTools, proper)
			}
		}
		d.Manifest.DisallowedTools = append(d.Manifest.DisallowedTools, tool)
	}
	return err
}

// settleTools leaves in the manifest only what is a grant.
func (d *Definition) settleTools() error {
	asGrants := func(entries []string) []string {
		return slices.DeleteFunc(slices.Clone(entries), func(entry string) bool {
			_, err := host.ParseGrants([]string{entry})
			if err != nil {
				d.warnf("%.60q is no tool, and is left out", entry)
			}
			return err != nil
		})
	}
	m := &d.Manifest
	m.Tools, m.PassOn = asGrants(d.Tools), asGrants(m.PassOn)
	// As in Claude Code, a child's own file says which tools it wants.
	if m.PassOn == nil && slices.ContainsFunc(m.Tools, func(grant string) bool { return strings.HasPrefix(grant+"(", host.AgentGrant+"(") }) {
		m.PassOn = []string{everything}
	}
	slices.Sort(m.DisallowedTools)
	m.DisallowedTools = slices.Compact(m.DisallowedTools)
	for _, list := range [][]string{m.Tools, m.PassOn, m.DisallowedTools} {
		if _, err := host.ParseGrants(list); err != nil {
			return err
		}
	}
	return nil
}
