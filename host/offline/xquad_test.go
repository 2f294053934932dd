package offline

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const sources = "../../../shared/data/sources"

// TestXQuAD asks questions that people wrote, as the research agent does: of
// each file alone, and then of the sentences that those calls gave.
func TestXQuAD(t *testing.T) {
	for _, language := range []string{"en", "zh"} {
		t.Run(language, func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join(sources, "questions."+language+".json"))
			if errors.Is(err, fs.ErrNotExist) {
				t.Skip("../shared/data/sources is absent")
			}
			var cases []struct{ Question, Answer string }
			if err := errors.Join(err, json.Unmarshal(data, &cases)); err != nil {
				t.Fatal(err)
			}
			block := "\n\nQuestions:\n"
			for i, c := range cases {
				block += fmt.Sprintf("%d. %s\n", i+1, c.Question)
			}

			paths, _ := filepath.Glob(filepath.Join(sources, language, "*.md"))
			candidates, answering := map[string]string{}, map[[2]string]bool{}
			for _, path := range paths {
				text, err := os.ReadFile(path)
				if err != nil {
					t.Fatal(err)
				}
				for line := range strings.SplitSeq(ask(t, user(string(text)+block)), "\n") {
					if number, sentence, ok := strings.Cut(line, ". "); ok {
						candidates[number] += sentence + "\n\n"
						answering[[2]string{path, number}] = true
					}
				}
			}

			var offered, kept, first int
			for i, c := range cases {
				text := candidates[fmt.Sprint(i+1)]
				answer := ask(t, user(text+"Question: "+c.Question))
				best, _, _ := strings.Cut(answer, "\n")
				for tally, within := range map[*int]string{&offered: text, &kept: answer, &first: best} {
					if strings.Contains(within, c.Answer) {
						*tally++
					}
				}
			}
			pairs := len(cases) * len(paths)
			t.Logf("of %d answers, %d were offered, %d kept and %d first; %d of %d pairs of file and question gave a line",
				len(cases), offered, kept, first, len(answering), pairs)
			if kept < len(cases)*2/3 || len(answering) > pairs/5 {
				t.Error("want two thirds of the answers kept, and a line from at most a fifth of the pairs")
			}
		})
	}
}
