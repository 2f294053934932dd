package runtime

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

type toolbox struct {
	byName map[string]knownTool
	sorted []knownTool
}

// knownTool keeps the spec that a tool gave at first, so that it cannot change.
type knownTool struct {
	host.Tool
	spec host.ToolSpec
}

func newToolbox(tools []host.Tool) (toolbox, error) {
	box := toolbox{byName: map[string]knownTool{}}
	for _, tool := range tools {
		if tool == nil {
			return box, errors.New("a tool is nil")
		}
		known := knownTool{tool, tool.Spec()}
		name := known.spec.Name
		switch _, taken := box.byName[name]; {
		case !host.ValidName(name) || name == host.AgentGrant || name == host.ForkGrant:
			return box, fmt.Errorf("a tool cannot be named %q", name)
		case taken:
			return box, fmt.Errorf("two tools are named %q", name)
		case len(known.spec.Parameters) > 0 && !json.Valid(known.spec.Parameters):
			return box, fmt.Errorf("the schema of the tool %q is not JSON", name)
		}
		box.byName[name] = known
		box.sorted = append(box.sorted, known)
	}
	slices.SortFunc(box.sorted, func(a, b knownTool) int { return strings.Compare(a.spec.Name, b.spec.Name) })
	return box, nil
}

// reachable fails closed: a tool that knows no patterns must be granted whole.
func (t knownTool) reachable(scope host.Scope) bool {
	return scope.Allows(func(string) bool { return t.spec.Scoped })
}

// changesThings takes a tool that is not here for one with side effects.
func (b toolbox) changesThings(request *abi.Request) bool {
	return request.Op == abi.OpTool && !b.byName[request.Name].spec.ReadOnly
}

// checkGrants catches an operator's grants that could never take effect.
func (b toolbox) checkGrants(grants []host.Grant) error {
	for _, grant := range grants {
		switch tool, known := b.byName[grant.Tool]; {
		case grant.Tool == host.AgentGrant || grant.Tool == "*":
		case grant.Tool == host.ForkGrant && grant.Pattern == "":
		case !known && grant.Tool != host.ForkGrant:
			names := []string{host.AgentGrant, host.ForkGrant}
			for _, tool := range b.sorted {
				names = append(names, tool.spec.Name)
			}
			return fmt.Errorf("the grant %q names no tool: there are %s", grant, strings.Join(names, ", "))
		case grant.Pattern != "" && !tool.spec.Scoped:
			return fmt.Errorf("the grant %q has a pattern, and %s takes none", grant, grant.Tool)
		}
	}
	return nil
}

// grantFuel is the price of looking through grants, which guests can make long.
func grantFuel(grants host.Grants) (fuel int64) {
	for _, list := range grants {
		fuel += grantsSize(list)
	}
	return fuel
}

// grantsSize is about what a list takes on the host's heap.
func grantsSize(list []host.Grant) (bytes int64) {
	for _, grant := range list {
		bytes += 96 + int64(len(grant.Tool)+len(grant.Pattern))
	}
	return bytes
}
