package display

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
)

// A Replay is the verdict on a replayed run.
type Replay struct {
	Run     string `json:"run_id"`
	Repeats bool   `json:"repeats"`
	// Instances and Requests count what was to be replayed. Unended instances
	// went as far as they had got, and the host's own functions have no module to run.
	Instances int64 `json:"instances"`
	Requests  int64 `json:"requests"`
	Unended   int64 `json:"unended,omitempty"`
	Native    int64 `json:"native,omitempty"`
	// Changed names the agents that others stood in for.
	Changed    []string    `json:"changed,omitempty"`
	Difference *difference `json:"difference,omitempty"`
	Result     abi.Result  `json:"result,omitzero"`
	// StoreFlag is as in an [Outcome].
	StoreFlag string `json:"-"`

	records []journal.Record
	// differing is the record of Difference, and root the root's last.
	differing, root journal.Record
}

type difference struct {
	Path    string `json:"path"`
	Agent   string `json:"agent"`
	Attempt int    `json:"attempt"`
	Frame   int    `json:"frame"`
	Message string `json:"message"`
}

// NewReplay returns the verdict on records that repeat.
func NewReplay(records []journal.Record, changed []abi.Agent) Replay {
	r := Replay{Repeats: true, records: records}
	for _, record := range records {
		if record.Start.Path == records[0].Start.Path {
			r.Run, r.root = record.Start.Run, record
		}
		if record.Start.Module == "" {
			r.Native++
			continue
		}
		if r.Instances, r.Requests = r.Instances+1, r.Requests+int64(record.Frames); record.Ending == nil {
			r.Unended++
		}
	}
	for _, agent := range changed {
		r.Changed = append(r.Changed, agent.Manifest.Name)
	}
	return r
}

// Differ turns the verdict.
func (r *Replay) Differ(d *runtime.Divergence) {
	for _, record := range r.records {
		if record.Start.Path == d.Path && record.Start.Attempt == d.Attempt {
			r.differing = record
		}
	}
	r.Repeats, r.Difference = false, &difference{d.Path, r.differing.Start.Agent, d.Attempt + 1, d.Seq, d.Difference}
}

// Write gives the verdict in words. The user knows the run as given.
func (r Replay) Write(w io.Writer, given string) error {
	lines := r.describeRepeat()
	if r.Difference != nil {
		lines = r.DescribeDifference(given)
	}
	for i := range lines {
		// Not line, since the difference may be one of white space.
		lines[i] = Clean(strings.ReplaceAll(lines[i], "\n", `\n`))
	}
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}

// DescribeDifference returns lines that are not yet clean.
func (r Replay) DescribeDifference(given string) []string {
	d := r.Difference
	look := fmt.Sprintf("airlock show %s %s", ShellWord(given), d.Path) + r.StoreFlag
	if r.root.Start.Attempt > 0 {
		look += fmt.Sprint(" --attempt ", d.Attempt)
	}
	if d.Frame < r.differing.Frames {
		look += fmt.Sprint(" --frame ", d.Frame)
	}
	return []string{
		fmt.Sprintf("Run %s differs, first in agent %s (%s) at frame %d:", r.Run, d.Path, clip(d.Agent, nameCell), d.Frame),
		d.Message, "To see what was recorded: " + look,
	}
}

func (r Replay) describeRepeat() []string {
	size := counted(r.Instances, "instance", "instances") + " and " + counted(r.Requests, "request", "requests")
	lines := []string{fmt.Sprintf("Run %s repeats exactly: %s, with the same fuel and endings.", r.Run, size)}
	if len(r.Changed) > 0 {
		lines[0] = fmt.Sprintf("Run %s repeats with the changed %s: %s.", r.Run, clip(strings.Join(r.Changed, ", "), remarkWidth), size)
	}
	if r.Unended > 0 {
		lines = append(lines, counted(r.Unended, "instance", "instances")+" had not ended, and went as far as the journal does.")
	}
	if r.Native > 0 {
		lines = append(lines, counted(r.Native, "instance", "instances")+" of the host's own code had no module to run.")
	}
	if r.root.Ending != nil {
		lines = append(lines, "Its result: "+cmp.Or(statusOf(r.Result.Status, r.Result.Failure), "none")+".")
	}
	return lines
}
