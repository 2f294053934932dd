// Package view turns a recorded run into plain data for people to look at.
//
// [Open] gives the tree. An agent's [Record] then gives its frames, one frame
// whole, its work log and its artifacts. Every type can be written as JSON. All
// their text may come from a guest or a model, so escape it for wherever it goes.
package view

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/journal"
)

// The statuses of a record that has no ending.
const (
	Running abi.Status = "running"
	// Interrupted says that its process died.
	Interrupted abi.Status = "interrupted"
	// Unfinished is one of the two. A journal alone cannot tell which: see [Run.SetRunning].
	Unfinished abi.Status = "unfinished"
)

// A Run is the tree of a run's agents.
type Run struct {
	ID      string    `json:"run_id"`
	Tenant  string    `json:"tenant,omitempty"`
	Task    string    `json:"task,omitempty"`
	Started time.Time `json:"started"`
	// Attempts is 1, and one more for each time that the run was resumed.
	Attempts int `json:"attempts"`
	// Agents has the root first, and each agent before its descendants.
	Agents []*Agent `json:"agents"`

	from   journal.Reader
	byPath map[string]*Agent
}

// An Agent is one instance, over all attempts.
type Agent struct {
	Path   string `json:"path"`
	Parent string `json:"parent,omitempty"`
	Name   string `json:"agent"`
	Goal   string `json:"goal"`
	// Subject is the one file that its brief names, which tells apart siblings with one goal.
	Subject string `json:"subject,omitempty"`
	// Status and Failure are those of its last record.
	Status  abi.Status   `json:"status"`
	Failure *abi.Failure `json:"failure,omitempty"`
	// Own is what all its records spent, and Subtree adds its descendants to the sums.
	Own     abi.Usage `json:"own"`
	Subtree abi.Usage `json:"subtree"`
	Seconds float64   `json:"seconds"`
	// Records has one record for each attempt in which it ran.
	Records []*Record `json:"records"`
}

// Last is the record that counts.
func (a *Agent) Last() *Record { return a.Records[len(a.Records)-1] }

// Open reads a run's tree. It reads frames only of records that have no ending.
func Open(ctx context.Context, from journal.Reader, id string) (*Run, error) {
	records, err := from.Records(ctx, id)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 || records[0].Start.Path != lineage.Root {
		return nil, fmt.Errorf("the run %q has no root", id)
	}
	root := records[0].Start
	run := &Run{ID: id, Tenant: root.Tenant, Task: root.Task, Started: root.Time, Attempts: 1, from: from, byPath: map[string]*Agent{}}
	for _, stored := range records {
		record, err := run.readRecord(ctx, stored)
		if err != nil {
			return nil, fmt.Errorf("instance %s: %w", stored.Start.Path, err)
		}
		run.add(record)
	}
	run.Agents = slices.SortedFunc(maps.Values(run.byPath), func(a, b *Agent) int { return comparePaths(a.Path, b.Path) })
	for _, agent := range slices.Backward(run.Agents) {
		agent.Subtree = agent.Own.Plus(agent.Subtree)
		if agent.Path != root.Path {
			agent.Parent = run.parentOf(agent.Path)
			parent := run.byPath[agent.Parent]
			parent.Subtree = parent.Subtree.Plus(agent.Subtree)
			parent.Own.Children++
		}
	}
	run.settle(Unfinished)
	return run, nil
}

// SetRunning says whether the run's process is alive, for a caller who knows.
func (r *Run) SetRunning(running bool) {
	if running {
		r.settle(Running)
	} else {
		r.settle(Interrupted)
	}
}

// settle gives a status to each record without an ending. Only the last attempt's can be alive.
func (r *Run) settle(alive abi.Status) {
	if r.Agents[0].Last().stored.Ending != nil {
		alive = Interrupted
	}
	for _, agent := range r.Agents {
		for _, record := range agent.Records {
			switch {
			case record.stored.Ending != nil:
			case record == agent.Last() && record.Attempt == r.Attempts:
				record.Status = alive
			default:
				record.Status = Interrupted
			}
		}
		agent.Status, agent.Failure = agent.Last().Status, agent.Last().Failure
	}
}

func (r *Run) add(record *Record) {
	start := record.stored.Start
	agent := r.byPath[start.Path]
	if agent == nil {
		agent = &Agent{Path: start.Path}
		r.byPath[start.Path] = agent
	}
	agent.Name, agent.Goal, agent.Subject = start.Agent, start.Goal, record.subject
	agent.Own, agent.Seconds = agent.Own.Plus(record.Spent), agent.Seconds+record.Seconds
	agent.Own.Children = 0 // counted from the tree, since each attempt starts them again
	agent.Own.PeakWindow = max(agent.Own.PeakWindow, record.Spent.PeakWindow)
	agent.Own.PeakMemory = max(agent.Own.PeakMemory, record.Spent.PeakMemory)
	agent.Records = append(agent.Records, record)
	r.Attempts = max(r.Attempts, record.Attempt)
}

// Agent returns the agent at a path such as "0.2", or nil.
func (r *Run) Agent(path string) *Agent { return r.byPath[path] }

// parentOf passes over a parent that has no record, as one that ran elsewhere.
func (r *Run) parentOf(path string) string {
	for path = lineage.Parent(path); path != ""; path = lineage.Parent(path) {
		if r.byPath[path] != nil {
			return path
		}
	}
	return lineage.Root
}

// comparePaths puts "0.2" before "0.10".
func comparePaths(a, b string) int {
	for a != "" && b != "" {
		var x, y string
		x, a, _ = strings.Cut(a, ".")
		y, b, _ = strings.Cut(b, ".")
		if order := cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y)); order != 0 {
			return order
		}
	}
	return cmp.Compare(len(a), len(b))
}
