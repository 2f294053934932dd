package runtime

import (
	"context"
	"slices"
	"time"

	"github.com/airlock/airlock/abi"
)

// A tape is what an instance did in earlier attempts. The zero value holds nothing.
type tape struct {
	// steps are the requests that it is expected to make again, in order.
	steps []*step
	// paid holds each model call, answer and change by its request, for an instance
	// that has left its steps and then comes to the same request by another way.
	paid map[requestKey][]*step

	// These are from the record that the steps follow.
	attempt int
	clock   time.Time
	limits  abi.Limits

	// These are what all the records have used.
	spent      abi.Usage
	active     time.Duration
	peakWindow int64

	// size is what the tape takes on the host's heap.
	size, paidSize int64
}

// tapeOf follows the last record that got further than the one before it.
func (p *past) tapeOf(ctx context.Context, spec Spec) (tape, error) {
	w := p.of(spec)
	if w == nil {
		return tape{}, nil
	}
	t := tape{paid: map[requestKey][]*step{}, spent: w.spent, active: w.active}
	for _, kept := range w.records {
		if err := p.read(ctx, kept, spec, &t); err != nil {
			return t, err
		}
	}
	return t, nil
}

func (p *past) read(ctx context.Context, kept record, spec Spec, t *tape) error {
	var steps []*step
	size, limit := t.paidSize, spec.effectiveLimits().Memory+minHeld
	unbroken, isNew := true, t.clock.IsZero()
	for frame, err := range p.runtime.options.Journal.Frames(ctx, kept.Writer) {
		if err != nil {
			return notRead(err)
		}
		t.active = max(t.active, frame.Intent.Active)
		request, err := abi.ParseRequest(frame.Intent.Request)
		if err != nil {
			continue
		}
		s := newStep(request, frame, p.runtime.tools)
		if size += s.size(); size > limit {
			return abi.Failf(abi.MemoryExceeded, "to resume this agent, the host would hold more of its recorded replies than the limit of %s",
				abi.Size(limit-minHeld)).Over("memory", limit-minHeld, 0, size)
		}
		usable := s.outcome.Reply != nil && (!s.lowered || kept.Start.Attempt >= spec.Redo)
		unbroken = unbroken && usable
		if unbroken {
			steps = append(steps, s)
		}
		didWork := s.outcome.Reply != nil && !s.outcome.Reused
		isNew = isNew || didWork
		if didWork && usable && (s.changes || s.op == abi.OpChat || s.op == abi.OpAsk) {
			t.paid[s.key] = append(t.paid[s.key], s)
			t.paidSize += s.size()
		}
	}
	if isNew {
		t.steps, t.size, t.attempt, t.clock, t.limits = steps, size, kept.Start.Attempt, kept.Start.Clock, kept.spec.effectiveLimits()
	}
	return nil
}

func (t *tape) playing() bool { return len(t.steps) > 0 }

// isLocal reports whether a request concerns nothing but the instance itself. Under a
// raised limit such requests may come and go, while the work stays the same.
func isLocal(op abi.Op) bool {
	switch op {
	case abi.OpChat, abi.OpTool, abi.OpAsk, abi.OpDelegate, abi.OpSpawn, abi.OpWait, abi.OpAnswer, abi.OpCancel:
		return false
	default:
		return true
	}
}

// take returns the step that answers a request, if one does.
func (t *tape) take(request *abi.Request) *step {
	key := keyOf(*request)
	answers := func(s *step) bool { return s.key == key && (s.cutAt == 0 || capOf(request) <= s.cutAt) }
	next := t.advance(answers, isLocal(request.Op))
	if next != nil && next.wasFree() {
		return next
	}
	// What was paid for serves once, in its turn or out of it.
	at := slices.IndexFunc(t.paid[key], answers)
	if at < 0 {
		return next
	}
	paid := t.paid[key][at]
	t.paid[key] = t.paid[key][at+1:]
	if next != nil {
		return next
	}
	return paid.outOfTurn()
}

// advance passes over local steps to find the next one. A request for other work leaves the steps for good.
func (t *tape) advance(answers func(*step) bool, local bool) *step {
	const localLookahead = 16
	for i, s := range t.steps {
		if answers(s) {
			t.steps = t.steps[i+1:]
			return s
		}
		if !isLocal(s.op) || local && i == localLookahead {
			break
		}
	}
	if !local {
		t.steps = nil
	}
	return nil
}
