package evidence

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// scribble has so few letters that quotes overlap, repeat and end one another.
func scribble(random *rand.Rand, pieces int) string {
	alphabet := []string{"a", "a", "b", "b", "é", "\x80", " ", "\n", "\r\n", "\u2000"}
	var text strings.Builder
	for range pieces {
		text.WriteString(alphabet[random.IntN(len(alphabet))])
	}
	return text.String()
}

// filler makes a text long enough for the automaton.
var filler = strings.Repeat(".", longText)

func TestManyQuotesFareAsEachDoesAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	verified := 0
	for range 30 {
		shelf := new(Shelf)
		for page := range 3 {
			shelf.Add(host.Source{Name: "a.md", Line: 20 * page, Text: scribble(random, 100) + filler})
		}
		together := make([]abi.Evidence, 2*manyQuotes)
		for i := range together {
			together[i] = abi.Evidence{Source: "a.md", Line: random.IntN(60), Quote: scribble(random, 1+random.IntN(7))}
		}
		// These have the same opening, and the second may differ after it.
		long := shelf.Sources()[1].Text[:3*openingBytes]
		together[0].Quote, together[1].Quote = long, long+"a"
		alone := slices.Clone(together)
		if err := shelf.Verify(together, free); err != nil {
			t.Fatal(err)
		}
		for i := range alone {
			if err := shelf.Verify(alone[i:i+1], free); err != nil || alone[i] != together[i] {
				t.Fatalf("alone it is %+v, %v, and among many %+v", alone[i], err, together[i])
			}
			if alone[i].Verified {
				verified++
			}
		}
	}
	if verified < 1000 {
		t.Errorf("only %d quotes were found", verified)
	}
}

func TestOnePassSparesTheSearchesOfManyQuotesOnly(t *testing.T) {
	texts := make([]string, manyQuotes)
	for i := range texts {
		texts[i] = "x" + strings.Repeat("a", i)
	}
	quotes, longest := NewQuotes(texts), texts[manyQuotes-1]
	for sought, want := range map[int]int{manyQuotes: longText, manyQuotes - 1: 0} {
		quotes.read(strings.Repeat(".", longText)+longest, sought)
		// Only a search from the start can find this.
		quotes.text = longest + quotes.text[len(longest):]
		for _, quote := range texts {
			if at := quotes.index(quote); at != want {
				t.Fatalf("among %d, %q is at %d, want %d", sought, quote, at, want)
			}
		}
	}
}

func TestALocatorGivesTheSourcesOwnBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 30 {
		source := host.Source{Line: 1, Text: scribble(random, 200) + filler}
		texts := make([]string, manyQuotes)
		for i := range texts {
			texts[i] = scribble(random, 1+random.IntN(5))
		}
		locator := NewQuotes(texts).In(source)
		for _, quote := range texts {
			place, found := locator.Find(quote, random.IntN(40))
			if want := respaced(quote); found != (want != "" && strings.Contains(respaced(source.Text), want)) {
				t.Fatalf("%q in %q: found is %t", quote, source.Text, found)
			}
			line := 1 + strings.Count(source.Text[:place.Start], "\n")
			if found && (respaced(source.Text[place.Start:place.End]) != respaced(quote) || place.Line != line) {
				t.Fatalf("%q in %q is at %+v", quote, source.Text, place)
			}
		}
	}
}
