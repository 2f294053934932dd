package shell

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/shell/internal/match"
	"github.com/airlock/airlock/host/shell/internal/sandbox"
	"github.com/airlock/airlock/host/workspace"
	"github.com/airlock/airlock/internal/runes"
)

// mostListed bounds each list of changes in a reply.
const mostListed = 10

// fileTooLargeCode is what a shell reports for SIGXFSZ.
const fileTooLargeCode = 153

// A report is all that is known of a command that has run.
type report struct {
	script    string
	limits    sandbox.Limits
	output    *capture
	exit      sandbox.Exit
	outcome   workspace.Outcome
	stageErr  error
	noHistory string
	hidden    []workspace.Hidden
}

// stopped reports whether a limit cut the command short.
func (r *report) stopped() bool { return r.exit.Overrun != nil || r.exit.Code == fileTooLargeCode }

func (r *report) reply() host.Output {
	text, truncated := r.output.text()
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	var data struct {
		ExitCode int    `json:"exit_code"`
		Stopped  string `json:"stopped,omitempty"`
	}
	if data.ExitCode = r.exit.Code; r.exit.Overrun != nil {
		data.Stopped = r.exit.Overrun.Limit
	}
	encoded, _ := json.Marshal(data) // a number and a string cannot fail
	text += validText("[" + strings.Join(r.notes(text), "]\n[") + "]")
	return host.Output{
		ToolReply: abi.ToolReply{Text: text, Data: encoded, Truncated: truncated},
		Denials:   r.denials(),
	}
}

func (r *report) notes(output string) []string {
	notes := []string{fmt.Sprintf("exit code %d", r.exit.Code)}
	switch {
	case r.exit.Overrun != nil:
		notes = append(notes, fmt.Sprintf("stopped: %s, so all its changes to files were discarded", r.exit.Overrun))
	case r.exit.Code == fileTooLargeCode:
		notes = append(notes, fmt.Sprintf("a file can hold at most %s, so all the command's changes to files were discarded", r.limits.FileSize))
	}
	if r.noHistory != "" && strings.Contains(r.script, "git") {
		notes = append(notes, "git has no history here: "+r.noHistory)
	}
	if r.exit.Code != 0 && !r.stopped() && len(r.hidden) > 0 {
		notes = append(notes, "hidden from the command as protected: "+list(mentionedFirst(r.hidden, r.script+output), "; ", showHidden))
	}
	if kept := r.outcome.Applied; len(kept) > 0 {
		notes = append(notes, "changes kept: "+list(kept, ", ", showPath))
	}
	if discarded := r.outcome.Discarded; len(discarded) > 0 {
		notes = append(notes, "changes discarded: "+list(discarded, "; ", showDiscard))
	}
	if r.stageErr != nil {
		notes = append(notes, fmt.Sprintf("any other changes were lost: %s", r.stageErr))
	}
	return notes
}

// denials are the discarded changes that a grant would have kept.
func (r *report) denials() []abi.Denial {
	var refused []workspace.Discard
	for _, discard := range r.outcome.Discarded {
		if discard.Grant != "" {
			refused = append(refused, discard)
		}
	}
	var denials []abi.Denial
	for i, discard := range refused[:min(len(refused), mostListed)] {
		message := "a change was discarded: " + showDiscard(discard)
		if more := len(refused) - mostListed; i == mostListed-1 && more > 0 {
			message += fmt.Sprintf(", and %d more", more)
		}
		denials = append(denials, abi.Denial{Tool: match.Tool, Message: validText(message), Grant: validText(discard.Grant)})
	}
	return denials
}

func list[T any](items []T, separator string, show func(T) string) string {
	var shown []string
	for _, item := range items[:min(len(items), mostListed)] {
		shown = append(shown, show(item))
	}
	if more := len(items) - len(shown); more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(shown, separator)
}

// mentionedFirst puts the likely causes of a failure where a short list shows them.
func mentionedFirst(hidden []workspace.Hidden, text string) []workspace.Hidden {
	const mostSought = 1000
	var mentioned, others []workspace.Hidden
	for i, h := range hidden {
		if i < mostSought && strings.Contains(text, h.Path[strings.LastIndexByte(h.Path, '/')+1:]) {
			mentioned = append(mentioned, h)
		} else {
			others = append(others, h)
		}
	}
	return append(mentioned, others...)
}

func showHidden(h workspace.Hidden) string {
	return fmt.Sprintf("%s (needs %s)", showPath(h.Path), showPath(h.Grant))
}

func showDiscard(d workspace.Discard) string {
	return fmt.Sprintf("%s (%.300s)", showPath(d.Path), d.Reason)
}

// showPath quotes an odd name, which a command may have chosen to look like a note.
func showPath(path string) string {
	path = runes.Clip(path, 200, "…")
	if quoted := strconv.Quote(path); quoted[1:len(quoted)-1] != path || strings.ContainsAny(path, " ,;]") {
		return quoted
	}
	return path
}
