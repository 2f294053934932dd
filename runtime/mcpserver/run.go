package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
)

// A run has a goroutine of its own, since it can span several calls.
type run struct {
	*tool
	id       string
	cancel   func()
	progress progress
	// unproven is set while id is only the client's word, and may be that of another's run.
	unproven atomic.Bool

	// prompts is nil if the client cannot put them to its user. turn is held by the one that is open.
	prompts chan *prompt
	turn    chan struct{}
	// unasked counts the calls that were refused because nobody could be asked.
	unasked atomic.Int64

	done   chan struct{}
	result abi.Result
}

func (t *tool) start(args arguments, canAsk bool) (*run, error) {
	s := t.server
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing.Err() != nil {
		return nil, abi.Failf(abi.Cancelled, "the server is shutting down")
	}
	if most := int64(s.options.MaxCalls); int64(s.going) == most {
		return nil, abi.Failf(abi.CallsExceeded, "the server is running as many agents as it may, so call again when one has ended").Over("max-calls", most, most, 1)
	}
	r := &run{tool: t, id: cmp.Or(args.RunID, runtime.NewRunID()), turn: make(chan struct{}, 1), done: make(chan struct{})}
	r.unproven.Store(args.RunID != "")
	if canAsk {
		r.prompts = make(chan *prompt)
	}
	if _, going := s.options.Relay.runs.LoadOrStore(r.id, r); going {
		return nil, abi.Failf(abi.InvalidBrief, "the run %.40q is still going", r.id)
	}
	s.going++
	ctx, cancel := context.WithCancel(s.closing)
	r.cancel = cancel
	s.working.Go(func() {
		defer close(r.done)
		defer cancel()
		var err error
		if r.result, err = r.execute(ctx, args); err != nil {
			r.result = t.failure(cmp.Or(ctx.Err(), err))
		}
		s.options.Logger.Info("a call has ended", "tool", t.name, "run", r.result.RunID, "status", r.result.Status, "tokens", r.result.Usage.TotalTokens)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.going--
		s.options.Relay.runs.Delete(r.id)
	})
	return r, nil
}

func (r *run) execute(ctx context.Context, args arguments) (abi.Result, error) {
	agent, err := r.Load(ctx)
	if err != nil {
		return abi.Result{}, err
	}
	options := r.Run
	options.ID, options.Answer = r.id, r.ask
	if args.RunID != "" {
		return r.goOn(ctx, agent, args.Answers, options)
	}
	return r.server.runtime.Run(ctx, agent, args.brief(), options)
}

// failure keeps from the client any error that was not worded for it, since one can name a host path.
func (t *tool) failure(err error) abi.Result {
	failure, worded := errors.AsType[*abi.Failure](err)
	if errors.Is(err, context.Canceled) {
		failure = abi.Failf(abi.Cancelled, "the run was cancelled")
	} else if !worded {
		t.server.options.Logger.Error("an agent cannot be run", "tool", t.name, "error", err)
		failure = abi.Failf(abi.AgentFailed, "the server cannot run this agent, and its log says why")
	}
	return abi.Result{
		Agent: t.Manifest.Name, Status: abi.Failed, Failure: failure,
		Evidence: []abi.Evidence{}, Assumptions: []string{}, Uncertainties: []string{}, Questions: []string{},
	}
}

func (r *run) notes() []string {
	if count := r.unasked.Load(); count > 0 {
		return []string{fmt.Sprintf("Calls that needed the user's approval were refused, since this client could not be asked: %d.", count)}
	}
	return nil
}
