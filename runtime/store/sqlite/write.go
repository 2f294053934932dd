package sqlite

import (
	"context"
	"database/sql"
	"errors"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/pack"
)

var _ store.Store = (*Store)(nil)

// An addition is one entry for a record.
type addition struct {
	slot, seq int
	value     any
	exact     [][]byte
	artifacts abi.Size
	// advance moves the record on, and reports whether the entry is the next.
	advance func(*progress) bool
	// then, if set, runs last in the transaction.
	then func(tx *sql.Tx, tenant string, used held) error
}

// Intend implements [journal.Journal].
func (s *Store) Intend(ctx context.Context, w journal.Writer, seq int, intent journal.Intent) error {
	request, saved := intent.Request, savedBy(intent.Request)
	intent.Request = nil
	return s.add(ctx, w, addition{
		slot: intentSlot, seq: seq, value: intent, exact: [][]byte{request},
		advance: func(p *progress) bool {
			next := seq == p.Frames && !p.Open && int64(seq) < maxFrames
			p.Frames, p.Open = seq+1, true
			return next
		},
		then: func(_ *sql.Tx, tenant string, used held) error {
			if used.artifacts += saved; saved == 0 {
				used.artifacts = 0
			}
			return s.checkQuotas(tenant, used)
		},
	})
}

// Stake implements [journal.Journal]. A stake stays with the record's progress
// until the outcome's row takes it over.
func (s *Store) Stake(ctx context.Context, w journal.Writer, seq int, most abi.Usage) error {
	err := s.write(ctx, func(tx *sql.Tx) error {
		tenant, p, err := s.current(tx, w)
		if err != nil {
			return err
		}
		if !p.isOpen(seq) {
			return journal.ErrOutOfOrder
		}
		before := p
		p.Stake = &most
		if err := s.spend(tx, tenant, before, &p); err != nil {
			return err
		}
		return s.advance(tx, w.Epoch, p, held{})
	})
	if err != nil {
		return err
	}
	return s.flush()
}

// Conclude implements [journal.Journal].
func (s *Store) Conclude(ctx context.Context, w journal.Writer, seq int, outcome journal.Outcome) error {
	return s.add(ctx, w, addition{
		slot: outcomeSlot, seq: seq, value: storeOutcome(outcome), exact: [][]byte{outcome.Reply, outcome.Echo},
		advance: func(p *progress) bool {
			next := p.isOpen(seq)
			p.Open, p.Stake, p.Settled = false, nil, p.Settled.Plus(outcome.Charge)
			return next
		},
	})
}

// End implements [journal.Journal]. A root's ending outlasts a power cut.
func (s *Store) End(ctx context.Context, w journal.Writer, ending journal.Ending) error {
	defer s.closed(w)
	end := addition{slot: endingSlot, value: ending, advance: func(p *progress) bool {
		p.Ended = true
		return true
	}}
	for _, artifact := range ending.Result.Artifacts {
		end.artifacts += abi.Size(len(artifact.Content))
	}
	if w.Path != rootPath {
		return s.add(ctx, w, end)
	}
	end.then = func(tx *sql.Tx, _ string, _ held) error { return endRun(tx, w, ending) }
	if err := s.add(ctx, w, end); err != nil {
		return err
	}
	return s.flush()
}

func endRun(tx *sql.Tx, w journal.Writer, ending journal.Ending) error {
	result, ended, reason := ending.Result, ending.Time.UnixMilli(), ""
	if result.Failure != nil {
		reason = string(result.Failure.Reason)
	}
	_, err := tx.Exec(`UPDATE runs SET owner = NULL, status = ?, reason = ?, touched = max(touched, ?) WHERE name = ?`, result.Status, reason, ended, w.Run)
	if err == nil && result.Handoff != nil {
		_, err = tx.Exec(`UPDATE records SET handoff = ? WHERE id = ?`, ended, w.Epoch)
	}
	return err
}

// add packs an entry before it takes its turn to write, as that is most of the work.
func (s *Store) add(ctx context.Context, w journal.Writer, a addition) error {
	index := s.indexOf(w)
	entry, err := packEntry(index, entryID(w.Epoch, a.slot, a.seq), a.value, a.exact...)
	if err != nil {
		return err
	}
	err = s.write(ctx, func(tx *sql.Tx) error {
		tenant, p, err := s.current(tx, w)
		if err != nil {
			return err
		}
		before := p
		if !a.advance(&p) {
			return journal.ErrOutOfOrder
		}
		if err := s.spend(tx, tenant, before, &p); err != nil {
			return err
		}
		used, err := s.addEntry(tx, tenant, entry, before.Stake, p, a.artifacts)
		if err != nil || a.then == nil {
			return err
		}
		return a.then(tx, tenant, used)
	})
	if err == nil {
		index.Add(entry)
	}
	return err
}

// current returns how far w's record has come, if w may still add to it.
func (s *Store) current(tx *sql.Tx, w journal.Writer) (tenant string, p progress, err error) {
	var epoch int64
	switch err = tx.Stmt(s.statements.lastRecord).QueryRow(w.Run, w.Path).Scan(&epoch, &tenant, &p); {
	case errors.Is(err, sql.ErrNoRows):
		err = journal.ErrNotFound
	case err != nil:
	case epoch != w.Epoch:
		err = journal.ErrSuperseded
	case p.Ended:
		err = journal.ErrOutOfOrder
	}
	return tenant, p, err
}

// addEntry stores an entry with its record's progress, and returns what the tenant then holds.
func (s *Store) addEntry(tx *sql.Tx, tenant string, entry *pack.Pack, stake *abi.Usage, p progress, artifacts abi.Size) (used held, err error) {
	sealed, err := seal(stake)
	if err != nil {
		return used, err
	}
	added := held{abi.Size(len(entry.Data) + len(sealed) + entryOverhead), artifacts}
	if _, err := tx.Stmt(s.statements.addEntry).Exec(entry.ID, sealed, entry.Data); err != nil {
		return used, err
	}
	if err := s.advance(tx, entry.ID/slotsPerRecord, p, added); err != nil {
		return used, err
	}
	err = tx.Stmt(s.statements.charge).QueryRow(tenant, added.journal, added.artifacts).Scan(&used.journal, &used.artifacts)
	return used, err
}

func (s *Store) advance(tx *sql.Tx, record int64, p progress, added held) error {
	sealed, err := seal(p)
	if err == nil {
		_, err = tx.Stmt(s.statements.advance).Exec(sealed, added.journal, added.artifacts, record)
	}
	return err
}
