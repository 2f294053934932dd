package memory

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// Apply makes a change as the operator, with no review. A stale base is [abi.Conflict].
func (m *Memory) Apply(ctx context.Context, change Change) (entry Entry, err error) {
	if change, err = change.checked(m.now()); err != nil {
		return entry, err
	}
	err = m.store.Update(ctx, change.Tenant, func(tx Tx) error {
		if entry, err = m.apply(tx, change, Source{}); err != nil {
			return err
		}
		return tx.Record(Access{Time: m.now(), Task: change.Task, Op: Op(change.Action), Entries: refsTo(entry)})
	})
	return entry, err
}

// Forget deletes every version of a key, and the proposals for it. The log keeps the key.
func (m *Memory) Forget(ctx context.Context, place Place, key string) (err error) {
	if place, err = place.narrowed(); err != nil {
		return err
	}
	return m.store.Update(ctx, place.Tenant, func(tx Tx) error {
		current, err := tx.Current(place, key)
		if err != nil {
			return err
		}
		if current.Version == 0 {
			return noEntry(place, key)
		}
		if err := tx.Forget(place, key); err != nil {
			return err
		}
		return tx.Record(Access{Time: m.now(), Task: place.Task, Op: OpForget, Entries: refsTo(current)})
	})
}

// Decide accepts or rejects a pending proposal. If the entry has changed since
// it was made, accepting is [abi.Conflict], and it stays pending.
func (m *Memory) Decide(ctx context.Context, tenant, id string, verdict Verdict) (p Proposal, err error) {
	if verdict != Accepted && verdict != Rejected {
		return p, abi.Errorf(abi.BadRequest, "the verdict %.40q is not accepted or rejected", verdict)
	}
	err = m.store.Update(ctx, tenant, func(tx Tx) error {
		switch p, err = tx.Proposal(id); {
		case err != nil:
			return err
		case p.ID == "":
			return abi.Errorf(abi.NotFound, "there is no proposal %.40q", id)
		case p.Verdict != Pending:
			return abi.Errorf(abi.Conflict, "the proposal %s is already %s", id, p.Verdict)
		}
		p, err = m.decide(tx, p, verdict)
		return err
	})
	return p, err
}

func (m *Memory) decide(tx Tx, p Proposal, verdict Verdict) (_ Proposal, err error) {
	op, entry := OpReject, Entry{Place: p.Place, Key: p.Key, Version: p.Base, Source: p.Source}
	if verdict == Accepted {
		if entry, err = m.apply(tx, p.Change, p.Source); err != nil {
			return p, err
		}
		op, p.Version = OpAccept, entry.Version
	}
	p.Verdict = verdict
	// Without its text, a rejected proposal gives its room back.
	decided := p
	decided.Content = Content{}
	if err := tx.PutProposal(decided); err != nil {
		return p, err
	}
	return p, tx.Record(Access{Time: m.now(), Task: p.FromTask, Run: p.Source.Run, Op: op, Proposal: p.ID, Entries: refsTo(entry)})
}

// base returns the entry that a change applies to, if it does.
func (m *Memory) base(tx Tx, c Change) (Entry, error) {
	current, err := tx.Current(c.Place, c.Key)
	switch current = m.dated(current); {
	case err != nil:
		return current, err
	case current.Version == 0 && (c.Base > 0 || c.Action != Write):
		return current, noEntry(c.Place, c.Key)
	case current.Version != c.Base:
		return current, abi.Errorf(abi.Conflict, "%q in %s memory is at version %d, not %d: read it, and give that version", c.Key, c.kind(), current.Version, c.Base)
	case !c.Expires.IsZero() && !c.Expires.After(m.now()):
		return current, abi.Errorf(abi.BadRequest, "the change to %q has passed its expiry", c.Key)
	case c.Action == Confirm && !current.holds():
		return current, abi.Errorf(abi.BadRequest, "%q is deprecated or has expired, so it can only be written anew", c.Key)
	case c.Action == Deprecate && current.Status == Deprecated:
		return current, abi.Errorf(abi.BadRequest, "%q is already deprecated", c.Key)
	}
	return current, nil
}

func noEntry(place Place, key string) error {
	return abi.Errorf(abi.NotFound, "%s memory has no entry %.128q", place.kind(), key)
}

func (m *Memory) apply(tx Tx, c Change, by Source) (Entry, error) {
	entry, err := m.base(tx, c)
	if err != nil {
		return entry, err
	}
	now := m.now()
	switch c.Action {
	case Write:
		entry = Entry{Place: c.Place, Key: c.Key, Version: c.Base + 1, Status: Valid, Content: c.Content, Source: by, Time: now}
	case Deprecate:
		entry = Entry{Place: c.Place, Key: c.Key, Version: c.Base + 1, Status: Deprecated, Source: by, Time: now}
	}
	entry.Confirmed, entry.Archived, entry.Stale = now, false, false
	entry.ID, err = tx.Put(entry, indexTerms(entry), now)
	return entry, err
}

// submit makes or proposes an agent's change, once however often the call is
// made. It returns what the log has of the call, and the entry if it is new.
func (m *Memory) submit(ctx context.Context, call host.Call, c Change) (done Access, made Entry, err error) {
	var conflict error
	err = m.withinQuota(ctx, call, func(tx Tx) error {
		conflict, made = nil, Entry{}
		if call.Key != "" {
			if done, err = tx.Recorded(call.Run, call.Key); err != nil || done.Op != "" {
				return err
			}
		}
		done = m.access(call, Op(c.Action))
		current, err := m.base(tx, c)
		switch {
		case errors.Is(err, abi.Conflict):
			conflict, done.Op, done.Entries = err, OpConflict, refsTo(current)
			return tx.Record(done)
		case err != nil:
			return err
		case c.Layer == Long:
			done.Op, done.Proposal = OpPropose, strings.ToLower(rand.Text()[:12])
			done.Entries = refsTo(Entry{Place: c.Place, Key: c.Key, Version: c.Base, Source: done.By})
			err = tx.PutProposal(Proposal{ID: done.Proposal, Change: c, Source: done.By, FromTask: call.Task, Time: done.Time, Verdict: Pending})
		default:
			made, err = m.apply(tx, c, done.By)
			done.Entries = refsTo(made)
		}
		if err != nil {
			return err
		}
		done.Call = call.Key
		return tx.Record(done)
	})
	if err == nil {
		err = conflict
	}
	return done, made, err
}

// review asks the callback outside any transaction, since it may take its time.
// A proposal that cannot be applied stays pending, for the operator.
func (m *Memory) review(ctx context.Context, call host.Call, id string) (p Proposal, err error) {
	err = m.store.Update(ctx, call.Tenant, func(tx Tx) error { p, err = tx.Proposal(id); return err })
	if err != nil || p.Verdict != Pending || m.options.Review == nil {
		return p, err
	}
	verdict := m.options.Review(ctx, p)
	if verdict != Accepted && verdict != Rejected {
		return p, nil
	}
	err = m.withinQuota(ctx, call, func(tx Tx) error {
		if p, err = tx.Proposal(id); err == nil && p.Verdict == Pending {
			p, err = m.decide(tx, p, verdict)
		}
		return err
	})
	return p, err
}
