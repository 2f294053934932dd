package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/pack"
	"github.com/airlock/airlock/runtime/store/internal/record"
)

var _ store.Store = (*Store)(nil)

// Every write waits for the server's disk. A crash would otherwise take an intent from
// under its live writer, and text from under the entries that refer to it.

// Intend implements [journal.Journal].
func (s *Store) Intend(ctx context.Context, w journal.Writer, seq int, intent journal.Intent) error {
	return s.addStep(ctx, w, record.Intent(seq, intent), nil)
}

// Stake implements [journal.Journal].
func (s *Store) Stake(ctx context.Context, w journal.Writer, seq int, most abi.Usage) error {
	return s.addStep(ctx, w, record.Stake(seq, most), nil)
}

// Conclude implements [journal.Journal]. Within a settlement of this store's
// ledger, the outcome is committed with it or not at all.
func (s *Store) Conclude(ctx context.Context, w journal.Writer, seq int, outcome journal.Outcome) error {
	return s.addStep(ctx, w, record.Outcome(seq, outcome), nil)
}

// End implements [journal.Journal].
func (s *Store) End(ctx context.Context, w journal.Writer, ending journal.Ending) error {
	defer s.texts.closed(w)
	if w.Path != lineage.Root {
		return s.addStep(ctx, w, record.Ending(ending), nil)
	}
	err := s.addStep(ctx, w, record.Ending(ending), func(t *tx) {
		ended := ending.Time.UnixMilli()
		t.queue(`UPDATE runs SET status = $2, reason = $3, touched = greatest(touched, $4) WHERE name = $1`,
			raw(w.Run), raw(ending.Result.Status), raw(record.ReasonOf(ending)), ended)
		if ending.Result.Handoff != nil {
			t.queue(`UPDATE records SET handoff = $2 WHERE epoch = $1`, w.Epoch, ended)
		}
	})
	if err != nil {
		record.Disown(s.life.Done(), func() error { return s.disown(w) })
	}
	return err
}

// An openRecord is one that a write has locked.
type openRecord struct {
	epoch, run int64
	tenant     raw
	progress   record.Progress
	// all is what its tenant holds, and own what its run does.
	all, own record.Held
}

// These give what a record's tenant and run hold.
const (
	heldColumns = `all_journal, all_artifacts, own_journal, own_artifacts`
	heldSums    = `LATERAL (SELECT coalesce(sum(journal), 0)::bigint AS all_journal, coalesce(sum(artifacts), 0)::bigint AS all_artifacts
			FROM holdings WHERE tenant = records.tenant AND run = 0) AS whole,
		LATERAL (SELECT coalesce(sum(journal), 0)::bigint AS own_journal, coalesce(sum(artifacts), 0)::bigint AS own_artifacts
			FROM holdings WHERE tenant = records.tenant AND run = records.run) AS own`
)

func (r *openRecord) held() []any {
	return []any{(*int64)(&r.all.Journal), (*int64)(&r.all.Artifacts), (*int64)(&r.own.Journal), (*int64)(&r.own.Artifacts)}
}

// addStep takes two round trips, and the second commits. first, if set, queues what goes with the step.
func (s *Store) addStep(ctx context.Context, w journal.Writer, step record.Step, first func(*tx)) error {
	ctx = context.WithoutCancel(ctx)
	text, number, err := s.textOf(ctx, w)
	if err != nil {
		return err
	}
	entry, err := step.Pack(&text.index, number)
	if err != nil {
		return err
	}
	err = s.write(ctx, func(ctx context.Context, t *tx) error {
		if first != nil {
			first(t)
		}
		var path raw
		to, superseded := openRecord{epoch: w.Epoch, run: text.id}, false
		err := t.row(ctx, `SELECT `+heldColumns+`, path, tenant, progress, superseded FROM records, `+heldSums+` WHERE epoch = $1 FOR UPDATE OF records`,
			w.Epoch).Scan(append(to.held(), &path, &to.tenant, &to.progress, &superseded)...)
		switch {
		case errors.Is(err, pgx.ErrNoRows), err == nil && string(path) != w.Path:
			return journal.ErrNotFound
		case err != nil:
			return err
		case superseded:
			return journal.ErrSuperseded
		}
		t.afterCommit(func() { s.texts.wrote(text, w, number, entry) })
		return s.advance(t, to, step, entry)
	})
	if errors.Is(err, journal.ErrSuperseded) {
		s.texts.closed(w)
	}
	return s.diagnose(err)
}

// textOf also finds the text and the number of a record that began in another process.
func (s *Store) textOf(ctx context.Context, w journal.Writer) (text *runText, number int64, err error) {
	if text, number = s.texts.find(w); text != nil {
		return text, number, nil
	}
	var run, epoch int64
	err = s.lookUp(ctx, func(ctx context.Context, t *tx) error {
		return t.row(ctx, `SELECT run, epoch, number FROM records WHERE run = `+runNamed+` AND path = $2 AND NOT superseded`,
			raw(w.Run), raw(w.Path)).Scan(&run, &epoch, &number)
	})
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil, 0, journal.ErrNotFound
	case err != nil:
		return nil, 0, err
	case epoch != w.Epoch:
		return nil, 0, journal.ErrSuperseded
	}
	text = s.texts.of(w.Run, run)
	return text, number, s.catchUp(ctx, text, w.Path)
}

// advance queues a step with its entry, and charges the run and its tenant for it.
func (s *Store) advance(t *tx, to openRecord, step record.Step, entry *pack.Pack) error {
	change, err := step.After(to.progress, entry)
	if err != nil {
		return err
	}
	if err := step.Check(s.options, string(to.tenant), to.all.Plus(change.Added), to.own.Plus(change.Added)); err != nil {
		return err
	}
	t.queue(`UPDATE records SET progress = $2 WHERE epoch = $1`, to.epoch, change.Progress)
	if change.Tokens != 0 {
		t.queue(`SELECT add_spending($1, $2, $3)`, to.tenant, change.Hour, change.Tokens)
	}
	if entry != nil {
		t.queue(`INSERT INTO entries VALUES ($1, $2, $3, $4)`, to.run, entry.ID, change.Stake, entry.Data)
		t.queue(`SELECT add_holding($1, 0, $3, $4), add_holding($1, $2, $3, $4)`, to.tenant, to.run, int64(change.Added.Journal), int64(change.Added.Artifacts))
	}
	return nil
}
