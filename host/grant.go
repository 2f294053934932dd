package host

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The grants that name no tool.
const (
	// AgentGrant is the name in grants such as "Agent(reader)", which allow delegation.
	AgentGrant = "Agent"
	// ForkGrant lets an agent give a child its history.
	ForkGrant = "Fork"
)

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
	// Ask says that the grant counts only for a call that the operator has approved.
	Ask bool `json:"ask,omitempty"`
	// Deny takes the whole tool away, whatever else is granted.
	Deny bool `json:"deny,omitempty"`
}

// covers also lets "mcp__server" stand for each of that server's tools.
func (g Grant) covers(tool string) bool {
	isServer := strings.HasPrefix(g.Tool, "mcp__") && strings.Count(g.Tool, "__") == 1
	return g.Tool == tool || g.Tool == "*" || isServer && strings.HasPrefix(tool, g.Tool+"__")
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
	case !utf8.ValidString(pattern):
		// On its way to a journal or a worker, as JSON, it would become another pattern.
		return nil, errors.New("its pattern is not valid UTF-8")
	case closesAndReopens(pattern):
		return nil, errors.New("it holds several grants: give each on its own")
	case tool == AgentGrant:
		return parseAgents(pattern)
	}
	return []Grant{{Tool: tool, Pattern: pattern}}, nil
}

// closesAndReopens spots "Read(a), Grep(b)", whose pattern would be "a), Grep(b".
func closesAndReopens(pattern string) bool {
	depth, escaped := 0, false
	for _, r := range pattern {
		switch {
		case escaped || r == '\\':
			escaped = !escaped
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
