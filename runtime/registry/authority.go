package registry

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// MoreAuthority lists, in words, what an update asks for that the version before
// did not. It errs towards listing: a pattern is covered only by itself, or by
// a grant of the whole tool.
func MoreAuthority(before, update abi.Manifest) []string {
	more := ownGrowth(before, update)
	known := map[string]abi.Manifest{}
	for _, entry := range before.Entries {
		known[entry.Name] = entry
	}
	for _, entry := range update.Entries {
		was, isKnown := known[entry.Name]
		if !isKnown {
			more = append(more, "has the new entry "+entry.Name)
			was = abi.Manifest{Tools: []string{}}
		}
		for _, growth := range ownGrowth(was, entry) {
			more = append(more, "in its entry "+entry.Name+", "+growth)
		}
	}
	return more
}

func ownGrowth(before, update abi.Manifest) (more []string) {
	for _, grant := range uncovered(before.Tools, update.Tools) {
		more = append(more, "asks to use "+grant)
	}
	// Otherwise this would say the same again.
	if before.PassOn != nil || update.PassOn != nil {
		for _, grant := range uncovered(passedOn(before), passedOn(update)) {
			more = append(more, "asks to pass on "+grant)
		}
	}
	for _, tool := range uncovered(givenUp(update), givenUp(before)) {
		more = append(more, "no longer gives up "+tool)
	}
	return append(more, loosened(before.Limits, update.Limits)...)
}

func passedOn(m abi.Manifest) []string {
	if m.PassOn == nil {
		return m.Tools
	}
	return m.PassOn
}

// givenUp drops patterns, since a denial takes the whole tool. It is never nil.
func givenUp(m abi.Manifest) []string {
	tools := []string{}
	for _, grant := range m.DisallowedTools {
		tool, _, _ := strings.Cut(grant, "(")
		tools = append(tools, tool)
	}
	return tools
}

// uncovered returns the grants of asked that held lacks. A nil list has them all.
func uncovered(held, asked []string) (lacking []string) {
	if held == nil {
		return nil
	}
	if asked == nil {
		asked = []string{"*"}
	}
	have, _ := host.ParseGrants(held)
	want, err := host.ParseGrants(asked)
	if err != nil {
		return []string{"what cannot be read: " + err.Error()}
	}
	for _, grant := range want {
		covers := func(pattern string) bool {
			return pattern == grant.Pattern || grant.Tool == host.AgentGrant && pattern == "*"
		}
		switch {
		case host.Grants{have}.Scope(grant.Tool).Allows(covers):
		case grant.Tool == "*":
			lacking = append(lacking, "every tool")
		default:
			lacking = append(lacking, grant.String())
		}
	}
	return lacking
}

func loosened(before, update abi.Limits) (more []string) {
	stricter, now := limitTexts(update.Lower(before)), limitTexts(update)
	for _, name := range slices.Sorted(maps.Keys(stricter)) {
		switch was := stricter[name]; now[name] {
		case was:
		case "":
			more = append(more, fmt.Sprintf("drops its %s limit of %s", name, was))
		default:
			more = append(more, fmt.Sprintf("raises its %s limit from %s to %s", name, was, now[name]))
		}
	}
	return more
}

// limitTexts goes through JSON, so that a limit that is added later is not forgotten.
func limitTexts(limits abi.Limits) map[string]string {
	var fields map[string]json.RawMessage
	encoded, _ := json.Marshal(limits)
	_ = json.Unmarshal(encoded, &fields)
	texts := map[string]string{}
	for name, value := range fields {
		texts[name] = strings.Trim(string(value), `"`)
	}
	return texts
}
