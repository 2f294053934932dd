package host

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// AgentGrant is the name in grants such as "Agent(reader)", which allow delegation.
const AgentGrant = "Agent"

// Bounds on one list of grants, which a guest may write.
const (
	maxGrants     = 1024
	maxGrantBytes = 4096
)

// A Grant allows one tool: wholly ("Read"), or within a pattern that the tool
// interprets ("Read(docs/**)"). The tool "*" stands for every tool.
type Grant struct {
	Tool    string `json:"tool"`
	Pattern string `json:"pattern,omitempty"`
}

func (g Grant) String() string {
	if g.Pattern == "" {
		return g.Tool
	}
	return g.Tool + "(" + g.Pattern + ")"
}

// ParseGrants reads one grant from each string. "Agent(a, b)" gives two.
func ParseGrants(texts []string) ([]Grant, error) {
	grants := make([]Grant, 0, min(len(texts), maxGrants))
	for _, text := range texts {
		parsed, err := parseGrant(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("grant %.80q: %w", text, err)
		}
		if grants = append(grants, parsed...); len(grants) > maxGrants {
			return nil, fmt.Errorf("a list holds at most %d grants", maxGrants)
		}
	}
	return grants, nil
}

func parseGrant(text string) ([]Grant, error) {
	if len(text) > maxGrantBytes {
		return nil, fmt.Errorf("it is longer than %d bytes", maxGrantBytes)
	}
	tool, rest, scoped := strings.Cut(text, "(")
	if text != "*" && !ValidName(tool) {
		return nil, errors.New("it must start with a tool's name, as in Read or Read(docs/**)")
	}
	if !scoped {
		return []Grant{{Tool: tool}}, nil
	}
	pattern, closed := strings.CutSuffix(rest, ")")
	if !closed {
		return nil, errors.New("it must end with a closing parenthesis")
	}
	switch {
	case strings.TrimSpace(pattern) == "":
		return nil, errors.New("its pattern is empty")
	case closesAndReopens(pattern):
		return nil, errors.New("it holds several grants: give each on its own")
	case tool == AgentGrant:
		return parseAgents(pattern)
	}
	return []Grant{{Tool: tool, Pattern: pattern}}, nil
}

// closesAndReopens spots "Read(a), Grep(b)", whose pattern would be "a), Grep(b".
func closesAndReopens(pattern string) bool {
	depth := 0
	for _, r := range pattern {
		switch {
		case r == '(' && depth < 0:
			return true
		case r == '(':
			depth++
		case r == ')':
			depth--
		}
	}
	return false
}

func parseAgents(names string) (grants []Grant, err error) {
	for name := range strings.SplitSeq(names, ",") {
		if name = strings.TrimSpace(name); name != "*" && !ValidName(name) {
			return nil, fmt.Errorf("%.40q is not an agent's name or *", name)
		}
		grants = append(grants, Grant{Tool: AgentGrant, Pattern: name})
	}
	return grants, nil
}

// ValidName reports whether a tool or an agent may have this name: 1 to 128
// bytes of letters, digits, '_', '-' and '.'.
func ValidName(name string) bool {
	return name != "" && len(name) <= 128 && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
	})
}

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

// Scope returns what g allows of one tool.
func (g Grants) Scope(tool string) Scope {
	lists := make([][]string, len(g))
	for i, list := range g {
		for _, grant := range list {
			if grant.Tool == tool || grant.Tool == "*" {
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
