package builtin_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
)

// A report is a result with its output decoded as docs/research.md describes it.
type report struct {
	abi.Result `json:"-"`
	t          *testing.T

	Estimate estimate
	Asked    []string `json:"questions"`
	Answers  []struct {
		Question, Evidence int
		Answer             string
	}
	Files struct {
		Total, Read, Empty, Cut, Failed, Skipped, Pending int

		CutFiles     []problem `json:"cut_files"`
		FailedFiles  []problem `json:"failed_files"`
		SkippedFiles []problem `json:"skipped_files"`
		PendingFiles []problem `json:"pending_files"`
	}
}

type problem struct {
	Path, Reason, Message string
	Limit, Requested      float64
}

func reportOf(t *testing.T, result abi.Result) report {
	r := report{Result: result, t: t}
	if len(result.Output) > 0 {
		if err := json.Unmarshal(result.Output, &r); err != nil {
			t.Fatal(err)
		}
	}
	if f := r.Files; f.Total != f.Read+f.Failed+f.Skipped+f.Pending {
		t.Errorf("the files do not add up: %+v", f)
	}
	return r
}

func (r report) String() string {
	return fmt.Sprintf("%s (%v)\n%.3000s\n%.3000s\n%q", r.Status, r.Failure, r.Conclusion, fmt.Sprintf("%+v", r.Evidence), r.Uncertainties)
}

// wantQuote checks a question's first answer, and returns it.
func (r report) wantQuote(question int, source string, line int, words string) string {
	r.t.Helper()
	for _, answer := range r.Answers {
		if answer.Question != question {
			continue
		}
		got := r.Evidence[answer.Evidence]
		if !got.Verified || got.Source != source || got.Line != line || !strings.Contains(got.Quote, words) {
			r.t.Errorf("question %d: got %+v, want %q verified at %s:%d", question, got, words, source, line)
		}
		return answer.Answer
	}
	r.t.Errorf("question %d has no answer from %s: %v", question, source, r)
	return ""
}

func (r report) want(status abi.Status, read, failed, skipped int) {
	r.t.Helper()
	if f := r.Files; r.Status != status || f.Read != read || f.Failed != failed || f.Skipped != skipped {
		r.t.Errorf("want %s with %d files read, %d failed and %d skipped, got %v", status, read, failed, skipped, r)
	}
}
