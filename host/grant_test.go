package host_test

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/host"
)

func grants(t *testing.T, texts ...string) []host.Grant {
	t.Helper()
	list, err := host.ParseGrants(texts)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

// allows takes a pattern to cover whatever starts with it.
func allows(g host.Grants, tool, action string) bool {
	return g.Scope(tool).Allows(func(pattern string) bool { return strings.HasPrefix(action, pattern) })
}

func TestParseGrants(t *testing.T) {
	for text, want := range map[string][]host.Grant{
		" Read\n":                      {{Tool: "Read"}},
		"*":                            {{Tool: "*"}},
		"mcp__my-server__tool.v2":      {{Tool: "mcp__my-server__tool.v2"}},
		"Edit(src/{a,b}/**)":           {{Tool: "Edit", Pattern: "src/{a,b}/**"}},
		"Read(copy (1)/and (2).md)":    {{Tool: "Read", Pattern: "copy (1)/and (2).md"}},
		"Read(1) intro.md)":            {{Tool: "Read", Pattern: "1) intro.md"}},
		"Bash(go test:*)":              {{Tool: "Bash", Pattern: "go test:*"}},
		"WebFetch(domain:example.com)": {{Tool: "WebFetch", Pattern: "domain:example.com"}},
		"Agent(*)":                     {{Tool: "Agent", Pattern: "*"}},
		"Agent( reader ,读者)":           {{Tool: "Agent", Pattern: "reader"}, {Tool: "Agent", Pattern: "读者"}},
	} {
		got := grants(t, text)
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %#v, want %#v", text, got, want)
		}
		if again := grants(t, got[0].String()); !slices.Equal(again, got[:1]) {
			t.Errorf("%q is printed as %q, which reads as %#v", text, got[0], again)
		}
	}
}

func TestParseGrantsNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                       "must start with a tool's name",
		"(docs)":                 "must start with a tool's name",
		"*(docs)":                "must start with a tool's name",
		"Read,Grep":              "must start with a tool's name",
		"Read (docs)":            "must start with a tool's name",
		strings.Repeat("a", 129): "must start with a tool's name",
		"Read(docs":              "closing parenthesis",
		"Read(docs), Grep":       "closing parenthesis",
		"Read()":                 "pattern is empty",
		"Read( )":                "pattern is empty",
		"Read(caf\xe9)":          "not valid UTF-8",
		"Read(a), Grep(b)":       "several grants",
		"Read(a) Read(b)":        "several grants",
		"Agent(a,)":              `"" is not an agent's name`,
		"Agent(reader writer)":   "not an agent's name",
		"Agent(read*)":           "not an agent's name",

		"Read(" + strings.Repeat("a", 5000) + ")":    "longer than 4096 bytes",
		"Agent(" + strings.Repeat("a,", 1023) + "a)": "at most 1024 grants",
	} {
		got, err := host.ParseGrants([]string{"Glob", text})
		if got != nil || err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 200 {
			t.Errorf("%.40q: got %v, %v, want a short error with %q", text, got, err, want)
		}
	}
}

func TestNoGrantsAllowNothingAndCannotBeWidened(t *testing.T) {
	everything := grants(t, "*")
	for name, g := range map[string]host.Grants{
		"the zero value": nil, "an empty list": {nil}, "another letter case": {grants(t, "read")},
		"narrowed to nothing": host.Grants{everything}.Narrow(nil),
	} {
		scope, yes := g.Narrow(everything).Scope("Read"), func(string) bool { return true }
		if !scope.Empty() || scope.Allows(yes) || scope.Names(yes) {
			t.Errorf("%s allows Read", name)
		}
	}
}

func TestOnlyTheOperatorNamesAPattern(t *testing.T) {
	named, blanket := grants(t, "Read(.env)"), grants(t, "Read")
	anything := func(string) bool { return true }
	if !(host.Grants{named, blanket}).Scope("Read").Names(anything) {
		t.Error("the operator's pattern is not seen")
	}
	if (host.Grants{blanket, named}).Scope("Read").Names(anything) {
		t.Error("a parent's pattern, or a blanket grant, passes for the operator's pattern")
	}
}

func TestNarrowSharesNothingThatCanChange(t *testing.T) {
	parent := append(make(host.Grants, 0, 8), grants(t, "*"))
	list := grants(t, "Read")
	reader := parent.Narrow(list)
	parent.Narrow(grants(t, "Edit"))
	list[0].Tool = "Edit"
	if !allows(reader, "Read", "a") || allows(reader, "Edit", "a") {
		t.Errorf("the reader's grants became %v", reader)
	}
}

func TestNarrowingIsIntersectionAndSurvivesJSON(t *testing.T) {
	tools, actions := []string{"Read", "Edit", "Bash"}, []string{"a", "aa", "ab", "b", "ba", "c"}
	verdicts := map[bool]int{}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		held, forbidden := host.Grants{grants(t, "*")}, map[[2]string]bool{}
		for range 4 {
			var texts []string
			for range random.IntN(9) {
				tool := tools[random.IntN(len(tools))]
				scoped := tool + "(" + actions[random.IntN(len(actions))] + ")"
				texts = append(texts, []string{"*", tool, tool, scoped, scoped, scoped, scoped, scoped}[random.IntN(8)])
			}
			held = held.Narrow(grants(t, texts...))
			var sent host.Grants
			if encoded, err := json.Marshal(held); err != nil || json.Unmarshal(encoded, &sent) != nil {
				t.Fatalf("seed %d: %v does not survive JSON", seed, held)
			}
			for _, tool := range tools {
				for _, action := range actions {
					spellings := []string{"*", tool, tool + "(" + action + ")", tool + "(" + action[:1] + ")"}
					key := [2]string{tool, action}
					forbidden[key] = forbidden[key] || !slices.ContainsFunc(texts, func(text string) bool { return slices.Contains(spellings, text) })
					want := !forbidden[key]
					if verdicts[want]++; allows(held, tool, action) != want || allows(sent, tool, action) != want {
						t.Fatalf("seed %d: %v should give %v for %s on %s", seed, held, want, tool, action)
					}
				}
			}
		}
	}
	if min(verdicts[true], verdicts[false]) < 1000 {
		t.Errorf("the seeds are one-sided: %v", verdicts)
	}
}
