package research

import (
	"fmt"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/builtin/internal/text"
)

// conclusion is the report as a person reads it.
func conclusion(questions []string, answers []answer, evidence []abi.Evidence, files tally) string {
	var text strings.Builder
	nothing := "No answer was found."
	if files.Cut > 0 {
		nothing = "No answer was found in what was read."
	} else if files.Read < files.Total {
		nothing = "No answer was found in the files that were read."
	}
	for i, question := range questions {
		fmt.Fprintf(&text, "Q: %s\n", question)
		if len(answers) == 0 || answers[0].Question != i {
			text.WriteString("A: " + nothing + "\n")
		}
		for ; len(answers) > 0 && answers[0].Question == i; answers = answers[1:] {
			cited := evidence[answers[0].Evidence]
			fmt.Fprintf(&text, "A: %s (%s:%d)\n", answers[0].Answer, oneLine(cited.Source), cited.Line)
		}
		text.WriteString("\n")
	}
	fmt.Fprintf(&text, "Files: %d read (%d of them empty of answers", files.Read, files.Empty)
	if files.Cut > 0 {
		fmt.Fprintf(&text, ", %d cut", files.Cut)
	}
	fmt.Fprintf(&text, "), %d failed, %d skipped", files.Failed, files.Skipped)
	if files.Pending > 0 {
		fmt.Fprintf(&text, ", %d not finished", files.Pending)
	}
	text.WriteString(".")
	writeProblems(&text, "Cut", files.CutFiles, files.Cut)
	writeProblems(&text, "Failed", files.FailedFiles, files.Failed)
	writeProblems(&text, "Skipped", files.SkippedFiles, files.Skipped)
	writeProblems(&text, "Not finished", files.PendingFiles, files.Pending)
	return text.String()
}

// writeProblems puts neighbours with the same cause on one line.
func writeProblems(text *strings.Builder, label string, problems []problem, total int) {
	problems = problems[:min(len(problems), namesInConclusion)]
	var paths []string
	for i, p := range problems {
		paths = append(paths, oneLine(p.Path))
		if i+1 < len(problems) && problems[i+1].Reason == p.Reason && problems[i+1].Message == p.Message {
			continue
		}
		fmt.Fprintf(text, "\n%s: %s", label, strings.Join(paths, ", "))
		if paths = nil; p.Reason != "" {
			fmt.Fprintf(text, " (%s: %s)", p.Reason, oneLine(p.Message))
		}
	}
	if total > len(problems) {
		fmt.Fprintf(text, "\n%s: %d more, which the output names as far as it has room.", label, total-len(problems))
	}
}

// Most functions here have a variable named text.
var oneLine, withoutThinking = text.OneLine, text.WithoutThinking
