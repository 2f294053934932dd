package runtime

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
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
	active  time.Duration
	limits  abi.Limits

	peakWindow int64
}

type requestKey [sha256.Size]byte

// A step is a recorded request.
type step struct {
	op      abi.Op
	key     requestKey
	outcome journal.Outcome
	// changes says that it called a tool with side effects.
	changes bool
}

// keyOf ignores a completion's cap, which follows the window.
func keyOf(request abi.Request) (key requestKey) {
	if request.MaxTokens = 0; request.Op == abi.OpDelegate || request.Op == abi.OpSpawn {
		request.Tasks = slices.Clone(request.Tasks)
		for i := range request.Tasks {
			request.Tasks[i].Limits = abi.Limits{}
		}
	}
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(request)
	return requestKey(hash.Sum(nil))
}

// tapeOf follows the last record that got further than the one before it.
func (p *past) tapeOf(ctx context.Context, spec Spec) (t tape, _ error) {
	for i, kept := range p.recordsFor(spec) {
		steps, isNew, err := p.readSteps(ctx, kept, spec.Redo, &t)
		if err != nil {
			return t, err
		}
		if isNew || i == 0 {
			t.steps, t.attempt, t.clock, t.limits = steps, kept.Start.Attempt, kept.Start.Clock, kept.spec.effectiveLimits()
		}
		if kept.Ending != nil {
			t.active = max(t.active, kept.Ending.Active)
		}
	}
	return t, nil
}

// readSteps also adds to t what the record paid for.
func (p *past) readSteps(ctx context.Context, kept record, redo int, t *tape) (steps []*step, isNew bool, _ error) {
	whole := true
	for frame, err := range p.runtime.options.Journal.Frames(ctx, kept.Writer) {
		if err != nil {
			return nil, false, notRead(err)
		}
		t.active = max(t.active, frame.Intent.Active)
		request, err := abi.ParseRequest(frame.Intent.Request)
		if err != nil {
			continue
		}
		s := &step{op: request.Op, key: keyOf(*request), changes: frame.Stake != nil && p.runtime.tools.changesThings(request)}
		if hasReply(frame) {
			s.outcome = *frame.Outcome
		} else if s.changes {
			s.outcome.Reply, _ = abi.Encode(abi.Reply[any]{Error: abi.Errorf(abi.OutcomeUnknown,
				"the run stopped during this call of %s, which may or may not have taken effect. It was not made again: check before you repeat it", request.Name)})
		}
		usable := s.outcome.Reply != nil && (kept.Start.Attempt >= redo || !wasCut(request, s))
		if whole = whole && usable; whole {
			steps = append(steps, s)
		}
		if s.outcome.Reply == nil || s.outcome.Reused {
			continue
		}
		if isNew = true; usable && (s.changes || s.op == abi.OpChat || s.op == abi.OpAsk) {
			if t.paid == nil {
				t.paid = map[requestKey][]*step{}
			}
			t.paid[s.key] = append(t.paid[s.key], s)
		}
	}
	return steps, isNew, nil
}

// wasCut reports whether a completion ended at a cap that the host had lowered.
func wasCut(request *abi.Request, s *step) bool {
	if s.op != abi.OpChat {
		return false
	}
	reply := replyOf[abi.ChatReply](s)
	return reply.FinishReason == abi.FinishLength && reply.CompletionTokens < cmp.Or(request.MaxTokens, defaultMaxTokens)
}

// replyOf returns the zero value for a refusal.
func replyOf[T any](s *step) (value T) {
	reply := abi.Reply[T]{OK: &value}
	_ = json.Unmarshal(s.outcome.Reply, &reply)
	return value
}

// refusal is nil if the request succeeded.
func (s *step) refusal() *abi.Error {
	var reply struct{ Error *abi.Error }
	_ = json.Unmarshal(s.outcome.Reply, &reply)
	return reply.Error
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
func (t *tape) take(request *abi.Request) (found *step) {
	const localLookahead = 16
	key, local := keyOf(*request), isLocal(request.Op)
	for i, s := range t.steps {
		if s.key == key {
			found, t.steps = s, t.steps[i+1:]
		}
		if found != nil || !isLocal(s.op) || local && i == localLookahead {
			break
		}
	}
	if found == nil && !local {
		t.steps = nil
	}
	if paid := t.paid[key]; len(paid) > 0 && (found == nil || !found.wasFree()) {
		if t.paid[key] = paid[1:]; found == nil {
			found = paid[0].outOfTurn()
		}
	}
	return found
}

// wasFree is true of a tool's call that the gate itself refused.
func (s *step) wasFree() bool {
	if s.op != abi.OpTool || s.changes {
		return false
	}
	refusal := s.refusal()
	return refusal != nil && refusal.Code == abi.Denied
}

// outOfTurn tells a guest that a tool's output is old, as the world may have moved on.
func (s *step) outOfTurn() *step {
	if !s.changes || s.refusal() != nil {
		return s
	}
	noted, reply := *s, replyOf[abi.ToolReply](s)
	reply.Text += "\n[This same call was made before the run was resumed, and that was its output. It was not made again.]"
	noted.outcome.Reply, _ = abi.Encode(abi.Reply[abi.ToolReply]{OK: &reply})
	return &noted
}
