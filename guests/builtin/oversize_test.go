package builtin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
)

func (l *lab) askWith(input string, questions ...string) report {
	l.model.calls = nil
	brief := abi.Brief{Goal: strings.Join(questions, "\n"), Input: []byte(input)}
	return l.run(brief, runtime.RunOptions{Allow: researchGrants})
}

// sent counts the last run's prompts that hold some words.
func (l *lab) sent(words string) (prompts int) {
	for _, c := range l.model.calls {
		if strings.Contains(c.Messages[1].Content, words) {
			prompts++
		}
	}
	return prompts
}

func volcanoes(count int) (questions []string) {
	for i := range count {
		questions = append(questions, fmt.Sprintf("Which volcano erupted during the winter of %d?", 1700+i))
	}
	return questions
}

func TestOversize(t *testing.T) {
	l := offlineLab(t, map[string]string{"big.txt": bridgeFact + "\n" + filler(150, "\n") + ferryFact, "small.txt": "Snow seldom lies."})
	questions := append([]string{bridgeQuestion, ferryQuestion}, volcanoes(18)...)

	parts := l.askWith(`{"reader_window":1200}`, questions...)
	parts.wantQuote(1, "big.txt", 152, ferryFact)
	if parts.want(abi.Done, 2, 0, 0); parts.Truncated || l.sent("Snow") != 1 || l.sent("number 0 ") != 1 {
		t.Errorf("got %v in %d calls", parts, len(l.model.calls))
	}

	cut := l.askWith(`{"reader_window":1200,"oversize":"truncate"}`, questions...)
	cut.want(abi.Done, 2, 0, 0)
	cut.wantQuote(0, "big.txt", 1, bridgeFact)
	var line int
	_, _ = fmt.Sscanf(cut.Files.CutFiles[0].Message, "it was read up to line %d", &line)
	if !cut.Truncated || cut.Files.Cut != 1 || line < 30 || l.sent("Crate") != 1 || l.sent(fmt.Sprintf("number %d ", line-2)) != 1 || l.sent(fmt.Sprintf("number %d ", line-1)) != 0 {
		t.Errorf("got %v", cut)
	}

	failed := l.askWith(`{"reader_window":1200,"oversize":"fail"}`, questions...)
	failed.want(abi.Failed, 1, 1, 0)
	failed.wantNamed(failed.Files.FailedFiles, "big.txt", "setting: reader_window")
	if p := failed.Files.FailedFiles[0]; p.Reason != "window_exceeded" || p.Limit != 1200 || p.Requested < 2000 || len(l.model.calls) != 1 {
		t.Errorf("got %+v after %d calls", p, len(l.model.calls))
	}

	if wide := l.askWith(`{"reader_window":8000,"oversize":"fail"}`, questions...); wide.Files.Read != 2 || l.sent("Crate") != 1 {
		t.Errorf("got %v", wide)
	}
	for _, input := range []string{`{"oversize":"drop"}`, `{"reader_window":10}`, `{"window":1200}`, `{"include":[""]}`} {
		if got := l.askWith(input, bridgeQuestion); got.Failure == nil || got.Failure.Reason != abi.InvalidBrief {
			t.Errorf("the input %s gave %v", input, got)
		}
	}
}

func TestOnlyWhatDoesNotFitIsOversize(t *testing.T) {
	l := offlineLab(t, map[string]string{"a.txt": filler(60, "\n")})
	questions := volcanoes(20)
	needed := int(l.askWith(`{"reader_window":800,"oversize":"fail"}`, questions[:4]...).Files.FailedFiles[0].Requested)
	for _, mode := range []string{"fail", "truncate"} {
		for window, oversize := range map[int]bool{needed: false, needed - 1: true} {
			if got := l.askWith(fmt.Sprintf(`{"reader_window":%d,"oversize":%q}`, window, mode), questions[:4]...); got.Truncated != oversize {
				t.Errorf("%s in a window of %d, where %d are needed, gave %v", mode, window, needed, got)
			}
		}
	}
}

func TestMoreQuestionsThanTheWindowHolds(t *testing.T) {
	l := offlineLab(t, map[string]string{"a.md": bridgeFact})
	for _, mode := range []string{"parts", "fail", "truncate"} {
		got := l.askWith(`{"reader_window":600,"oversize":"`+mode+`"}`, append(volcanoes(100), bridgeQuestion)...)
		if got.wantQuote(100, "a.md", 1, bridgeFact); got.Truncated {
			t.Errorf("%s gave %v", mode, got)
		}
	}
}

func TestIncludeAndExclude(t *testing.T) {
	// As PDFs they are all named in the result, and cost no call.
	files := map[string]string{}
	for _, name := range []string{"a.md", "b.txt", "docs/c.md", "docs/old/d.md", "src/docs/e.go"} {
		files[name] = "%PDF-1.7\n"
	}
	l := offlineLab(t, files)
	for input, want := range map[string]string{
		`{"include":["*.md"]}`:                          "a.md docs/c.md docs/old/d.md",
		`{"include":["docs/"],"exclude":["old"]}`:       "docs/c.md src/docs/e.go",
		`{"include":["./docs","*.{md,txt}"]}`:           "a.md b.txt docs/c.md docs/old/d.md",
		`{"exclude":["docs/**","*.go"]}`:                "a.md b.txt",
		`{"include":["docs/*.md"],"exclude":["*.pdf"]}`: "docs/c.md",
	} {
		var paths []string
		for _, p := range l.askWith(input, bridgeQuestion).Files.SkippedFiles {
			paths = append(paths, p.Path)
		}
		if got := strings.Join(paths, " "); got != want {
			t.Errorf("%s read %s, want %s", input, got, want)
		}
	}
	for input, want := range map[string]string{`{"include":["*.rs"]}`: "leave no file", `{"exclude":["*"]}`: "leave no file", `{"exclude":["[a"]}`: `exclude ("[a")`} {
		if got := l.askWith(input, bridgeQuestion); got.Failure == nil || !strings.Contains(got.Failure.Message, want) {
			t.Errorf("%s gave %v, want a failure with %q", input, got, want)
		}
	}
}
