package display

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/airlock/airlock/abi"
)

// An Outcome is a result, and what the run did to the workspace.
type Outcome struct {
	abi.Result
	// RetoldOutput says that the conclusion is the output in words.
	RetoldOutput bool
	// Told says that the user has seen the result, and Recorded that the store has it.
	Told, Recorded bool
	// StoreFlag is for a suggested command that would not find the store without it.
	StoreFlag string
	// Changed lists the files that were changed or, if Proposed is set, that Patch changes.
	Changed          []string
	Proposed         bool
	Patch            []byte
	PatchHoldsSecret bool
}

type section struct {
	title string
	items []string
}

func (o Outcome) sections() []section {
	var findings, denials []string
	found, _ := FindingsOf(o.Result)
	for _, finding := range found {
		findings = append(findings, finding.String())
	}
	for _, denial := range o.Denials {
		text := denial.Tool + ": " + denial.Message
		if denial.Grant != "" {
			text += " [--allow " + ShellWord(denial.Grant) + "]"
		}
		denials = append(denials, text)
	}
	var artifacts, interrupted []string
	for _, artifact := range o.Artifacts {
		artifacts = append(artifacts, fmt.Sprintf("%s (%s)", artifact.Name, abi.Size(artifact.Bytes)))
	}
	for _, call := range o.Interrupted {
		interrupted = append(interrupted, fmt.Sprintf("[%s] %s %s", call.Path, call.Tool, call.Args))
	}
	var toDo []string
	if o.Handoff != nil {
		toDo = o.Handoff.ToDo
	}
	changes := "Changed files"
	if o.Proposed {
		changes = "Files in the patch"
	}
	return []section{
		{"Findings", findings}, {"Evidence", describeEvidence(o.Evidence)}, {"Assumptions", o.Assumptions},
		{"Uncertainties", o.Uncertainties}, {"Questions", o.Questions}, {"Left to do", toDo}, {"Artifacts", artifacts},
		{"Changed since the brief named them", o.ChangedResources}, {changes, o.Changed}, {"Denied", denials},
		{"Calls that were interrupted, and may or may not have taken effect", interrupted},
	}
}

// bareOutput is the output, unless the conclusion or the findings say it all.
func (o Outcome) bareOutput() string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(o.Output, &fields)
	_, listed := FindingsOf(o.Result)
	if listed && len(fields) == 1 || o.RetoldOutput || string(o.Output) == o.Conclusion {
		return ""
	}
	return string(o.Output)
}

func (o Outcome) closingNotes() (notes []string) {
	if o.Status == abi.Empty && o.Conclusion == "" && len(o.Output) == 0 {
		notes = append(notes, "Nothing was found.")
	}
	// An agent that asks has only a checkpoint, which is unfinished by nature.
	if o.Truncated && o.Status != abi.NeedsInput {
		notes = append(notes, "This result rests on input or output that was cut.")
	}
	if o.ProcessLeaked {
		notes = append(notes, "This result repeats a long stretch of a tool's raw output (process_leaked).")
	}
	if len(o.Artifacts) > 0 && o.Recorded {
		notes = append(notes, "To read an artifact: airlock show "+o.RunID+o.StoreFlag+" --artifact NAME")
	}
	if o.Failure != nil {
		notes = append(notes, describeFailure(o.Failure))
	}
	return notes
}

// Result writes an outcome as text, without its patch.
func Result(w io.Writer, o Outcome) error {
	if o.Told {
		o.Result = abi.Result{}
	}
	parts := []string{o.Conclusion, o.bareOutput()}
	for _, section := range o.sections() {
		parts = append(parts, list(section.title, section.items))
	}
	_, err := io.WriteString(w, paragraphs(append(parts, o.closingNotes()...)...))
	return err
}

// Patch writes a patch byte for byte, except on a terminal.
func Patch(w io.Writer, patch []byte) error {
	if file, isFile := w.(*os.File); isFile && term.IsTerminal(int(file.Fd())) {
		patch = []byte(Clean(string(patch)))
	}
	_, err := w.Write(patch)
	return err
}

func paragraphs(texts ...string) string {
	var kept []string
	for _, text := range texts {
		if text = strings.TrimRight(text, "\n"); text != "" {
			kept = append(kept, Clean(text)+"\n")
		}
	}
	return strings.Join(kept, "\n")
}

func list(title string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString(title + ":")
	for _, item := range items {
		text.WriteString("\n  " + line(item))
	}
	return text.String()
}

// describeEvidence puts the host's verdict first, where a guest's text cannot fake it.
func describeEvidence(evidence []abi.Evidence) (lines []string) {
	for _, item := range evidence {
		verdict := "[not verified]"
		if item.Verified {
			verdict = "[verified]"
		}
		lines = append(lines, fmt.Sprintf("%s %s “%s”", verdict, place(item.Source, item.Line), item.Quote))
	}
	return lines
}

func describeFailure(failure *abi.Failure) string {
	text := fmt.Sprintf("Failed (%s): %s", failure.Reason, line(failure.Message))
	switch failure.Setting {
	case "":
		return text
	case "api-key":
		return text + "\nThe setting to change is OPENAI_API_KEY."
	}
	return text + "\nThe setting to change is --" + failure.Setting + "."
}
