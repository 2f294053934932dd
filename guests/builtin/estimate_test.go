package builtin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
)

type estimate struct {
	abi.Usage
	Files         int
	OversizeFiles int `json:"oversize_files"`
}

func TestADryRunIsCloseToTheBill(t *testing.T) {
	l := offlineLab(t, map[string]string{
		"long.txt": filler(300, "\n") + bridgeFact, "short.txt": filler(40, "\n"), "zh.txt": strings.Repeat("仓库里有苹果和面粉。\n", 200),
		"blank.txt": "\n", "scan.pdf": "%PDF-1.7\n" + filler(300, "\n"),
	})
	for _, mode := range []string{"parts", "truncate", "fail"} {
		input := `{"reader_window":1200,"oversize":"` + mode + `"`
		dry := l.askWith(input+`,"dry_run":true}`, bridgeQuestion)
		if dry.Usage.ModelCalls+dry.Usage.Children > 0 || dry.Estimate.Files != 5 || dry.Estimate.OversizeFiles != 2 {
			t.Errorf("%s: got %+v for %+v", mode, dry.Estimate, dry.Usage)
		}
		bill := l.askWith(input+"}", bridgeQuestion).Usage
		// What the model says is a guess, which weighs more in a small bill.
		if miss := max(dry.Estimate.TotalTokens-bill.TotalTokens, bill.TotalTokens-dry.Estimate.TotalTokens); miss > bill.TotalTokens/10+250 || dry.Estimate.Children != bill.Children {
			t.Errorf("%s: the estimate is %+v, and the bill %+v", mode, dry.Estimate, bill)
		}
	}
}

func TestADryRunSamplesALargeFolder(t *testing.T) {
	files := map[string]string{}
	for i := range 50 {
		files[fmt.Sprintf("en/%02d.md", i)], files[fmt.Sprintf("zh/%02d.md", i)] = filler(i, "\n"), strings.Repeat("仓库里有苹果和面粉。\n", i)
	}
	l := offlineLab(t, files)
	guess, bill := l.askWith(`{"dry_run":true}`, bridgeQuestion), l.ask(bridgeQuestion).Usage.TotalTokens
	if ratio := float64(guess.Estimate.TotalTokens) / float64(bill); ratio < 0.95 || ratio > 1.05 || guess.Usage.ToolCalls > 70 {
		t.Errorf("%d tool calls gave %+v, and the bill is %d", guess.Usage.ToolCalls, guess.Estimate, bill)
	}
}
