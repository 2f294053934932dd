package research

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/airlock/airlock/abi"
)

const (
	// namesInConclusion and namesBytes bound each list of files, to keep the
	// result within its size limit. The counts are always whole.
	namesInConclusion = 40
	namesBytes        = 48 << 10
)

type output struct {
	Questions []string `json:"questions"`
	Answers   []answer `json:"answers"`
	Files     tally    `json:"files"`
}

// A tally accounts for every file: Total is Read + Failed + Skipped + Pending.
type tally struct {
	Total int `json:"total"`
	Read  int `json:"read"`
	// Empty is the part of Read that answered nothing.
	Empty   int `json:"empty"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
	// Pending is above zero only in the partial result of a run that was stopped.
	Pending      int       `json:"pending,omitempty"`
	FailedFiles  []problem `json:"failed_files"`
	SkippedFiles []problem `json:"skipped_files"`
}

type problem struct {
	Path    string `json:"path"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func (s *survey) tally() (t tally, cutReplies int) {
	var counts [skipped + 1]int
	for _, f := range s.files {
		counts[f.state]++
		if f.truncated && f.state != failed {
			cutReplies++
		}
	}
	return tally{
		Total: len(s.files), Read: counts[useful] + counts[empty], Empty: counts[empty],
		Failed: counts[failed], Skipped: counts[skipped], Pending: counts[pending],
		FailedFiles: s.problems(failed), SkippedFiles: s.problems(skipped),
	}, cutReplies
}

func (s *survey) problems(wanted state) []problem {
	problems, room := []problem{}, namesBytes
	for _, f := range s.files {
		if f.state != wanted {
			continue
		}
		if room -= len(f.Path) + len(f.reason) + len(f.message) + 40; room < 0 {
			break
		}
		problems = append(problems, problem{f.Path, f.reason, f.message})
	}
	return problems
}

func (s *survey) report(found [][]finding) abi.Result {
	files, cutReplies := s.tally()
	answers, evidence := flatten(found)
	result := abi.Result{Evidence: evidence, Conclusion: conclusion(s.questions, answers, evidence, files)}
	result.Output, _ = json.Marshal(output{s.questions, answers, files})

	doubt := func(count int, text string) {
		if count > 0 {
			result.Truncated = true
			result.Uncertainties = append(result.Uncertainties, fmt.Sprintf(text, count))
		}
	}
	doubt(files.Failed+files.Pending, "Files that were not read to their end, and may hold answers: %d.")
	doubt(cutReplies, "Files for which the model's reply was cut at its cap: %d.")
	doubt(files.Failed+files.Skipped-len(files.FailedFiles)-len(files.SkippedFiles), "Failed or skipped files that there is no room to name: %d.")
	if s.unweighed > 0 {
		result.Uncertainties = append(result.Uncertainties,
			fmt.Sprintf("Questions whose findings could not be compared, and are given in the order of the files: %d.", s.unweighed))
	}
	switch {
	case len(answers) > 0:
		result.Status = abi.Done
	case files.Failed > 0:
		// With files unread, finding nothing does not mean that there is nothing.
		result.Failure = abi.Failf(abi.AgentFailed, "nothing was found, but %d of %d files failed%s", files.Failed, files.Total, firstCause(files))
	default:
		result.Status = abi.Empty
	}
	return result
}

func firstCause(files tally) string {
	if len(files.FailedFiles) == 0 {
		return ""
	}
	return ", the first with " + files.FailedFiles[0].Reason + ": " + files.FailedFiles[0].Message
}

func conclusion(questions []string, answers []answer, evidence []abi.Evidence, files tally) string {
	var text strings.Builder
	for i, question := range questions {
		fmt.Fprintf(&text, "Q: %s\n", question)
		if len(answers) == 0 || answers[0].Question != i {
			text.WriteString("A: No answer was found.\n")
		}
		for ; len(answers) > 0 && answers[0].Question == i; answers = answers[1:] {
			cited := evidence[answers[0].Evidence]
			fmt.Fprintf(&text, "A: %s (%s:%d)\n", answers[0].Answer, oneLine(cited.Source), cited.Line)
		}
		text.WriteString("\n")
	}
	fmt.Fprintf(&text, "Files: %d read (%d of them empty of answers), %d failed, %d skipped", files.Read, files.Empty, files.Failed, files.Skipped)
	if files.Pending > 0 {
		fmt.Fprintf(&text, ", %d not finished", files.Pending)
	}
	text.WriteString(".")
	writeProblems(&text, "Failed", files.FailedFiles, files.Failed)
	writeProblems(&text, "Skipped", files.SkippedFiles, files.Skipped)
	return text.String()
}

func writeProblems(text *strings.Builder, label string, problems []problem, total int) {
	problems = problems[:min(len(problems), namesInConclusion)]
	for _, p := range problems {
		fmt.Fprintf(text, "\n%s: %s (%s: %s)", label, oneLine(p.Path), p.Reason, oneLine(p.Message))
	}
	if total > len(problems) {
		fmt.Fprintf(text, "\n%s: %d more, which the output names as far as it has room.", label, total-len(problems))
	}
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
