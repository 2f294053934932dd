package builtin_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
)

const sources = "../../../shared/data/sources"

// An xquadCase was written by people. Its answer serves only to score.
type xquadCase struct{ Question, Answer, Source string }

func xquad(t *testing.T, language string) (*lab, []xquadCase) {
	data, err := os.ReadFile(filepath.Join(sources, "questions."+language+".json"))
	if os.IsNotExist(err) {
		t.Skip("../shared/data/sources is absent")
	}
	var cases []xquadCase
	if err := json.Unmarshal(must(data, err), &cases); err != nil {
		t.Fatal(err)
	}
	return newLab(t, filepath.Join(sources, language), runtime.Options{}), cases
}

// rank returns which of a question's answers, from 1, has a verified quotation
// from the right file that holds the expected words. It is 0 if none has.
func (c xquadCase) rank(r report, question int) int {
	rank := 0
	for _, answer := range r.Answers {
		if answer.Question != question {
			continue
		}
		rank++
		if cited := r.Evidence[answer.Evidence]; cited.Verified && cited.Source == c.Source && strings.Contains(cited.Quote, c.Answer) {
			return rank
		}
	}
	return 0
}

func TestLunarModulePilot(t *testing.T) {
	for _, language := range []string{"en", "zh"} {
		t.Run(language, func(t *testing.T) {
			l, cases := xquad(t, language)
			c := cases[slices.IndexFunc(cases, func(c xquadCase) bool { return strings.Contains(c.Question, "LMP") })]
			if got := l.ask(c.Question); c.rank(got, 0) != 1 || !strings.Contains(got.Conclusion, c.Answer) || got.Files.Read != 30 {
				t.Errorf("want %q, got %v", c.Answer, got)
			}
			l.wantSmallRequests()
		})
	}
}

func needScoring(t *testing.T) {
	if os.Getenv("AIRLOCK_SCORE") == "" {
		t.Skip("set AIRLOCK_SCORE=1 to score the research agent, which takes minutes")
	}
}

func questionsOf(cases []xquadCase) (questions []string) {
	for _, c := range cases {
		questions = append(questions, c.Question)
	}
	return questions
}

func answered(r report, cases []xquadCase) (count int) {
	for i, c := range cases {
		count += min(c.rank(r, i), 1)
	}
	return count
}

// TestXQuADModes gives the table of modes and estimates in docs/research.md.
func TestXQuADModes(t *testing.T) {
	needScoring(t)
	for _, language := range []string{"en", "zh"} {
		l, cases := xquad(t, language)
		for _, mode := range []struct {
			questions, window int
			oversize          string
		}{{1, 4000, "parts"}, {20, 4000, "parts"}, {20, 1200, "parts"}, {20, 1200, "truncate"}, {20, 1200, "fail"}} {
			asked, input := cases[:mode.questions], fmt.Sprintf(`{"reader_window":%d,"oversize":%q`, mode.window, mode.oversize)
			guess := l.askWith(input+`,"dry_run":true}`, questionsOf(asked)...).Estimate
			got := l.askWith(input+"}", questionsOf(asked)...)
			t.Logf("%s %v: %d answers, %d files whole, %d cut, %d failed, parent's peak %d; %d tokens (%d in replies) in %d calls, estimated as %d (%+.0f%%) in %d",
				language, mode, answered(got, asked), got.Files.Read-got.Files.Cut, got.Files.Cut, got.Files.Failed, got.Usage.PeakWindow,
				got.Usage.TotalTokens, got.Usage.CompletionTokens, got.Usage.ModelCalls,
				guess.TotalTokens, 100*(float64(guess.TotalTokens)/float64(max(got.Usage.TotalTokens, 1))-1), guess.ModelCalls)
		}
	}
}

// TestXQuADShortBudget gives each question a fifth of its full bill.
func TestXQuADShortBudget(t *testing.T) {
	needScoring(t)
	for _, language := range []string{"en", "zh"} {
		l, cases := xquad(t, language)
		numbered, sameNumbers := numberedCopy(t, language, cases)
		var ranked, named, alphabetical int
		for i, c := range cases {
			brief, limits := abi.Brief{Goal: c.Question}, abi.Limits{Tokens: l.ask(c.Question).Usage.TotalTokens / 5}
			ranked += answered(l.run(brief, runtime.RunOptions{Allow: researchGrants, Limits: limits}), cases[i:i+1])
			named += answered(l.run(brief, runtime.RunOptions{Allow: withoutGrep, Limits: limits}), cases[i:i+1])
			alphabetical += answered(numbered.run(brief, runtime.RunOptions{Allow: withoutGrep, Limits: limits}), sameNumbers[i:i+1])
		}
		t.Logf("%s: of %d, %d ranked, %d by names alone and %d in alphabetical order", language, len(cases), ranked, named, alphabetical)
		if ranked <= alphabetical {
			t.Error("the ranking buys nothing")
		}
	}
}

// numberedCopy keeps the files' order, under names that no question can match.
func numberedCopy(t *testing.T, language string, cases []xquadCase) (*lab, []xquadCase) {
	files, names := map[string]string{}, map[string]string{}
	for i, entry := range must(os.ReadDir(filepath.Join(sources, language))) {
		names[entry.Name()] = strings.Repeat("_", i) + "-"
		files[names[entry.Name()]] = string(must(os.ReadFile(filepath.Join(sources, language, entry.Name()))))
	}
	cases = slices.Clone(cases)
	for i, c := range cases {
		cases[i].Source = names[c.Source]
	}
	return offlineLab(t, files), cases
}

// TestXQuAD gives the scores in docs/research.md.
func TestXQuAD(t *testing.T) {
	needScoring(t)
	for _, language := range []string{"en", "zh"} {
		t.Run(language, func(t *testing.T) {
			l, cases := xquad(t, language)
			for _, atOnce := range []int{1, len(cases)} {
				var ranks [3]int
				var tokens, calls int64
				for group := range slices.Chunk(cases, atOnce) {
					got := l.ask(questionsOf(group)...)
					for i, c := range group {
						ranks[c.rank(got, i)]++
					}
					tokens, calls = tokens+got.Usage.TotalTokens, calls+got.Usage.ModelCalls
					for _, cited := range got.Evidence {
						if !cited.Verified {
							t.Errorf("not verified: %+v", cited)
						}
					}
				}
				t.Logf("%d at once: of %d, %d first and %d in the first two; %d tokens in %d calls", atOnce, len(cases), ranks[1], ranks[1]+ranks[2], tokens, calls)
				if ranks[0] > len(cases)/2 {
					t.Error("more than half were missed")
				}
			}
		})
	}
}
