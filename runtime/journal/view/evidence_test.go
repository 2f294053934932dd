package view_test

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime/internal/evidence"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/journal/view"
)

func reading(name string, line int, text string) journal.Frame {
	frame := tool(text)
	frame.Outcome.Sources = []host.Source{{Name: name, Line: line, Text: text}}
	return frame
}

func quoting(items ...abi.Evidence) *journal.Ending {
	return &journal.Ending{Result: abi.Result{Evidence: items}}
}

func TestEvidenceStandsBesideItsSource(t *testing.T) {
	const ferry = "a\nb\nc\nd\nThe ferry\r\n  leaves at nine.\ne\nf\ng\nh\nThe ferry leaves\n"
	for name, test := range map[string]struct {
		item abi.Evidence
		want string
	}{
		"rewrapped":           {abi.Evidence{Source: "ferry.md", Line: 5, Quote: "ferry leaves at", Verified: true}, "0.1.1 frame 1 line 2: b\nc\nd\nThe [ferry\r\n  leaves at] nine.\ne\nf\ng"},
		"on its own line":     {abi.Evidence{Source: "ferry.md", Line: 11, Quote: "The ferry", Verified: true}, "0.1.1 frame 1 line 8: f\ng\nh\n[The ferry] leaves\n"},
		"searched, then read": {abi.Evidence{Source: "ferry.md", Line: 6, Quote: "nine", Verified: true}, "0.1.1 frame 1 line 3: c\nd\nThe ferry\r\n  leaves at [nine].\ne\nf\ng"},
		"invented":            {abi.Evidence{Source: "./ferry.md", Line: 2, Quote: "at ten"}, "0.1.1 frame 1 line 1: a\n[]b\nc\nd\nThe ferry\r"},
		"invented, no line":   {abi.Evidence{Source: "ferry.md", Quote: "at ten"}, "none"},
		"blank":               {abi.Evidence{Source: "ferry.md", Quote: " "}, "none"},
		"without lines":       {abi.Evidence{Source: "https://example.com/", Quote: "渡", Verified: true}, "0.1 frame 1 line 0: 早[渡]船"},
		"another source":      {abi.Evidence{Source: "other.md", Quote: "nine"}, "none"},
		"a sibling's":         {abi.Evidence{Source: "secret.md", Quote: "hidden"}, "none"},
		"a later attempt's":   {abi.Evidence{Source: "later.md", Quote: "later"}, "none"},
	} {
		j := journal.NewMemory(1 << 20)
		record(t, j, "0", 0, nil)
		record(t, j, "0.1", 0, quoting(test.item), reading("ferry.md", 6, "  leaves at nine.\n"), reading("https://example.com/", 0, "早渡船"))
		record(t, j, "0.1.1", 0, quoting(abi.Evidence{Source: "ferry.md"}), tool("nothing"), reading("ferry.md", 1, ferry))
		record(t, j, "0.10", 0, nil, reading("secret.md", 1, "hidden"))
		record(t, j, "0.1.2", 1, nil, reading("later.md", 1, "later"))
		citations := must(must(view.Open(t.Context(), j, "run")).Agent("0.1").Last().Evidence(t.Context()))
		got := "none"
		if p := citations[0].Passage; p != nil {
			got = fmt.Sprintf("%s frame %d line %d: %s[%s]%s", p.Path, *p.Frame, p.Line, p.Before, p.Match, p.After)
		}
		if got != test.want || citations[0].Evidence != test.item {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

type countingReader struct {
	journal.Reader
	read []string
}

func (c *countingReader) Frames(ctx context.Context, w journal.Writer) iter.Seq2[journal.Frame, error] {
	c.read = append(c.read, w.Path)
	return c.Reader.Frames(ctx, w)
}

func TestOfAgentsThatHaveEndedOnlyThoseCitedAreRead(t *testing.T) {
	j := journal.NewMemory(1 << 20)
	record(t, j, "0", 0, quoting(abi.Evidence{Source: "7", Line: 1, Quote: "text"}))
	for i := range 20 {
		name := fmt.Sprint(i + 1)
		record(t, j, "0."+name, 0, quoting(abi.Evidence{Source: name}), reading(name, 1, "text"))
	}
	from := &countingReader{Reader: j}
	if citations := must(must(view.Open(t.Context(), from, "run")).Agents[0].Last().Evidence(t.Context())); citations[0].Passage == nil || !slices.Equal(from.read, []string{"0.7"}) {
		t.Errorf("got %+v from the frames of %q", citations, from.read)
	}
}

func TestOnlyTheRootsAttachmentsAreSources(t *testing.T) {
	j, spec := journal.NewMemory(1<<20), json.RawMessage(`{"brief":{"resources":[{"name":"note","content":"one\ntwo"}]}}`)
	for _, path := range []string{"0", "0.1"} {
		w := must(j.Begin(t.Context(), journal.Start{Run: "run", Path: path, Spec: spec}, nil))
		must(0, j.End(t.Context(), w, *quoting(abi.Evidence{Source: "note", Quote: "two"})))
	}
	run := must(view.Open(t.Context(), j, "run"))
	if got := *must(run.Agent("0").Last().Evidence(t.Context()))[0].Passage; got != (view.Passage{Path: "0", Line: 1, Before: "one\n", Match: "two"}) {
		t.Errorf("got %+v", got)
	}
	if got := must(run.Agent("0.1").Last().Evidence(t.Context()))[0].Passage; got != nil {
		t.Errorf("a child quotes what its parent wrote: %+v", got)
	}
}

func TestWhatTheHostVerifiesIsFound(t *testing.T) {
	for seed := range uint64(300) {
		random, text := rand.New(rand.NewPCG(seed, 1)), prose(seed, 200)
		if seed%2 == 0 {
			text = strings.ReplaceAll(text, "\n", "\u3000")
		}
		runes := []rune(text)
		from := random.IntN(len(runes) - 60)
		items := []abi.Evidence{{Source: "a", Quote: string(runes[from : from+8+random.IntN(50)])}}
		var shelf evidence.Shelf
		shelf.Add(host.Source{Name: "a", Line: 7, Text: text})
		must(0, shelf.Verify(items, func(int64) error { return nil }))
		j := journal.NewMemory(1 << 20)
		record(t, j, "0", 0, quoting(items...), reading("a", 7, text))
		p := must(must(view.Open(t.Context(), j, "run")).Agents[0].Last().Evidence(t.Context()))[0].Passage
		whole := p.Before + p.Match + p.After
		if !slices.Equal(strings.Fields(p.Match), strings.Fields(items[0].Quote)) || p.Line+strings.Count(p.Before, "\n") != items[0].Line ||
			!strings.Contains(text, whole) || !utf8.ValidString(whole) || len(whole) > 1400 {
			t.Fatalf("seed %d: %+v came back as %+v", seed, items[0], p)
		}
	}
}
