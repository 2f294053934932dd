package runtime

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/evidence"
	"github.com/airlock/airlock/runtime/journal"
)

// A step is a recorded request. Its outcome has no reply if the request ended the run.
type step struct {
	op      abi.Op
	key     requestKey
	outcome journal.Outcome
	// changes says that it called a tool with side effects.
	changes bool
	// cutAt is the cap that a model call asked for, if its completion was cut.
	// lowered says that it was cut sooner, for want of budget or window.
	cutAt   int64
	lowered bool
}

type requestKey [sha256.Size]byte

// keyOf ignores a completion's cap and a child's limits, which follow the run's own.
func keyOf(request abi.Request) requestKey {
	request.MaxTokens, request.Tasks = 0, slices.Clone(request.Tasks)
	for i := range request.Tasks {
		request.Tasks[i].Limits = abi.Limits{}
	}
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(request)
	return requestKey(hash.Sum(nil))
}

func newStep(request *abi.Request, frame journal.Frame, tools toolbox) *step {
	s := &step{op: request.Op, key: keyOf(*request), changes: frame.ReachedTool() && tools.changesThings(request)}
	if hasReply(frame) {
		s.outcome = *frame.Outcome
	} else if s.changes {
		s.outcome.Reply, _ = abi.Encode(abi.Reply[any]{Error: abi.Errorf(abi.OutcomeUnknown,
			"the run stopped during this call of %s, which may or may not have taken effect. It was not made again: check before you repeat it", request.Name)})
	}
	if s.op == abi.OpChat {
		if reply := replyOf[abi.ChatReply](s); reply.FinishReason == abi.FinishLength {
			s.cutAt = capOf(request)
			s.lowered = reply.CompletionTokens < s.cutAt
		}
	}
	return s
}

func capOf(request *abi.Request) int64 { return cmp.Or(request.MaxTokens, defaultMaxTokens) }

func (s *step) size() int64 {
	const overhead = 512
	return overhead + int64(len(s.outcome.Reply)+len(s.outcome.Echo)) + evidence.Size(s.outcome.Sources...)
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
