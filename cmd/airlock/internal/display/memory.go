package display

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/airlock/airlock/host/memory"
)

const millisecondLayout = "2006-01-02 15:04:05.000"

// MemoryEntries writes each entry whole.
func MemoryEntries(w io.Writer, entries ...memory.Entry) error {
	out := bufio.NewWriter(w)
	for _, e := range entries {
		writeLines(out,
			line(dotted(visible(fmt.Sprintf("%q version %d", e.Key, e.Version)), describePlace(e.Place), string(e.Status),
				when(e.Expired, "expired"), when(e.Archived && !e.Expired, "archived"), when(e.Stale, "to reconfirm"))),
			"  "+describeWriting(e.Source, e.Time, e.Content))
		writeQuoted(out, visible(e.Text))
	}
	return out.Flush()
}

// MemoryProposals writes each proposal whole, since it is what a reviewer answers for.
func MemoryProposals(w io.Writer, proposals ...memory.Proposal) error {
	out := bufio.NewWriter(w)
	for _, p := range proposals {
		writeLines(out,
			line(dotted("Proposal "+p.ID, visible(fmt.Sprintf("%s %q", p.Action, p.Key))+when(p.Base > 0, fmt.Sprintf(" at version %d", p.Base)),
				describePlace(p.Place), when(p.FromTask != "", fmt.Sprintf("from task %q", p.FromTask)), string(p.Verdict))),
			"  "+describeWriting(p.Source, p.Time, p.Content))
		writeQuoted(out, visible(p.Text))
	}
	return out.Flush()
}

// MemoryLog writes a table of accesses, with the entries of each under it.
func MemoryLog(w io.Writer, log ...memory.Access) error {
	table := sheet{numeric: "<<<<<<<"}
	table.add("TIME", "TASK", "RUN", "PATH", "AGENT", "ACCESS", "QUERY OR PROPOSAL")
	for _, a := range log {
		table.add(a.Time.Local().Format(millisecondLayout), clip(a.Task, 24), line(a.Run), line(a.By.Path), clip(a.By.Agent, 24), line(string(a.Op)), clip(a.Query+a.Proposal, 48))
		for _, ref := range a.Entries {
			table.note("  ", "%s/%s %q version %d%s", ref.Layer, ref.Scope, ref.Key, ref.Version, when(ref.Source != a.By, ", by "+ref.Source.String()))
		}
		if a.Note != "" {
			table.note("  ", "%s", a.Note)
		}
	}
	out := bufio.NewWriter(w)
	table.write(out)
	return out.Flush()
}

func describePlace(p memory.Place) string {
	return fmt.Sprintf("%s/%s", p.Layer, p.Scope) + when(p.Task != "", fmt.Sprintf(" in task %q", p.Task)) +
		when(p.Run != "", " in run "+p.Run) + when(p.Owner != "", fmt.Sprintf(" of %q", p.Owner))
}

func describeWriting(by memory.Source, at time.Time, c memory.Content) string {
	return line(dotted(
		"by "+by.String()+when(by.AgentID != "", fmt.Sprintf(" (id %q)", by.AgentID)), at.Local().Format(millisecondLayout),
		when(len(c.Tags) > 0, "tags "+visible(strings.Join(c.Tags, ", "))), when(c.Priority > 0, fmt.Sprint("priority ", c.Priority)),
		when(!c.Expires.IsZero(), "expires "+c.Expires.Local().Format(time.DateTime)),
	))
}

// visible spells out the characters that a model reads and a terminal does not draw.
func visible(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cf, unicode.Co, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			shown.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
