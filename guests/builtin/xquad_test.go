package builtin_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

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

// TestXQuAD gives the scores in docs/research.md.
func TestXQuAD(t *testing.T) {
	if os.Getenv("AIRLOCK_SCORE") == "" {
		t.Skip("set AIRLOCK_SCORE=1 to score the research agent, which takes 42 runs")
	}
	for _, language := range []string{"en", "zh"} {
		t.Run(language, func(t *testing.T) {
			l, cases := xquad(t, language)
			for _, atOnce := range []int{1, len(cases)} {
				var ranks [3]int
				var tokens, calls int64
				for group := range slices.Chunk(cases, atOnce) {
					var questions []string
					for _, c := range group {
						questions = append(questions, c.Question)
					}
					got := l.ask(questions...)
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
