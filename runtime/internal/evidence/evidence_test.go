package evidence

import (
	"errors"
	"slices"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

var passages = []host.Source{
	{Name: "notes/a.md", Line: 10, Text: "The hatch\topened\r\n\r\n   at  dawn.\nGo. Go.\nwait\nGo.\n"},
	{Name: "notes/a.md", Line: 50, Text: "later\nGo.\n登月舱\u3000驾驶员"},
	{Name: "b.md", Line: 1, Text: "only here"},
	{Name: "https://example.com/a//b", Text: "a page\nwithout lines"},
}

func shelved() *Shelf {
	shelf := new(Shelf)
	shelf.Add(passages...)
	return shelf
}

func free(int64) error { return nil }

func TestVerify(t *testing.T) {
	const a, page = "notes/a.md", "https://example.com/a//b"
	cases := []struct {
		name, source string
		line         int
		quote        string
		// wantSource is empty where the quote must not be verified.
		wantSource string
		wantLine   int
	}{
		{"exact", a, 10, "The hatch", a, 10},
		{"rewrapped", a, 0, " hatch opened\nat dawn. ", a, 10},
		{"after a blank line", a, 0, "at dawn", a, 12},
		{"claimed on the blank line", a, 11, "at dawn", a, 12},
		{"wide space", a, 0, "登月舱 驾驶员", a, 52},
		{"wrong line", a, 9999, "wait", a, 14},
		{"negative line", a, -3, "wait", a, 14},
		{"repeated, no line", a, 0, "Go.", a, 13},
		{"repeated, later line", a, 15, "Go.", a, 15},
		{"repeated, later passage", a, 51, "Go.", a, 51},
		{"repeated, wrong line", a, 14, "Go.", a, 13},
		{"source without lines", page, 7, "page without", page, 0},
		{"another spelling of the path", "./notes//a.md", 0, "wait", a, 14},
		{"a path that poses as another", "notes/a.md/../../b.md", 0, "only here", "b.md", 1},

		{name: "wrong source", source: a, line: 1, quote: "only here"},
		{name: "unread source", source: "./c.md", quote: "only here"},
		{name: "no source", quote: "only here"},
		{name: "empty quote", source: a, line: 10},
		{name: "blank quote", source: a, quote: " \n\t"},
		{name: "other letter case", source: a, quote: "the hatch"},
		{name: "space left out", source: a, quote: "Thehatch"},
		{name: "words left out", source: a, quote: "The hatch at dawn."},
		{name: "across unread lines", source: a, quote: "wait Go. later"},
	}
	var given, want []abi.Evidence
	for _, c := range cases {
		claim := abi.Evidence{Source: c.source, Line: c.line, Quote: c.quote}
		verdict := claim
		if c.wantSource != "" {
			verdict = abi.Evidence{Source: c.wantSource, Line: c.wantLine, Quote: c.quote, Verified: true}
		}
		claim.Verified = true // a guest's word counts for nothing
		given, want = append(given, claim), append(want, verdict)

		alone := []abi.Evidence{claim}
		if err := shelved().Verify(alone, free); err != nil || alone[0] != verdict {
			t.Errorf("%s: got %+v, %v, want %+v", c.name, alone[0], err, verdict)
		}
	}
	if err := shelved().Verify(given, free); err != nil || !slices.Equal(given, want) {
		t.Errorf("all at once: got %+v, %v", given, err)
	}
}

func TestEmptyShelfVerifiesNothing(t *testing.T) {
	evidence := []abi.Evidence{{Source: "b.md", Quote: "only here", Verified: true}}
	if err := new(Shelf).Verify(evidence, free); err != nil || evidence[0].Verified {
		t.Errorf("got %+v, %v", evidence, err)
	}
}

func TestWorkIsChargedFirstAndItsErrorStopsTheSearch(t *testing.T) {
	spent := errors.New("out of fuel")
	for allowed := range 2 {
		evidence := []abi.Evidence{{Source: "b.md", Quote: "only", Verified: true}, {Source: "notes/a.md", Quote: "wait", Verified: true}}
		calls := 0
		err := shelved().Verify(evidence, func(int64) error {
			if calls++; calls > allowed {
				return spent
			}
			return nil
		})
		if !errors.Is(err, spent) || calls != allowed+1 || evidence[0].Verified || evidence[1].Verified {
			t.Errorf("after %d calls: got %+v, %v", calls, evidence, err)
		}
	}
}

func TestWorkGrowsWithQuotesAndStopsOnceFound(t *testing.T) {
	work := func(quote string, times int) (total int64) {
		evidence := slices.Repeat([]abi.Evidence{{Source: "notes/a.md", Quote: quote}}, times)
		if err := shelved().Verify(evidence, func(bytes int64) error { total += bytes; return nil }); err != nil {
			t.Fatal(err)
		}
		return total
	}
	found, missing, many := work("hatch", 1), work("absent", 1), work("absent", 100)
	if found < int64(len(passages[0].Text)) || missing <= found || many < 10*missing {
		t.Errorf("the work is %d for a quote that is found, %d for one that is not, and %d for a hundred", found, missing, many)
	}
}

func TestAddKeepsEachPassageOnce(t *testing.T) {
	shelf := shelved()
	moved := host.Source{Name: "b.md", Line: 2, Text: "only here"}
	if repeated := shelf.Add(passages[2], moved, moved); repeated != Size(passages[2], moved) {
		t.Errorf("%d bytes were repeated, want %d", repeated, Size(passages[2], moved))
	}
	if got := shelf.Sources(); !slices.Equal(got, append(slices.Clone(passages), moved)) {
		t.Errorf("the shelf holds %v", got)
	}
}
