package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal/view"
	"github.com/airlock/airlock/runtime/store"
)

const maxWait = 5 * time.Minute

// A ListedRun is an item of the reply to GET /v1/runs. Its status is "running" from
// when it is accepted until it ends, across restarts.
type ListedRun struct {
	store.Summary
	// Waiting says that a question or an approval is pending.
	Waiting bool `json:"waiting"`
}

// A Run is the reply of the routes that start, read or change one.
type Run struct {
	ListedRun
	// Result is set once it has ended. It lists its artifacts without their content.
	Result *abi.Result `json:"result,omitempty"`
	// Questions are pending. Their answers must name QuestionID.
	Questions  []string   `json:"questions,omitempty"`
	QuestionID string     `json:"question_id,omitempty"`
	Approvals  []Approval `json:"approvals,omitempty"`
}

// An Approval is a call that waits for its owner's consent.
type Approval struct {
	ID    string          `json:"id"`
	Path  string          `json:"path"`
	Agent string          `json:"agent"`
	Tool  string          `json:"tool"`
	Args  json.RawMessage `json:"args"`
}

func (s *Server) listed(r *standing) ListedRun {
	summary := r.summary()
	// A server that only shows runs is not about to resume one.
	if s.runtime == nil && r.open() && r.begun() && r.journalled.Status != store.Running && !r.concluded() {
		summary.Status = store.Interrupted
	}
	return ListedRun{summary, r.waiting()}
}

func (s *Server) describe(c *call, r *standing) (Run, error) {
	run := Run{ListedRun: s.listed(r)}
	if r.listens() {
		if run.Approvals = r.state.undecided(); r.state.asks() {
			run.Questions, run.QuestionID = r.state.Question.Texts, r.state.Question.ID
		}
	}
	if run.Status == store.Running || run.Status == store.Interrupted {
		return run, nil
	}
	run.Result = &abi.Result{RunID: r.id, Agent: run.Agent}
	if r.begun() {
		if err := s.enter(c, largeReads); err != nil {
			return run, err
		}
		tree, err := view.Open(c, s.store, r.id)
		if err != nil {
			return run, err
		}
		if *run.Result, err = tree.Agents[0].Last().Result(c); err != nil {
			return run, err
		}
	}
	if !r.concluded() && (r.state.Verdict != nil || r.state.Parked) {
		run.Result.Status, run.Result.Failure = run.Status, r.state.Verdict
	}
	return run, nil
}

// current describes a run after a change to it.
func (s *Server) current(c *call, run ref) (_ Run, err error) {
	if c.run, err = s.find(c, run); err != nil {
		return Run{}, err
	}
	return s.describe(c, c.run)
}

func (s *Server) getRun(c *call) (Run, error) {
	wait, err := time.ParseDuration(cmp.Or(c.query("wait"), "0s"))
	if err != nil || wait < 0 || wait > maxWait {
		return Run{}, refuse(badRequest, "wait must be a duration such as 30s, and at most 5m")
	}
	rests := func(r *standing) bool { return r.waiting() || s.listed(r).Status != store.Running }
	if wait == 0 || rests(c.run) {
		return s.describe(c, c.run)
	}
	ctx, release, err := s.linger(c)
	if err != nil {
		return Run{}, err
	}
	defer release()
	limited, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	r, err := s.watch(limited, c.run.ref, rests)
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return Run{}, err
	}
	return s.describe(c, r)
}

func isNotFound(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && refused.Code == notFound
}
