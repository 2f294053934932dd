package display

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/journal/view"
)

const (
	nameCell, aboutCell, remarkWidth = 32, 64, 240
	// deepestBranch bounds the indentation, whatever a file claims.
	deepestBranch = 16
)

// RecordedRun writes a run's tree, and then its result.
func RecordedRun(w io.Writer, run *view.Run, result abi.Result) error {
	out := bufio.NewWriter(w)
	facts := []string{"Run " + run.ID, "started " + run.Started.Local().Format(time.DateTime)}
	for _, fact := range [][2]string{{"tenant ", run.Tenant}, {"task ", run.Task}} {
		if fact[1] != "" {
			facts = append(facts, fact[0]+clip(fact[1], aboutCell))
		}
	}
	if run.Attempts > 1 {
		facts = append(facts, fmt.Sprintf("%d attempts", run.Attempts))
	}
	writeLines(out, line(dotted(facts...)), "")
	table := sheet{numeric: "<<<>>>>><"}
	table.add("PATH", "AGENT", "STATUS", "TOKENS", "SUBTREE", "CACHED", "COST", "TIME", "GOAL")
	lastChild, indents := map[string]*view.Agent{}, map[string]string{}
	for _, agent := range run.Agents {
		lastChild[agent.Parent] = agent
	}
	for _, agent := range run.Agents {
		above, branch, indent := indents[agent.Parent], "├─ ", "│  "
		if agent.Parent == "" {
			branch, indent = "", ""
		} else if lastChild[agent.Parent] == agent {
			branch, indent = "└─ ", "   "
		}
		if indents[agent.Path] = above; lineage.Depth(agent.Path) < deepestBranch {
			indents[agent.Path] += indent
		}
		subtree, margin := "", indents[agent.Path]+"   "
		if lastChild[agent.Path] != nil {
			subtree, margin = Number(agent.Subtree.TotalTokens), indents[agent.Path]+"│  "
		}
		table.add(above+branch+clip(agent.Path, aboutCell), clip(agent.Name, nameCell), statusOf(agent.Status, agent.Failure), Number(agent.Own.TotalTokens), subtree,
			numberCell(agent.Subtree.CachedTokens), dollarsCell(agent.Subtree.CostUSD), secondsCell(agent.Seconds), goalOf(agent))
		for _, note := range notesOn(agent) {
			table.note(margin, "%s", note)
		}
	}
	table.write(out)
	writeEnding(out, result)
	return out.Flush()
}

func statusOf(status abi.Status, failure *abi.Failure) string {
	if failure != nil {
		return clip(string(failure.Reason), nameCell)
	}
	return clip(string(status), nameCell)
}

func goalOf(agent *view.Agent) string {
	if agent.Subject == "" {
		return clip(agent.Goal, aboutCell)
	}
	return clip(label{line(agent.Subject), true}.fit(aboutCell*3/4)+": "+agent.Goal, aboutCell)
}

func notesOn(agent *view.Agent) (notes []string) {
	for _, record := range agent.Records {
		note := fateOf(record)
		if len(agent.Records) > 1 || record.Attempt > 1 {
			note = dotted(fmt.Sprintf("attempt %d: %s", record.Attempt, statusOf(record.Status, record.Failure)), counted(record.Spent.TotalTokens, "token", "tokens"), note)
		}
		if note != "" {
			notes = append(notes, note)
		}
	}
	return notes
}

func fateOf(record *view.Record) string {
	if record.Failure != nil {
		return clip(record.Failure.Message, remarkWidth)
	}
	fate := map[abi.Status]string{view.Unfinished: "it had not ended when it was exported", view.Interrupted: "its process died"}[record.Status]
	if frame := record.InFlight; frame != nil {
		flying := strings.TrimSpace(fmt.Sprintf("in flight: frame %d, %s %s", frame.Seq, opOf(frame), clip(frame.About, aboutCell)))
		if frame.Charge.TotalTokens > 0 {
			flying += ", billed at its most of " + counted(frame.Charge.TotalTokens, "token", "tokens")
		}
		return dotted(fate, flying)
	}
	return fate
}

func opOf(frame *view.Frame) string { return cmp.Or(string(frame.Op), "malformed") }

func writeEnding(out *bufio.Writer, result abi.Result) {
	title := "Result:"
	if result.Status == view.Running || result.Status == view.Interrupted || result.Status == view.Unfinished {
		title = "Last checkpoint:"
	}
	// Most agents that give both say in the conclusion what the output holds.
	outcome := Outcome{Result: result, RetoldOutput: result.Conclusion != "" && len(result.Output) > 0}
	if outcome.RetoldOutput {
		title = strings.Replace(title, ":", " (--json adds its output):", 1)
	}
	var text strings.Builder
	_ = Result(&text, outcome)
	writeBlock(out, title, text.String())
	if sheet := result.Handoff; sheet != nil {
		var decisions []string
		for _, decision := range sheet.Decisions {
			decisions = append(decisions, decision.What+" (why: "+decision.Why+")")
		}
		writeBlock(out, "Hand-off sheet:", paragraphs("Goal: "+line(sheet.Goal), list("Done", sheet.Done), list("Decisions", decisions),
			list("Problems", sheet.Problems), list("To do", sheet.ToDo), list("Files", sheet.Files)))
	}
	var artifacts []string
	for _, artifact := range result.Artifacts {
		artifacts = append(artifacts, fmt.Sprintf("%s (%s)", artifact.Name, abi.Size(artifact.Bytes)))
	}
	if len(artifacts) > 0 {
		writeLines(out, "", list("Artifacts, which --artifact prints", artifacts))
	}
}

func writeBlock(out *bufio.Writer, title, text string) {
	if text != "" {
		writeLines(out, "", title)
		writeQuoted(out, text)
	}
}
