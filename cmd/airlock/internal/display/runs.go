package display

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/store"
)

// Runs writes a table of runs, without the columns that all of them leave empty.
func Runs(w io.Writer, runs []store.Summary) error {
	if len(runs) == 0 {
		return nil
	}
	table := sheet{numeric: "<<<<<<>><"}
	table.add("RUN", "BEGAN", "STATUS", "AGENT", "TENANT", "TASK", "TOKENS", "COST", "GOAL")
	for _, run := range runs {
		status, cost := line(cmp.Or(string(run.Reason), string(run.Status))), ""
		if run.Attempts > 1 {
			status += fmt.Sprintf(" (attempt %d)", run.Attempts)
		}
		if run.Usage.CostUSD > 0 {
			cost = fmt.Sprintf("$%.6f", run.Usage.CostUSD)
		}
		table.add(
			line(run.ID), run.Time.Local().Format("2006-01-02 15:04"), status, clip(run.Agent, 24), clip(run.Tenant, 24), clip(run.Task, 24),
			Number(run.Usage.TotalTokens), cost, clip(run.Goal, 48),
		)
	}
	buffered := bufio.NewWriter(w)
	table.write(buffered)
	return buffered.Flush()
}

// A Pruning is what was deleted from the store, or would be.
type Pruning struct {
	DryRun bool            `json:"dry_run"`
	Runs   []store.Summary `json:"runs"`
	// Running has the ids of runs that matched, but are still going.
	Running []string `json:"running"`
}

// Write lists the runs, and sums them up.
func (p Pruning) Write(w io.Writer) error {
	if err := Runs(w, p.Runs); err != nil {
		return err
	}
	verb, size := "Deleted", abi.Size(0)
	if p.DryRun {
		verb = "Would delete"
	}
	for _, run := range p.Runs {
		size += abi.Size(run.Bytes)
	}
	text := fmt.Sprintf("%s %s (%v).\n", verb, counted(int64(len(p.Runs)), "run", "runs"), size)
	if len(p.Running) > 0 {
		text += "Still running, so kept: " + line(strings.Join(p.Running, ", ")) + "\n"
	}
	_, err := io.WriteString(w, text)
	return err
}
