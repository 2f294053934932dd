package workspace

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/airlock/airlock/abi"
)

func TestPatternsAgreeWithDoublestar(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	r := &request{Workspace: &Workspace{ground: &ground{}}, meter: meter{ctx: t.Context()}}
	matched := 0
	for range 20_000 {
		var segments []string
		var name path
		for range 1 + random.IntN(3) {
			segments = append(segments, pick("**", "*", "a", "a*", "*b", "?", "[ab]", "[]{]", `\{`, "{a,b}", "a{,b}", "{a/b,{b,[,]}}"))
		}
		for range 1 + random.IntN(3) {
			name = append(name, pick("a", "b", "ab", "{", ","))
		}
		glob := strings.Join(append(segments, pick("a", "?")), "/")
		compiled, err := r.compile(nil, glob)
		if err != nil {
			t.Fatalf("%s: %v", glob, err)
		}
		got := compiled.has(matches, &r.meter, name)
		if want := doublestar.MatchUnvalidated(glob, name.String()); got != want {
			t.Fatalf("%s on %s: got %v", glob, name, got)
		}
		for depth := 0; got && depth < len(name); depth++ {
			matched++
			if !compiled.has(reaches, &r.meter, name[:depth]) {
				t.Fatalf("%s matches %s, but a walk would stop at %s", glob, name, name[:depth])
			}
		}
	}
	if matched < 500 {
		t.Errorf("only %d cases matched", matched)
	}
}

func TestHostilePatternsAreCheap(t *testing.T) {
	name := strings.Repeat("a/", 30) + strings.Repeat("a", 100)
	f := newFixture(t, files{name: "x"})
	for _, braces := range []string{strings.Repeat("{a,b}", 30), strings.Repeat("{", 2000) + strings.Repeat("}", 2000)} {
		f.grant("*")
		f.fails("Glob", object{"pattern": braces}, abi.BadRequest, "braces")
		f.narrow("Read(" + braces + ")")
		f.fails("Read", file(name), abi.Denied, "braces")
	}
	f.grant("*")
	f.shows("Glob", object{"pattern": strings.Repeat("**/*/", 15) + strings.Repeat("*a", 50) + "b"}, "[No files match.]\n")
	if f.charged > 1<<20 {
		t.Errorf("the patterns cost %d", f.charged)
	}
}
