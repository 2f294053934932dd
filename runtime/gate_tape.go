package runtime

import (
	"errors"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
)

// errLeaveTape says that a recorded reply no longer holds.
var errLeaveTape = errors.New("the recorded reply does not hold")

// answerFromPast gives a request the reply that it had in an earlier attempt, at no cost but its fuel.
func (g *gate) answerFromPast(x *exchange) (answered bool, err error) {
	defer func() {
		if !g.tape.playing() {
			g.family.release()
		}
	}()
	s := g.tape.take(x.Request)
	if s == nil {
		// While the steps last, this is a local request, which does no new work.
		x.outcome.Reused = g.tape.playing()
		return false, nil
	}
	reply := s.outcome.Reply
	x.taped = s
	if s.refusal() == nil {
		if err = g.restore(x, s); err == nil && x.Op == abi.OpBudget {
			reply, err = g.raisedBudget(s)
		}
	}
	x.taped = nil
	// What was allowed then may be refused now.
	if _, refused := errors.AsType[*abi.Error](err); refused || errors.Is(err, errLeaveTape) {
		g.tape.steps = nil
		return refused, err
	}
	if err == nil {
		err = x.burn(s.outcome.Fuel)
	}
	if err == nil {
		x.outcome = s.outcome
		x.outcome.Reply, x.outcome.Charge, x.outcome.Reused = reply, abi.Usage{}, true
	}
	return true, err
}

// restore brings the gate to the state in which a recorded request left it.
func (g *gate) restore(x *exchange, s *step) (err error) {
	switch x.Op {
	case abi.OpBrief:
		g.told = new(replyOf[abi.BriefReply](s).Brief)
	case abi.OpChat:
		reply := replyOf[abi.ChatReply](s)
		g.model, g.tape.peakWindow = reply.Model, max(g.tape.peakWindow, reply.PromptTokens+reply.CompletionTokens)
		return g.remember(x, reply.Message, s.outcome.Echo)
	case abi.OpTool:
		g.hasChangedThings = g.hasChangedThings || g.runtime.tools.changesThings(x.Request)
		return g.shelve(replyOf[abi.ToolReply](s).Text, s.outcome.Sources)
	case abi.OpAsk:
		g.asked++
	case abi.OpDelegate:
		if x.started, err = g.startChildren(x); err == nil {
			err = g.restoreResults(replyOf[[]abi.Result](s)...)
		}
	case abi.OpWait:
		return g.restoreResults(replyOf[abi.WaitReply](s).Result)
	case abi.OpSpawn, abi.OpAnswer, abi.OpCancel, abi.OpLog, abi.OpSave, abi.OpCheckpoint:
		_, err = g.dispatch(x)
	default:
	}
	return err
}

// restoreResults settles children as their parent saw them. They are held back, so none has started.
func (g *gate) restoreResults(results ...abi.Result) error {
	children := make([]*child, len(results))
	for i, result := range results {
		var err error
		if children[i], err = g.child(result.Handle); err != nil {
			return errors.New("the journal is damaged: it has the result of a child that was never started")
		}
		if !g.holds(children[i], result) {
			return errLeaveTape
		}
	}
	for i, c := range children {
		if err := g.restoreResult(c, results[i]); err != nil {
			return err
		}
	}
	return nil
}

// holds reports whether a result that the parent saw is still the one to give it.
func (g *gate) holds(c *child, result abi.Result) bool {
	earlier := g.past.of(c.spec)
	switch cancelledByParent := c.ended; {
	case result.Status == abi.NeedsInput || cancelledByParent || g.tape.attempt == g.spec.Attempt:
		return true
	case earlier == nil:
		return result.Failure != nil && result.Failure.Reason != abi.Cancelled
	}
	return earlier.last().Start.Attempt <= g.tape.attempt && earlier.stands(c.spec, true)
}

func (g *gate) restoreResult(c *child, result abi.Result) (err error) {
	f := &g.family
	var ending *journal.Ending
	if earlier := g.past.of(c.spec); earlier != nil {
		ending = earlier.last().Ending
	}
	report := Report{Result: result, Asks: c.question.number + 1}
	if result.Status == abi.NeedsInput {
		if ending != nil {
			report.Result.Artifacts, report.Log = ending.Result.Artifacts, ending.Log
		}
		question := g.receive(c.handle, report)
		if ending == nil && !question.lost() {
			g.unhold(question.papers.held)
			question.papers = &papers{missing: "the run was resumed, and they come with its next result"}
		}
		f.mu.Lock()
		f.announce(c, question)
		f.mu.Unlock()
	} else {
		if ending != nil {
			if report, err = g.past.reuse(g.books, c.spec); err != nil {
				return err
			}
		}
		f.end(c, report)
	}
	_, err = g.collect(f.take(c))
	return err
}

// raisedBudget adds to a recorded budget what its limits have gained, so that a
// guest that held back for them now goes on.
func (g *gate) raisedBudget(s *step) ([]byte, error) {
	if g.tape.attempt >= g.spec.Redo {
		return s.outcome.Reply, nil
	}
	now, err := g.budget()
	if err != nil {
		return nil, err
	}
	left, was, is := replyOf[abi.Limits](s), g.tape.limits, g.limits
	now.Tokens = raised(left.Tokens, now.Tokens, was.Tokens, is.Tokens)
	now.Cost = raised(left.Cost, now.Cost, was.Cost, is.Cost)
	now.Fuel = raised(left.Fuel, now.Fuel, was.Fuel, is.Fuel)
	now.ModelCalls = raised(left.ModelCalls, now.ModelCalls, was.ModelCalls, is.ModelCalls)
	now.ToolCalls = raised(left.ToolCalls, now.ToolCalls, was.ToolCalls, is.ToolCalls)
	now.Children = raised(left.Children, now.Children, was.Children, is.Children)
	now.Timeout = raised(left.Timeout, now.Timeout, was.Timeout, is.Timeout)
	return abi.Encode(abi.Reply[abi.Limits]{OK: &now})
}

// raised is never less than what is left now, since the limit that rose may be an ancestor's.
func raised[T ~int64 | ~float64](leftThen, leftNow, limitThen, limitNow T) T {
	if leftNow == 0 {
		return 0
	}
	left := max(leftThen, 0) + max(max(limitNow, 0)-max(limitThen, 0), 0)
	if left = max(left, leftNow); left <= 0 {
		return abi.None
	}
	return left
}
