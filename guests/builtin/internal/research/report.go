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
	namesBytes        = 32 << 10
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
	// Empty is the part of Read that answered nothing, and Cut the part that may hold more.
	Empty   int `json:"empty"`
	Cut     int `json:"cut"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
	// Pending is above zero only in the partial result of a run that was stopped.
	Pending      int       `json:"pending,omitempty"`
	CutFiles     []problem `json:"cut_files"`
	FailedFiles  []problem `json:"failed_files"`
	SkippedFiles []problem `json:"skipped_files"`
	PendingFiles []problem `json:"pending_files,omitempty"`
}

type problem struct {
	Path      string  `json:"path"`
	Reason    string  `json:"reason,omitempty"`
	Message   string  `json:"message,omitempty"`
	Limit     float64 `json:"limit,omitempty"`
	Requested float64 `json:"requested,omitempty"`
}

func (f *file) problem() problem { return problem{f.Path, f.reason, f.message, f.limit, f.requested} }

func (t tally) unnamed() int {
	return t.Cut + t.Failed + t.Skipped + t.Pending - len(t.CutFiles) - len(t.FailedFiles) - len(t.SkippedFiles) - len(t.PendingFiles)
}

const fileList = "files.jsonl"

// saveFileList names in an artifact every file that was not read to its end, if the output cannot.
func (s *survey) saveFileList() {
	if files, _ := s.tally(); files.unnamed() == 0 {
		return
	}
	states := map[state]string{partlyRead: "cut", failed: "failed", skipped: "skipped"}
	var list strings.Builder
	for _, f := range s.files {
		if states[f.state] != "" {
			line, _ := abi.Encode(struct {
				State string `json:"state"`
				problem
			}{states[f.state], f.problem()})
			list.Write(append(line, '\n'))
		}
	}
	s.saved = s.run.Save(fileList, list.String()) == nil
}

func (s *survey) tally() (t tally, unsupported int) {
	var counts [skipped + 1]int
	empty := 0
	for _, f := range s.files {
		counts[f.state]++
		unsupported += f.unsupported
		if f.found == nil && (f.state == fullyRead || f.state == partlyRead) {
			empty++
		}
	}
	return tally{
		Total: len(s.files), Read: counts[fullyRead] + counts[partlyRead], Empty: empty, Cut: counts[partlyRead],
		Failed: counts[failed], Skipped: counts[skipped], Pending: counts[pending],
		CutFiles: s.problems(partlyRead), FailedFiles: s.problems(failed), SkippedFiles: s.problems(skipped), PendingFiles: s.problems(pending),
	}, unsupported
}

func (s *survey) problems(wanted state) []problem {
	problems, room := []problem{}, namesBytes
	for _, f := range s.files {
		if f.state != wanted {
			continue
		}
		if room -= len(f.Path) + len(f.reason) + len(f.message) + 64; room < 0 {
			break
		}
		problems = append(problems, f.problem())
	}
	return problems
}

func (s *survey) report(found [][]finding) abi.Result {
	files, unsupported := s.tally()
	answers, evidence := flatten(found)
	result := abi.Result{Evidence: evidence, Conclusion: conclusion(s.questions, answers, evidence, files)}
	result.Output, _ = json.Marshal(output{s.questions, answers, files})

	unread := files.Cut + files.Failed + files.Pending
	unnamed := files.unnamed()
	result.Truncated = unread > 0 || s.dropped || unnamed > 0 && !s.saved
	doubt(&result, "Files that were not read to their end, and may hold answers", unread)
	if s.saved {
		doubt(&result, "Files that were not read, and that only the artifact "+fileList+" names", unnamed)
	} else {
		doubt(&result, "Files that were not read, and that there is no room to name", unnamed)
	}
	doubt(&result, unsupportedLines, unsupported)
	doubt(&result, "Questions whose findings could not be compared, and are given from the most relevant files", s.unweighed)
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

const unsupportedLines = "Lines of the model's replies that the text does not support, and that were left out"

func doubt(result *abi.Result, what string, count int) {
	if count > 0 {
		result.Uncertainties = append(result.Uncertainties, fmt.Sprintf("%s: %d.", what, count))
	}
}

func firstCause(files tally) string {
	if len(files.FailedFiles) == 0 {
		return ""
	}
	return ", the first with " + files.FailedFiles[0].Reason + ": " + files.FailedFiles[0].Message
}
