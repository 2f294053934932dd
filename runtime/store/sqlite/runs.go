package sqlite

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/record"
)

// whereOf returns the end of a query on runs, newest first.
func whereOf(f store.Filter) (clause string, args []any) {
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
	if f.Below != "" {
		add("id < (SELECT id FROM runs WHERE name = ?)", f.Below)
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
func (s *Store) Runs(ctx context.Context, filter store.Filter) ([]store.Summary, error) {
	clause, args := whereOf(filter)
	return s.list(ctx, clause, args...)
}

// Run returns the summary of one run, or the journal's ErrNotFound.
func (s *Store) Run(ctx context.Context, id string) (store.Summary, error) {
	found, err := s.list(ctx, "name = ?", id)
	if err != nil {
		return store.Summary{}, err
	}
	if len(found) == 0 {
		return store.Summary{}, record.NoRun(id)
	}
	return found[0], nil
}

func (s *Store) list(ctx context.Context, where string, args ...any) (runs []store.Summary, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		runs, err = s.summarise(tx, where, args...)
		return err
	})
	return runs, err
}

func (s *Store) summarise(tx *sql.Tx, where string, args ...any) ([]store.Summary, error) {
	runs := []store.Summary{}
	err := eachRow(tx, func(rows *sql.Rows) error {
		var run store.Summary
		var id, began int64
		var owner sql.NullString
		if err := rows.Scan(&id, &run.ID, &run.Agent, &run.Goal, &run.Tenant, &run.Task, &began, &run.Status, &run.Reason, &run.Attempts, &owner); err != nil {
			return err
		}
		run.Time = time.UnixMilli(began).UTC()
		if owner.Valid {
			if run.Status = store.Interrupted; s.alive(owner.String) {
				run.Status = store.Running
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

func addBill(tx *sql.Tx, id int64, run *store.Summary) error {
	return eachRow(tx, func(rows *sql.Rows) error {
		var p record.Progress
		var bytes int64
		err := rows.Scan(&p, &bytes)
		run.Usage, run.Bytes = run.Usage.Plus(p.Spent()), run.Bytes+bytes
		return err
	}, `SELECT progress, journal FROM records WHERE run = ? ORDER BY id`, id)
}

// Spent implements [store.Store].
func (s *Store) Spent(ctx context.Context, tenant string, since time.Time) (tokens int64, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		return tx.QueryRow(`SELECT ifnull(sum(tokens), 0) FROM spending WHERE tenant = ? AND hour >= ?`, tenant, record.HourOf(since)).Scan(&tokens)
	})
	return tokens, err
}
