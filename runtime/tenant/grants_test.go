package tenant

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
)

func TestWhichGrantsAreWithinACeiling(t *testing.T) {
	for ceiling, c := range map[string]struct{ within, past []string }{
		"*":                              {[]string{"*", "Bash", "Read(a)", "Agent(x)", "mcp__s"}, nil},
		"Read":                           {[]string{"Read", "Read(docs/**)"}, []string{"*", "Edit", "read"}},
		"Read(docs/**)":                  {[]string{"Read(docs/a/b.md)", "Read(docs/a/**)"}, []string{"Read", "Read(**)", "Read(docs2/a)", "Read(docs/../a)"}},
		"Read(src/**/*.go)":              {[]string{"Read(src/a/b.go)"}, []string{"Read(src/**)"}},
		"Read(*.md)":                     {[]string{"Read(a.md)"}, []string{"Read(a/b.md)", "Read(**.md)", "Read(a.go)"}},
		"Bash(go test:*)":                {[]string{"Bash(go test)", "Bash(go test ./...)", "Bash(go test -run:*)"}, []string{"Bash", "Bash(go:*)", "Bash(go testify)"}},
		"Bash(git log *)":                {[]string{"Bash(git log a/b)"}, []string{"Bash(git push)"}},
		"WebFetch(domain:*.example.com)": {[]string{"WebFetch(domain:a.example.com)"}, []string{"WebFetch(domain:example.org)", "WebFetch(domain:*)"}},
		"Agent(a, b)":                    {[]string{"Agent(a)", "Agent(b, a)"}, []string{"Agent", "Agent(*)", "Agent(a, c)"}},
		"Agent(*)":                       {[]string{"Agent", "Agent(a)"}, []string{"Fork"}},
		"mcp__s":                         {[]string{"mcp__s", "mcp__s__t"}, []string{"mcp__s2", "mcp__s2__t"}},
		"mcp__s__t":                      {nil, []string{"mcp__s"}},
	} {
		for _, grant := range slices.Concat(c.within, c.past) {
			_, err := fitGrants(runtime.Grants{Allow: []string{ceiling}}, runtime.Grants{Allow: []string{grant}})
			if (err == nil) != slices.Contains(c.within, grant) {
				t.Errorf("%s under %s: %v", grant, ceiling, err)
			}
		}
	}
}

// What an agent may do with one action.
const (
	never = iota
	approved
	freely
)

// The patterns of these tools are a name, or a prefix and two stars.
func reach(grants host.Grants, tool, name string) int {
	covers := func(pattern string) bool {
		prefix, wild := strings.CutSuffix(pattern, "**")
		return pattern == name || wild && strings.HasPrefix(name, prefix)
	}
	if withApproval, _ := grants.Approved(tool); grants.Scope(tool).Allows(covers) {
		return freely
	} else if withApproval.Scope(tool).Allows(covers) {
		return approved
	}
	return never
}

// authority is as the runtime reads grants.
func authority(g runtime.Grants) (use, passOn []host.Grant) {
	parsed, _ := parseGrants(g)
	for i := range parsed.ask {
		parsed.ask[i].Ask = true
	}
	use = slices.Concat(parsed.allow, parsed.ask)
	return use, slices.Concat(use, parsed.passOn)
}

func TestAnAdmittedRequestHoldsNoMoreThanItOrTheCeiling(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	choices := []string{"*", "A", "A(x/**)", "A(x/y/**)", "A(x/y/1)", "A(z)", "B", "B(z)"}
	some := func() (grants []string) {
		for range random.IntN(3) {
			grants = append(grants, choices[random.IntN(len(choices))])
		}
		return grants
	}
	admitted := 0
	for range 20_000 {
		ceiling, request := runtime.Grants{Allow: some(), Ask: some(), PassOn: some()}, runtime.Grants{Allow: some(), Ask: some(), PassOn: some()}
		first, err := fitGrants(ceiling, request)
		if err != nil {
			continue
		}
		admitted++
		mostUse, mostPassed := authority(ceiling)
		wantUse, wantPassed := authority(request)
		firstUse, firstPassed := authority(first)
		use, passed := host.Grants{firstUse, wantUse}, host.Grants{firstPassed, wantPassed}
		for _, grant := range firstPassed {
			if grant.Pattern != "" && !slices.ContainsFunc(mostPassed, func(most host.Grant) bool { return most.Pattern == grant.Pattern }) {
				t.Fatalf("%+v under %+v passes %s off as the operator's", request, ceiling, grant)
			}
		}
		for _, tool := range []string{"A", "B", "C"} {
			for _, name := range []string{"x/1", "x/y/1", "x/y/2", "z", "other"} {
				for _, c := range []struct{ got, most host.Grants }{{use, host.Grants{mostUse, wantUse}}, {passed, host.Grants{mostPassed, wantPassed}}} {
					if got, most := reach(c.got, tool, name), reach(c.most, tool, name); got > most || got == never && most != never {
						t.Fatalf("%+v under %+v reaches %s(%s) as %d, want %d", request, ceiling, tool, name, got, most)
					}
				}
			}
		}
	}
	if admitted < 2000 {
		t.Errorf("only %d requests were admitted", admitted)
	}
}
