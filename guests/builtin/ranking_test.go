package builtin_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/offline"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
)

var withoutGrep = slices.DeleteFunc(slices.Clone(researchGrants), func(grant string) bool { return grant == "Grep" })

// haystack has its answers in its last and largest files, and common words in all.
func haystack(t *testing.T) *lab {
	files := map[string]string{
		"x.md": filler(60, " ") + bridgeFact, "y.md": filler(60, " ") + ferryFact, "z.md": filler(60, " ") + "\n\n灯塔由林秀英设计。",
	}
	for i := range 20 {
		files[fmt.Sprintf("%02d.md", i)] = strings.Repeat("The wall was built when the rain came. 花园是谁的。\n", 20)
	}
	return newLab(t, folder(t, files), runtime.Options{Prices: ledger.Prices{offline.Name: {Input: 1, Output: 1}}})
}

func TestAShortBudgetBuysTheMostRelevantFiles(t *testing.T) {
	l := haystack(t)
	for setting, limits := range map[string]abi.Limits{
		"tokens": {Tokens: 4000}, "cost": {Cost: 0.004}, "model-calls": {ModelCalls: 6}, "children": {Children: 3},
	} {
		t.Run(setting, func(t *testing.T) {
			got := reportOf(t, l.askWithin(limits, bridgeQuestion+"\n"+ferryQuestion+"\n灯塔是谁设计的？").Result)
			got.wantQuote(0, "x.md", 1, bridgeFact)
			got.wantQuote(1, "y.md", 1, ferryFact)
			got.wantQuote(2, "z.md", 3, "林秀英")
			got.wantNamed(got.Files.FailedFiles, "19.md", "setting: "+setting)
			if strings.Contains(strings.Join(got.Uncertainties, " "), "could not be compared") {
				t.Errorf("too little was kept for choosing: %v", got)
			}
		})
	}
}

func TestWithoutGrepNamesRankTheFiles(t *testing.T) {
	l := offlineLab(t, map[string]string{"a.md": filler(5, " "), "old/Bridges.md": bridgeFact, "灯塔.md": "灯塔由林秀英设计。"})
	for question, source := range map[string]string{bridgeQuestion: "old/Bridges.md", "灯塔是谁设计的？": "灯塔.md"} {
		got := l.run(abi.Brief{Goal: question}, runtime.RunOptions{Allow: withoutGrep, Limits: abi.Limits{Children: 1}})
		if got.wantQuote(0, source, 1, ""); len(got.Denials) > 0 {
			t.Errorf("it was denied %+v", got.Denials)
		}
	}
}

func TestChoosingInLevels(t *testing.T) {
	files := map[string]string{"z.md": bridgeFact}
	for i := range 16 {
		files[fmt.Sprintf("%02d.md", i)] = fmt.Sprintf("On day %d we crossed the Holm bridge %s.", i, strings.Repeat("and walked along, ", 30))
	}
	l := offlineLab(t, files)
	got := l.askWithin(abi.Limits{Window: 600}, bridgeQuestion)
	got.wantQuote(0, "z.md", 1, bridgeFact)
	for i := range 16 {
		// Once to its reader, and then to the parent.
		if sent := l.sent(fmt.Sprintf("On day %d we", i)); sent < 2 {
			t.Errorf("finding %d was in %d prompts", i, sent)
		}
	}
	if got.Truncated || len(got.Uncertainties) > 0 || l.sent(bridgeFact) < 4 {
		t.Errorf("want three levels and no doubt, got %d prompts and %v", l.sent(bridgeFact), got)
	}

	// Here every finding is an answer, and no two fit together.
	for name, text := range files {
		files[name] = strings.Replace(text, "crossed", "built", 1)
	}
	delete(files, "z.md")
	tight := offlineLab(t, files).askWithin(abi.Limits{Window: 400}, bridgeQuestion)
	if !tight.Truncated || tight.Files.Cut+tight.Files.Failed > 0 || !strings.Contains(strings.Join(tight.Uncertainties, " "), "could not be compared") {
		t.Errorf("got %v", tight)
	}
}
