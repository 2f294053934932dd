package tenant

import (
	"cmp"
	"slices"
	"strings"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
)

type parsedGrants struct{ allow, ask, passOn []host.Grant }

func parseGrants(g runtime.Grants) (p parsedGrants, _ error) {
	var errs [3]error
	p.allow, errs[0] = host.ParseGrants(g.Allow)
	p.ask, errs[1] = host.ParseGrants(g.Ask)
	p.passOn, errs[2] = host.ParseGrants(g.PassOn)
	return p, cmp.Or(errs[:]...)
}

// fitGrants refuses a request that goes past the ceiling, and returns the ceiling's part that covers it.
//
// Tools take a pattern in a run's first list for the operator's own word, which opens a
// protected file or a private address. So the client's patterns only narrow that list.
func fitGrants(ceiling, request runtime.Grants) (first runtime.Grants, _ error) {
	most, _ := parseGrants(ceiling)
	wanted, err := parseGrants(request)
	if err != nil {
		return first, refuse(BadRequest, "%v", err)
	}
	take := func(grant host.Grant, from []host.Grant, into *[]string) bool {
		given, found := coverOf(grant, from)
		if found && !slices.Contains(*into, given.String()) {
			*into = append(*into, given.String())
		}
		return found
	}
	for _, grant := range wanted.allow {
		if take(grant, most.allow, &first.Allow) {
			continue
		}
		if !take(grant, most.ask, &first.Ask) {
			return first, most.refuseGrant(grant)
		}
		// Of a whole tool, the parts that the ceiling allows freely need no approval.
		for _, free := range most.allow {
			if grant.Pattern == "" && coversTool(grant, free.Tool) {
				take(free, most.allow, &first.Allow)
			}
		}
	}
	for _, grant := range wanted.ask {
		if !take(grant, slices.Concat(most.allow, most.ask), &first.Ask) {
			return first, most.refuseGrant(grant)
		}
	}
	for _, grant := range wanted.passOn {
		if !take(grant, slices.Concat(most.allow, most.passOn), &first.PassOn) {
			return first, most.refuseGrant(grant)
		}
	}
	return first, nil
}

// coverOf returns what stands for a grant in the first list, if the ceiling covers it.
func coverOf(grant host.Grant, ceiling []host.Grant) (cover host.Grant, found bool) {
	for _, most := range ceiling {
		switch {
		case !coversTool(most, grant.Tool):
		case most == host.Grant{Tool: host.AgentGrant, Pattern: "*"}:
			return grant, true
		case !seemsWithin(grant.Pattern, most.Pattern):
		// An agent's name opens nothing that the whole grant would not.
		case most.Pattern == grant.Pattern || grant.Tool == host.AgentGrant:
			return grant, true
		case len(most.Pattern) >= len(cover.Pattern):
			cover, found = host.Grant{Tool: grant.Tool, Pattern: most.Pattern}, true
		}
	}
	return cover, found
}

func coversTool(grant host.Grant, tool string) bool {
	return !host.Grants{{grant}}.Scope(tool).Empty()
}

// seemsWithin compares patterns, of which the empty one is the whole tool. Only
// the tool knows what they mean, so this decides what is refused, and never what is allowed.
func seemsWithin(pattern, most string) bool {
	if most == "" || pattern == most {
		return true
	}
	if pattern == "" || strings.Contains(pattern, "../") {
		return false
	}
	if command, found := strings.CutSuffix(most, ":*"); found {
		return pattern == command || strings.HasPrefix(pattern, command+" ") || command == "domain" && strings.HasPrefix(pattern, "domain:")
	}
	// A lone star stays within a folder, unless it stands for a command's arguments.
	before, after, found := strings.Cut(most, "*")
	rest, starts := strings.CutPrefix(pattern, before)
	if !found || !starts {
		return false
	}
	end := after[strings.LastIndexByte(after, '*')+1:]
	middle, ends := strings.CutSuffix(rest, end)
	if after == end {
		return ends && (strings.HasSuffix(before, " ") || !strings.Contains(middle, "/") && !strings.Contains(middle, "**"))
	}
	return ends && (after == "*"+end || after == "*/*"+end)
}

func (most parsedGrants) refuseGrant(grant host.Grant) error {
	if _, found := coverOf(grant, most.ask); found {
		return refuse(Denied, "the tenant has %.200q only with approval: put it in ask, not in pass_on", grant)
	}
	if _, found := coverOf(grant, most.passOn); found {
		return refuse(Denied, "the tenant may pass %.200q on, but not use it: put it in pass_on", grant)
	}
	var near []string
	for _, other := range slices.Concat(most.allow, most.ask, most.passOn) {
		if coversTool(other, grant.Tool) || coversTool(grant, other.Tool) {
			near = append(near, other.String())
		}
	}
	return refuse(Denied, "the grant %.200q is past the tenant's ceiling, which has %.1000s", grant, cmp.Or(strings.Join(near, ", "), "no "+grant.Tool))
}
