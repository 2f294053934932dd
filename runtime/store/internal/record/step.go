package record

import (
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store/internal/pack"
)

// A Step is one write to a record.
type Step struct {
	slot, seq int
	// value is nil for a stake, which has no entry.
	value any
	exact [][]byte
	// artifacts is what the step keeps, and saves what it asks to.
	artifacts, saves abi.Size
	// advance moves the record on, and reports whether the step is the next.
	advance func(*Progress) bool
}

// Start is the step of [journal.Journal.Begin].
func Start(start journal.Start) Step {
	spec := start.Spec
	start.Spec = nil
	return Step{slot: startSlot, value: start, exact: [][]byte{spec}, advance: func(*Progress) bool { return true }}
}

// Intent is the step of [journal.Journal.Intend].
func Intent(seq int, intent journal.Intent) Step {
	request := intent.Request
	intent.Request = nil
	return Step{slot: intentSlot, seq: seq, value: intent, exact: [][]byte{request}, saves: savedBy(request), advance: func(p *Progress) bool {
		next := seq == p.Frames && !p.Open && int64(seq) < maxFrames
		p.Frames, p.Open = seq+1, true
		return next
	}}
}

// Stake is the step of [journal.Journal.Stake]. A stake stays with the record's
// progress until the outcome's entry takes it over.
func Stake(seq int, most abi.Usage) Step {
	return Step{slot: outcomeSlot, advance: func(p *Progress) bool {
		p.Stake = &most
		return p.isOpen(seq)
	}}
}

// Outcome is the step of [journal.Journal.Conclude].
func Outcome(seq int, outcome journal.Outcome) Step {
	return Step{slot: outcomeSlot, seq: seq, value: storeOutcome(outcome), exact: [][]byte{outcome.Reply, outcome.Echo}, advance: func(p *Progress) bool {
		next := p.isOpen(seq)
		p.Open, p.Stake, p.Settled = false, nil, p.Settled.Plus(outcome.Charge)
		return next
	}}
}

// Ending is the step of [journal.Journal.End].
func Ending(ending journal.Ending) Step {
	step := Step{slot: endingSlot, value: ending, advance: func(p *Progress) bool {
		p.Ended = true
		return true
	}}
	for _, artifact := range ending.Result.Artifacts {
		step.artifacts += abi.Size(len(artifact.Content))
	}
	return step
}

// Pack makes the step's entry for the record of that number, or nil for a stake.
// It is most of the work, so it is best done before others have to wait.
func (s Step) Pack(index *pack.Index, record int64) (*pack.Pack, error) {
	if s.value == nil {
		return nil, nil
	}
	encoded, err := abi.Encode(s.value)
	if err != nil {
		return nil, err
	}
	return index.Pack(entryID(record, s.slot, s.seq), append([][]byte{encoded}, s.exact...)...), nil
}

// A Change is what a store writes for a step, beside its entry.
type Change struct {
	// Progress is for the record, and Stake for the entry.
	Progress, Stake []byte
	Added           Held
	// Tokens adds to what the tenant spent in Hour. A frame counts in the hour of
	// its first stake, so that no hour gets another's refund.
	Hour, Tokens int64
}

// After returns the change that the step makes to a record that has come as far as before.
func (s Step) After(before Progress, entry *pack.Pack) (c Change, err error) {
	after := before
	if before.Ended || !s.advance(&after) {
		return c, journal.ErrOutOfOrder
	}
	if c.Hour = before.Hour; before.Stake == nil {
		c.Hour = HourOf(time.Now())
	}
	if after.Hour = 0; after.Stake != nil {
		after.Hour = c.Hour
	}
	c.Tokens = after.Spent().TotalTokens - before.Spent().TotalTokens
	if c.Progress, err = pack.SealJSON(after); err != nil || entry == nil {
		return c, err
	}
	c.Stake, err = pack.SealJSON(before.Stake)
	c.Added = Held{abi.Size(len(entry.Data) + len(c.Stake) + EntryOverhead), s.artifacts}
	return c, err
}
