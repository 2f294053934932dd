package display

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal/view"
)

// A RecordedAgent is one record of an agent, with its frames.
type RecordedAgent struct {
	Run string `json:"run_id"`
	*view.Agent
	Record  *view.Record  `json:"-"`
	Attempt int           `json:"attempt"`
	Frames  []*view.Frame `json:"frames"`
	Result  abi.Result    `json:"result"`
	Printed string        `json:"printed,omitempty"`
}

// Write lists the frames, and then how the record ended.
func (a RecordedAgent) Write(w io.Writer) error {
	out := bufio.NewWriter(w)
	heading := []string{line("Agent " + a.Path), clip(a.Name, nameCell), statusOf(a.Record.Status, a.Record.Failure), counted(a.Record.Spent.TotalTokens, "token", "tokens")}
	if len(a.Records) > 1 || a.Attempt > 1 {
		heading = append(heading, fmt.Sprintf("attempt %d", a.Attempt))
	}
	if a.Record.Failure == nil {
		heading = append(heading, fateOf(a.Record))
	}
	writeLines(out, dotted(heading...), "Goal: "+line(a.Goal), "")
	table := sheet{numeric: "><>>>>><<"}
	table.add("FRAME", "OP", "PROMPT", "CACHED", "REPLY", "COST", "TIME", "STATE", "WHAT")
	for _, frame := range a.Frames {
		charge := frame.Charge
		table.add(strconv.Itoa(frame.Seq), opOf(frame), numberCell(charge.PromptTokens), numberCell(charge.CachedTokens), numberCell(charge.CompletionTokens),
			dollarsCell(charge.CostUSD), secondsCell(frame.Seconds), stateOf(frame), clip(frame.About, aboutCell))
		for _, note := range notesOnFrame(frame) {
			table.note("       ", "%s", note)
		}
	}
	if table.write(out); len(a.Frames) == 0 {
		writeLines(out, "It made no request.")
	}
	writeEnding(out, a.Result)
	writeBlock(out, "It printed:", a.Printed)
	return out.Flush()
}

func stateOf(frame *view.Frame) string {
	var states []string
	if frame.Reused {
		states = append(states, "reused")
	}
	switch {
	case frame.State == view.InFlight:
		states = append(states, "in flight")
	case frame.Error != nil:
		states = append(states, clip(string(frame.Error.Code), nameCell))
	case frame.State == view.Ended && frame.Op != abi.OpFinish:
		states = append(states, "ended the run")
	}
	return strings.Join(states, ", ")
}

func notesOnFrame(frame *view.Frame) (notes []string) {
	if frame.Error != nil {
		notes = append(notes, frame.Error.Message)
	}
	if frame.Context != nil {
		notes = append(notes, describeContext(frame.Context))
	} else if frame.Op == abi.OpChat {
		notes = append(notes, "stored only: this call was not sent to a model")
	}
	for _, stored := range frame.Stored {
		what := strings.TrimSpace(strings.ReplaceAll(stored.Kind, "_", " ") + " " + clip(stored.Name, aboutCell))
		notes = append(notes, fmt.Sprintf("%s, %s: %s", what, abi.Size(stored.Bytes), describeReach(stored)))
	}
	return notes
}

func describeReach(stored *view.Stored) string {
	switch stored.Shown {
	case view.Whole:
		return fmt.Sprintf("shown whole, first in frame %d", stored.FirstFrame)
	case view.Part:
		return fmt.Sprintf("shown in part (%d%%), first in frame %d", max(int(stored.Share*100), 1), stored.FirstFrame)
	case view.Never:
		return "stored only, in no later model call"
	}
	return "not traced, since the record holds too much text"
}

func describeContext(c *view.Context) string {
	text := counted(int64(c.Messages), "message", "messages")
	if c.Since == nil {
		return text
	}
	var changes []string
	for i, count := range []int{c.New, c.Compacted, c.Edited, c.Dropped} {
		if count > 0 {
			changes = append(changes, fmt.Sprint(count, " ", []string{"new", "compacted", "edited", "dropped"}[i]))
		}
	}
	if c.ToolsChanged {
		changes = append(changes, "other tools")
	}
	return fmt.Sprintf("%s; since frame %d: %s", text, *c.Since, cmp.Or(strings.Join(changes, ", "), "no change"))
}

// WorkLog writes a log as it is read, as text or as a JSON array.
func WorkLog(w io.Writer, entries iter.Seq2[view.LogEntry, error], asJSON bool) error {
	out := bufio.NewWriter(w)
	before := "[\n  "
	for entry, err := range entries {
		if err != nil {
			return cmp.Or(out.Flush(), err)
		}
		if asJSON {
			encoded, _ := abi.Encode(entry)
			_, _ = out.WriteString(before + string(SafeJSON(encoded)))
		} else {
			writeLines(out, dotted(fmt.Sprintf("frame %d", entry.Frame), line(entry.Status), line(entry.Step)))
			writeQuoted(out, entry.Detail)
		}
		before = ",\n  "
	}
	switch empty := before[0] == '['; {
	case asJSON && empty:
		writeLines(out, "[]")
	case asJSON:
		writeLines(out, "\n]")
	case empty:
		writeLines(out, "The work log is empty.")
	}
	return out.Flush()
}
