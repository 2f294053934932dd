package store

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/airlock/airlock/abi"
)

// The statuses of a run whose root has not ended.
const (
	Running abi.Status = "running"
	// Interrupted says that its process died, or closed the store.
	Interrupted abi.Status = "interrupted"
)

// A Summary is what a list shows of a run.
type Summary struct {
	ID     string `json:"id"`
	Agent  string `json:"agent"`
	Goal   string `json:"goal"`
	Tenant string `json:"tenant,omitempty"`
	Task   string `json:"task,omitempty"`
	// Time is when its first attempt began.
	Time time.Time `json:"time"`
	// Status is that of its last result, or [Running] or [Interrupted]. Reason says why it failed.
	Status abi.Status `json:"status"`
	Reason abi.Reason `json:"reason,omitempty"`
	// Attempts is 1 for a run that was never resumed.
	Attempts int `json:"attempts"`
	// Usage is what all its attempts spent on models and tools, with the most
	// that calls without an outcome can have cost.
	Usage abi.Usage `json:"usage"`
	// Bytes is what its records take, without their modules.
	Bytes int64 `json:"bytes"`
}

// A Filter picks the runs that match all of it. The zero value picks every run.
type Filter struct {
	// ID is a whole id, and Prefix the start of one.
	ID, Prefix string
	// Tenant and Task point to "" for the runs that have none.
	Tenant, Task *string
	// Before picks runs that last began or ended before it.
	Before time.Time
	// Limit, if above 0, keeps that many of the newest.
	Limit int
}

// where returns the end of a query on runs, newest first.
func (f Filter) where() (clause string, args []any) {
	conditions := []string{"true"}
	add := func(condition string, values ...any) {
		conditions, args = append(conditions, condition), append(args, values...)
	}
	if f.ID != "" {
		add("name = ?", f.ID)
	}
	if f.Prefix != "" {
		add("name >= ? AND name < ?", f.Prefix, f.Prefix+"\xff")
	}
	if f.Tenant != nil {
		add("tenant = ?", *f.Tenant)
	}
	if f.Task != nil {
		add("task = ?", *f.Task)
	}
	if !f.Before.IsZero() {
		add("touched < ?", f.Before.UnixMilli())
	}
	clause = strings.Join(conditions, " AND ") + " ORDER BY id DESC"
	if f.Limit > 0 {
		return clause + " LIMIT ?", append(args, f.Limit)
	}
	return clause, args
}

// Runs lists runs, newest first. It reads none of their text.
func (s *Store) Runs(ctx context.Context, filter Filter) ([]Summary, error) {
	clause, args := filter.where()
	return s.list(ctx, clause, args...)
}

// Run returns the summary of one run, or the journal's ErrNotFound.
func (s *Store) Run(ctx context.Context, id string) (Summary, error) {
	found, err := s.list(ctx, "name = ?", id)
	if err != nil {
		return Summary{}, err
	}
	if len(found) == 0 {
		return Summary{}, noSuchRun(id)
	}
	return found[0], nil
}

func (s *Store) list(ctx context.Context, where string, args ...any) (runs []Summary, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		runs, err = s.summarise(tx, where, args...)
		return err
	})
	return runs, err
}

func (s *Store) summarise(tx *sql.Tx, where string, args ...any) ([]Summary, error) {
	runs := []Summary{}
	err := eachRow(tx, func(rows *sql.Rows) error {
		var run Summary
		var id, began int64
		var owner sql.NullString
		if err := rows.Scan(&id, &run.ID, &run.Agent, &run.Goal, &run.Tenant, &run.Task, &began, &run.Status, &run.Reason, &run.Attempts, &owner); err != nil {
			return err
		}
		run.Time = time.UnixMilli(began).UTC()
		if owner.Valid {
			if run.Status = Interrupted; s.alive(owner.String) {
				run.Status = Running
			}
		}
		err := addBill(tx, id, &run)
		runs = append(runs, run)
		return err
	}, `SELECT id, name, agent, goal, tenant, task, began, status, reason, attempts, owner FROM runs WHERE `+where, args...)
	if err != nil {
		return nil, err
	}
	return runs, nil
}

func addBill(tx *sql.Tx, id int64, run *Summary) error {
	return eachRow(tx, func(rows *sql.Rows) error {
		var p progress
		var bytes int64
		err := rows.Scan(&p, &bytes)
		run.Usage, run.Bytes = run.Usage.Plus(p.spent()), run.Bytes+bytes
		return err
	}, `SELECT progress, journal FROM records WHERE run = ? ORDER BY id`, id)
}
