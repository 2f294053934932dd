package host

import (
	"cmp"
	"slices"

	"github.com/airlock/airlock/abi"
)

// Grants is the authority of one agent: a list of grants for each party that
// had a say in it, the operator's first. An action is allowed only if every
// list allows it, so patterns never have to be intersected. The zero value
// allows nothing.
type Grants [][]Grant

// Narrow returns the authority that both g and list allow.
func (g Grants) Narrow(list []Grant) Grants {
	if len(g) == 0 {
		return nil
	}
	return append(slices.Clip(g), slices.Clone(list))
}

// NarrowTo leaves an agent what it both was given and asks for.
func NarrowTo(manifest abi.Manifest, use, passOn Grants) (_, _ Grants, err error) {
	parse := func(texts []string) []Grant {
		list, parseErr := ParseGrants(texts)
		err = cmp.Or(err, parseErr)
		return list
	}
	givenUp := parse(manifest.DisallowedTools)
	for i := range givenUp {
		givenUp[i].Deny = true
	}
	narrow := func(grants Grants, asked []string) Grants {
		switch {
		case asked != nil:
			return grants.Narrow(append(parse(asked), givenUp...))
		case len(givenUp) > 0:
			return grants.Narrow(append([]Grant{{Tool: "*"}}, givenUp...))
		}
		return grants
	}
	if manifest.PassOn == nil {
		manifest.PassOn = manifest.Tools
	}
	if use, passOn = narrow(use, manifest.Tools), narrow(passOn, manifest.PassOn); err != nil {
		return nil, nil, err
	}
	return use, passOn, nil
}

// Approved returns g as it is for a call of the tool that the operator has
// approved, and reports whether that makes a difference.
func (g Grants) Approved(tool string) (approved Grants, differs bool) {
	approved = slices.Clone(g)
	for i, list := range g {
		for _, grant := range list {
			if grant.Ask && grant.covers(tool) {
				approved[i], differs = append(slices.Clip(approved[i]), Grant{Tool: tool, Pattern: grant.Pattern}), true
			}
		}
	}
	return approved, differs
}

// Scope returns what g allows of one tool without asking.
func (g Grants) Scope(tool string) Scope {
	lists := make([][]string, len(g))
	for i, list := range g {
		for _, grant := range list {
			switch {
			case !grant.covers(tool):
			case grant.Deny:
				return Scope{}
			case !grant.Ask:
				lists[i] = append(lists[i], grant.Pattern)
			}
		}
		if lists[i] == nil {
			return Scope{}
		}
	}
	return Scope{lists}
}

// A Scope is the part of one tool that a call may use. The zero value allows nothing.
type Scope struct {
	// An empty pattern is a grant of the whole tool.
	lists [][]string
}

// Empty reports whether the tool is not granted at all.
func (s Scope) Empty() bool { return len(s.lists) == 0 }

// Allows reports whether an action is in scope, given a function that says
// whether a pattern covers that action.
func (s Scope) Allows(covers func(pattern string) bool) bool {
	for _, list := range s.lists {
		if !slices.ContainsFunc(list, func(p string) bool { return p == "" || covers(p) }) {
			return false
		}
	}
	return !s.Empty()
}

// Names reports whether the operator wrote a pattern for which names is true.
// A tool asks this, as well as Allows, before an action that a blanket grant
// should not cover.
func (s Scope) Names(names func(pattern string) bool) bool {
	return !s.Empty() && slices.ContainsFunc(s.lists[0], func(p string) bool { return p != "" && names(p) })
}
