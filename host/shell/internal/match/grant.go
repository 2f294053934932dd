package match

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/airlock/airlock/host"
)

// isWildcard spots Bash(*), which in Claude Code is the whole tool.
func isWildcard(pattern string) bool { return strings.TrimSpace(pattern) == "*" }

// A pattern is the words that a command must start with. With none, it covers nothing.
type pattern struct {
	words []word
	// open says that further arguments may follow.
	open bool
}

func parsePattern(text string) pattern {
	text = strings.TrimSpace(text)
	open := strings.HasSuffix(text, ":*") || strings.HasSuffix(text, " *")
	if open {
		text = text[:len(text)-2]
	}
	file, err := parse(text)
	if err != nil || len(file.Stmts) != 1 {
		return pattern{}
	}
	c := &checker{source: text}
	call, ok := file.Stmts[0].Cmd.(*syntax.CallExpr)
	// Anything around the words, even a comment, would be dropped in silence.
	if !ok || len(call.Assigns) > 0 || len(file.Stmts[0].Redirs) > 0 || c.text(call) != strings.TrimSpace(text) {
		return pattern{}
	}
	words, err := c.words(call.Args)
	if err != nil || slices.ContainsFunc(words, func(w word) bool { return !w.known }) {
		return pattern{}
	}
	return pattern{words, open}
}

func (p pattern) covers(words []word) bool {
	if p.open && len(words) > len(p.words) {
		words = words[:len(p.words)]
	}
	return len(p.words) > 0 && slices.Equal(p.words, words)
}

// grants matches the commands of one call, and remembers those that it lacks.
type grants struct {
	scope    host.Scope
	patterns map[string]pattern
	// invalid is one pattern that covers nothing.
	invalid string
	// uncovered holds commands, and wanted the grants that would cover them.
	uncovered, wanted []string
}

func newGrants(scope host.Scope) *grants {
	return &grants{scope: scope, patterns: map[string]pattern{}}
}

func (g *grants) cover(words []word) bool {
	return g.scope.Allows(func(text string) bool {
		if isWildcard(text) {
			return true
		}
		p, parsed := g.patterns[text]
		if !parsed {
			p = parsePattern(text)
			g.patterns[text] = p
		}
		if len(p.words) == 0 {
			g.invalid = text
		}
		return p.covers(words)
	})
}

func (g *grants) require(words []word, source string) {
	if g.cover(words) {
		return
	}
	if grant := suggest(words); !slices.Contains(g.wanted, grant) {
		g.uncovered, g.wanted = append(g.uncovered, excerpt(source)), append(g.wanted, grant)
	}
}

var (
	plainName  = regexp.MustCompile(`^[\w./+\[-]{1,120}$`)
	subcommand = regexp.MustCompile(`^[a-z][a-z-]{1,30}$`)
)

// suggest returns a narrow grant that covers a command.
func suggest(words []word) string {
	lead := words[0].value
	if !plainName.MatchString(lead) {
		return Tool
	}
	if len(words) > 1 && lead != "echo" && subcommand.MatchString(words[1].value) {
		lead += " " + words[1].value
	}
	// A quoted keyword is a program's name, but not so in a pattern.
	if !parsePattern(lead + ":*").covers(words) {
		return Tool
	}
	return Tool + "(" + lead + ":*)"
}

// denial names the commands that are not covered, if there are any.
func (g *grants) denial() error {
	const mostNamed = 5
	if len(g.wanted) == 0 {
		return nil
	}
	var needs []string
	for i := range min(len(g.wanted), mostNamed) {
		needs = append(needs, g.uncovered[i]+" needs the grant "+g.wanted[i])
	}
	if more := len(g.wanted) - mostNamed; more > 0 {
		needs = append(needs, fmt.Sprintf("%d more commands are not granted", more))
	}
	if g.invalid != "" {
		needs = append(needs, "the pattern "+excerpt(g.invalid)+" covers nothing, as it is not plain words with an optional :* at the end")
	}
	return deny(g.wanted[0], "nothing was run: %s", strings.Join(needs, "; "))
}
