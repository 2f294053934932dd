package main

import (
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
)

// tinyData has one answer at the end of a file that overflows 1,200 tokens, one
// before a compaction, and one that is nowhere.
func tinyData(t *testing.T) string {
	crates := func(count int) (text string) {
		for i := range count {
			text += fmt.Sprintf("Crate number %d holds dried apples and plain flour.\n\n", i)
		}
		return text
	}
	data := t.TempDir()
	if err := os.Mkdir(filepath.Join(data, "en"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"en/bridge.md": "The Holm bridge was built by Ingrid Maurer in 1931.\n",
		"en/crates.md": crates(400),
		"en/ferry.md":  crates(400) + "The ferry to Skarven leaves from the north pier at nine.\n",
		"questions.en.json": `[{"question": "When does the ferry to Skarven leave?", "answer": "at nine", "source": "ferry.md"},
			{"question": "Who built the Holm bridge?", "answer": "Ingrid Maurer", "source": "bridge.md"},
			{"question": "Who dug the mine?", "answer": "moles", "source": "crates.md"}]`,
	} {
		if err := os.WriteFile(filepath.Join(data, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return data
}

func TestExperiment(t *testing.T) {
	out := t.TempDir()
	s := settings{
		data: tinyData(t), languages: "en", arms: strings.Join(armNames(), ","), replay: true,
		save: filepath.Join(out, "rows"), chart: filepath.Join(out, "chart.svg"),
	}
	var printed, redrawn strings.Builder
	if err := s.run(t.Context(), &printed, io.Discard); err != nil {
		t.Fatal(err)
	}
	saved, err := loadRows(s.save)
	if err != nil || len(saved) != len(arms) {
		t.Fatalf("saved %v, %v", saved, err)
	}
	rows := map[string]row{}
	for _, r := range saved {
		rows[r.Arm] = r
		finished, present := 3, 2
		if r.Arm == "fail" || r.Arm == "truncate" {
			finished, present = 1, 1
		}
		if r.Finished != finished || r.Present != present || r.Verified != present || r.Usage.PeakWindow > 8000 ||
			!strings.Contains(printed.String(), grouped(r.Usage.TotalTokens)) {
			t.Errorf("want %d sources and %d answers, got %+v", finished, present, r)
		}
	}
	billed := func(arm string) int64 { return rows[arm].Usage.TotalTokens }
	if rows["single"].Compactions != 1 || rows["single"].ChildPeak != 0 || rows["parts"].ChildPeak > 1200 || rows["readers"].ChildPeak <= 1200 ||
		billed("bulk") >= billed("single") || billed("brief") >= min(billed("digest"), billed("fork")) {
		t.Errorf("the arms do not differ as they should:\n%s", &printed)
	}

	if err := (settings{from: s.save}).run(t.Context(), &redrawn, io.Discard); err != nil || redrawn.String() != printed.String() {
		t.Errorf("the saved figures give %v and\n%s", err, &redrawn)
	}
	var svg struct {
		Rects []struct{} `xml:"rect"`
	}
	if drawn, _ := os.ReadFile(s.chart); xml.Unmarshal(drawn, &svg) != nil || len(svg.Rects) != 1+4*len(arms) {
		t.Errorf("the chart has %d rectangles", len(svg.Rects))
	}
}

func TestScore(t *testing.T) {
	c := corpus{questions: []question{{Answer: "nine", Source: "ferry.md"}}}
	evidence := []abi.Evidence{
		{Source: "ferry.md", Quote: "It leaves at nine.", Verified: true},
		{Source: "ferry.md", Quote: "It leaves at nine."},
		{Source: "cats.md", Quote: "They have nine lives.", Verified: true},
		{Source: "ferry.md", Quote: "It is blue.", Verified: true},
	}
	for name, test := range map[string]struct {
		answers           []answer
		present, verified int
	}{
		"verified":            {[]answer{{Evidence: 3}, {Evidence: 0}}, 1, 1},
		"not verified":        {[]answer{{Evidence: 1}}, 1, 0},
		"another file":        {[]answer{{Evidence: 2}}, 1, 0},
		"not in the quote":    {[]answer{{Answer: "nine", Evidence: 3}}, 1, 0},
		"a third answer":      {[]answer{{Evidence: 3}, {Evidence: 3}, {Evidence: 0}}, 0, 0},
		"to another question": {[]answer{{Question: 1}}, 0, 0},
	} {
		if present, verified := c.score(test.answers, evidence); present != test.present || verified != test.verified {
			t.Errorf("%s: got %d and %d", name, present, verified)
		}
	}
}

func TestSubsetsAndMistakes(t *testing.T) {
	data := tinyData(t)
	if c, err := loadCorpus(data, "en", 2, 1); err != nil || fmt.Sprint(c.files) != "[ferry.md bridge.md]" || c.goal() != "When does the ferry to Skarven leave?" {
		t.Errorf("got %+v, %v", c, err)
	}
	for want, s := range map[string]settings{
		`no arm "solo"`:      {data: data, languages: "en", arms: "solo"},
		"--data":             {data: data, languages: "zh", arms: "single"},
		"lie in 3 files":     {data: data, languages: "en", arms: "single", files: 2},
		"needs --model":      {data: data, languages: "en", arms: "single", baseURL: "unused"},
		"bridge.md:1: inval": {from: filepath.Join(data, "en", "bridge.md")},
	} {
		if err := s.run(t.Context(), io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}
