package host_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// FuzzGrants has an operator, a parent and an agent's manifest each state lists
// of grants, one to a line, and asks what they allow together.
func FuzzGrants(f *testing.F) {
	f.Add("Read(docs)\nEdit", "Bash(go test:*)", "*", "Read\nBash", "Edit", "Read", "docs/a")
	f.Add("*", "", "mcp__db\nAgent(a, b)", "", "mcp__db__drop", "mcp__db__query", "")
	f.Add("Read(1) a\\(.md)", "mcp__db", "mcp__db__query\nRead(1", "mcp__db", "", "mcp__db__query", "x")
	f.Add("Agent(*)", "*", "Agent( 读者 ,b)", "Agent(b)", "Agent(c)", "Agent", "b")
	f.Add("Read(\xff)", "", "*", "", "", "Read", "\uFFFD")
	f.Fuzz(func(t *testing.T, allowed, asked, given, wanted, givenUp, tool, action string) {
		allowedList, _ := readLines(t, allowed)
		askedList, _ := readLines(t, asked)
		givenList, _ := readLines(t, given)
		wantedList, wantedTexts := readLines(t, wanted)
		givenUpList, givenUpTexts := readLines(t, givenUp)
		operator := slices.Clone(allowedList)
		for _, grant := range askedList {
			operator = append(operator, host.Grant{Tool: grant.Tool, Pattern: grant.Pattern, Ask: true})
		}
		parent := host.Grants{operator}.Narrow(givenList)
		use, passOn, err := host.NarrowTo(abi.Manifest{Tools: wantedTexts, DisallowedTools: givenUpTexts}, parent, parent)
		if err != nil {
			t.Fatalf("grants that parse one by one are refused together: %v", err)
		}
		var sent host.Grants
		if encoded, err := json.Marshal(use); err != nil || json.Unmarshal(encoded, &sent) != nil || !slices.EqualFunc(sent, use, slices.Equal) {
			t.Fatalf("%q comes back from JSON as %q", use, sent)
		}

		// What the lists name is far likelier to be allowed than what the fuzzer makes up.
		named := slices.Concat([]host.Grant{{Tool: tool, Pattern: action}}, operator, givenList, wantedList, givenUpList)
		for _, call := range named {
			tool, action := call.Tool, call.Pattern
			permits := func(list []host.Grant) bool {
				return slices.ContainsFunc(list, func(g host.Grant) bool { return standsFor(g, tool) && strings.HasPrefix(action, g.Pattern) })
			}
			others := permits(givenList) && (wantedTexts == nil || permits(wantedList)) &&
				!slices.ContainsFunc(givenUpList, func(g host.Grant) bool { return standsFor(g, tool) })
			approved, _ := use.Approved(tool)
			if got, want := allows(approved, tool, action), others && permits(operator); got != want {
				t.Fatalf("once approved, %q gives %v for %q", use, got, call)
			}
			for _, held := range []host.Grants{use, passOn, use.Narrow([]host.Grant{{Tool: "*"}})} {
				if got, want := allows(held, tool, action), others && permits(allowedList); got != want {
					t.Fatalf("%q gives %v for %q", held, got, call)
				}
			}
		}
	})
}

// standsFor says a second way which tools a grant is about.
func standsFor(g host.Grant, tool string) bool {
	parts := strings.SplitN(tool, "__", 3)
	return g.Tool == "*" || g.Tool == tool || len(parts) == 3 && parts[0] == "mcp" && g.Tool == "mcp__"+parts[1]
}

// readLines returns the first few lines that are grants. Each must read the same once printed.
func readLines(t *testing.T, lines string) (list []host.Grant, texts []string) {
	for text := range strings.Lines(lines) {
		parsed, err := host.ParseGrants([]string{text})
		if (err == nil) == (len(parsed) == 0) {
			t.Fatalf("%q gives %q and %v", text, parsed, err)
		}
		if err != nil || len(list)+len(parsed) > 8 {
			continue
		}
		for _, grant := range parsed {
			if again, err := host.ParseGrants([]string{grant.String()}); err != nil || !slices.Equal(again, []host.Grant{grant}) {
				t.Fatalf("%q is printed as %q, which reads as %#v: %v", text, grant, again, err)
			}
			if grant.Ask || grant.Deny || !strings.Contains(text, grant.Tool) || strings.Contains(text, "(") != (grant.Pattern != "") {
				t.Fatalf("%q is read as %#v", text, grant)
			}
		}
		list, texts = append(list, parsed...), append(texts, text)
	}
	return list, texts
}
