package postgres

import (
	"context"

	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store/internal/record"
)

// A write takes its locks in this order: its claim, its run, the ledger's rows, its record.
const lockRun = `SELECT FROM runs WHERE name = $1 FOR UPDATE`

// runNamed is a run's id. Queries have it in place of a join, and name a record by one
// key alone, so that no plan made while the tables were small reads a whole index.
const runNamed = `(SELECT id FROM runs WHERE name = $1)`

// Begin implements [journal.Journal]. It refuses, with [journal.ErrRunning], the root of
// a run that is running elsewhere, unless a cluster's worker is taking it over.
func (s *Store) Begin(ctx context.Context, start journal.Start, module []byte) (journal.Writer, error) {
	ctx = context.WithoutCancel(ctx)
	var run int64
	var kept bool
	err := s.lookUp(ctx, func(ctx context.Context, t *tx) error {
		return t.row(ctx, `SELECT coalesce(`+runNamed+`, 0), EXISTS (SELECT FROM modules WHERE digest = $2)`,
			raw(start.Run), raw(start.Module)).Scan(&run, &kept)
	})
	if err == nil && run != 0 {
		err = s.catchUp(ctx, s.texts.of(start.Run, run), start.Path)
	}
	if err != nil {
		return journal.Writer{}, err
	}
	code := packModule(module, kept || start.Module == "")
	w, step := journal.Writer{Run: start.Run, Path: start.Path}, record.Start(start)
	err = s.write(ctx, func(ctx context.Context, t *tx) error {
		to, number, err := s.addRecord(ctx, t, start)
		if err != nil {
			return err
		}
		if _, err := keepModule(ctx, t, to.tenant, start.Module, code); err != nil {
			return err
		}
		if err := t.row(ctx, `SELECT `+heldColumns+` FROM records, `+heldSums+` WHERE epoch = $1`, to.epoch).Scan(to.held()...); err != nil {
			return err
		}
		text := s.texts.of(start.Run, to.run)
		entry, err := step.Pack(&text.index, number)
		if err != nil {
			return err
		}
		w.Epoch = to.epoch
		t.afterCommit(func() { s.texts.wrote(text, w, number, entry) })
		return s.advance(t, to, step, entry)
	})
	if err != nil {
		return journal.Writer{}, err
	}
	return w, nil
}

// addRecord finds or adds a run's row, and gives it its next record. A root takes the run over.
func (s *Store) addRecord(ctx context.Context, t *tx, start journal.Start) (to openRecord, number int64, err error) {
	var standing record.Standing
	var running bool
	var last runner
	began := start.Time.UnixMilli()
	err = t.row(ctx, `INSERT INTO runs AS r (name, tenant, task, agent, goal, began, touched) VALUES ($1, $2, $3, $4, $5, $6, $6)
		ON CONFLICT (name) DO UPDATE SET records = r.records + 1
		RETURNING id, tenant, records, attempts, is_running(r), lease, claim_name, claim_number, nextval('epochs')`,
		raw(start.Run), raw(start.Tenant), raw(start.Task), raw(start.Agent), raw(start.Goal), began,
	).Scan(&to.run, &to.tenant, &number, &standing.Attempts, &running, &last.lease, &last.claim, &last.number, &to.epoch)
	if err != nil {
		return to, 0, err
	}
	next := runner{lease: s.lease}
	if held := s.claimOf(ctx); held.number != 0 && held.run == start.Run {
		next = runner{claim: held.name, number: held.number}
	}
	if standing.Tenant, standing.Elsewhere = string(to.tenant), running && next != last; next.replaces(last) {
		standing.Elsewhere = false
		standing.Attempts-- // It may begin the same attempt again.
	}
	if err := standing.Admit(start); err != nil {
		return to, 0, err
	}
	if start.Path == lineage.Root || number == 1 {
		t.queue(`UPDATE runs SET status = NULL, reason = '', lease = $2, claim_name = $3, claim_number = $4,
			touched = greatest(touched, $5), attempts = greatest(attempts, $6) WHERE id = $1`, to.run, next.lease, next.claim, next.number, began, start.Attempt+1)
	}
	t.queue(`UPDATE records SET superseded = true WHERE run = $1 AND path = $2 AND NOT superseded`, to.run, raw(start.Path))
	t.queue(`INSERT INTO records VALUES ($1, $2, $3, $4, $5, $6)`, to.epoch, to.run, number, raw(start.Path), to.tenant, raw(start.Module))
	return to, number, nil
}

// A runner is what a root runs under: a store's lease, or a claim.
type runner struct {
	lease  int64
	claim  string
	number int
}

func (r runner) replaces(last runner) bool {
	return last.number != 0 && r.claim == last.claim && r.number > last.number
}
