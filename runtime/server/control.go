package server

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/store"
)

type answers struct {
	QuestionID string   `json:"question_id"`
	Answers    []string `json:"answers"`
}

type decision struct {
	Approve *bool `json:"approve"`
}

type cancellation struct{}

type resumption struct {
	Limits abi.Limits `json:"limits,omitzero"`
}

// change applies a request to a run, one at a time. It tries again for a while if
// apply reports [store.ErrStale]. A client that leaves does not stop it halfway.
func (s *Server) change(c *call, apply func(context.Context, *standing) error) (Run, error) {
	release, err := s.turns.take(c, c.run.ref)
	if err != nil {
		return Run{}, err
	}
	defer release()
	ctx := context.WithoutCancel(c)
	for began := time.Now(); time.Since(began) < maxSettle; time.Sleep(50 * time.Millisecond) {
		r, err := s.find(ctx, c.run.ref)
		if err == nil {
			err = apply(ctx, r)
		}
		if err == nil {
			return s.current(c, r.ref)
		} else if !errors.Is(err, store.ErrStale) {
			return Run{}, err
		}
	}
	return Run{}, refuse(unavailable, "the run is passing from one server to another").after(leaseTime)
}

func (s *Server) cancelRun(c *call, _ cancellation) (Run, error) {
	return s.change(c, func(ctx context.Context, r *standing) error {
		if !r.open() && !r.listens() {
			if status := r.summary().Status; status == abi.Done || status == abi.Empty || status == abi.Failed {
				return nil
			}
			return refuse(conflict, "no server holds the run, so none can cancel it")
		}
		verdict := abi.Failf(abi.Cancelled, "the run was cancelled by its owner")
		if err := s.update(ctx, r.ref, func(st *state) error { st.Verdict = verdict; return nil }); err != nil {
			return err
		}
		if j := s.jobs.get(r.id); j != nil {
			j.stop(verdict)
			return nil
		}
		// A hold's new version makes its holder look at the state.
		h, version, err := load[hold](ctx, s.store, r.item(holdKind))
		if version > 0 && err == nil {
			defer s.sweepNow.Send()
			_, err = save(ctx, s.store, r.item(holdKind), r.id, version, h)
		}
		return err
	})
}

func (s *Server) answerRun(c *call, given answers) (Run, error) {
	if given.QuestionID == "" {
		return Run{}, refuse(badRequest, "the body must give question_id, as the run has it beside its questions")
	}
	for i, answer := range given.Answers {
		given.Answers[i] = s.secrets.Text(answer)
	}
	return s.deliver(c, func(st *state) error {
		switch {
		case !st.asks() || st.Question.ID != given.QuestionID:
			return refuse(conflict, "the question %.40q is not open: read the run again", given.QuestionID)
		case len(given.Answers) != len(st.Question.Texts):
			return refuse(badRequest, "there are %d questions, and %d answers", len(st.Question.Texts), len(given.Answers))
		}
		st.Question = &question{st.Question.ID, st.Question.Texts, given.Answers}
		return nil
	})
}

func (s *Server) decideApproval(c *call, given decision) (Run, error) {
	if given.Approve == nil {
		return Run{}, refuse(badRequest, `the body must say "approve": true or false`)
	}
	id := c.request.PathValue("approval")
	return s.deliver(c, func(st *state) error {
		i := slices.IndexFunc(st.Approvals, func(a approval) bool { return a.ID == id && a.Approved == nil })
		if i < 0 {
			return refuse(notFound, "the run waits for no approval %.40q", id)
		}
		st.Approvals = slices.Clone(st.Approvals)
		st.Approvals[i].Approved = given.Approve
		return nil
	})
}

// deliver stores a reply, and resumes the run if it has stopped waiting.
func (s *Server) deliver(c *call, reply func(*state) error) (Run, error) {
	errDeaf := refuse(conflict, "the run is waiting for nothing")
	return s.change(c, func(ctx context.Context, r *standing) error {
		if !r.listens() {
			return errDeaf
		}
		apply := func(st *state) error {
			if st.Verdict != nil {
				return errDeaf
			} else if st.Parked == r.open() {
				return store.ErrStale
			}
			st.Replies++
			return reply(st)
		}
		if r.open() {
			return s.update(ctx, r.ref, apply)
		}
		return s.reopen(ctx, r, apply)
	})
}

func (s *Server) resumeRun(c *call, given resumption) (Run, error) {
	return s.change(c, func(ctx context.Context, r *standing) error {
		if r.summary().Status == store.Running {
			return refuse(conflict, "the run is still going")
		} else if !r.begun() {
			return refuse(conflict, "the run ended before it began: start a new one")
		}
		return s.reopen(ctx, r, func(st *state) error {
			// What was pending is asked again, if it still matters.
			if st.asks() {
				st.Question = nil
			}
			st.Verdict, st.Approvals, st.Limits = nil, nil, given.Limits.Or(st.Limits)
			return nil
		})
	})
}

// reopen takes up a run that is not open, with a change to its state.
func (s *Server) reopen(ctx context.Context, r *standing, change func(*state) error) (err error) {
	if err := change(&r.state); err != nil {
		return err
	}
	j, err := s.admit(r.ref, false)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			s.dismiss(j)
		}
	}()
	try, err := s.planAgain(ctx, j, r)
	if err != nil {
		return err
	}
	if err := s.take(ctx, j, hold{Attempts: r.journalled.Attempts}, 0); err != nil {
		return err
	}
	if err := s.update(ctx, r.ref, func(st *state) error {
		defer func() { st.Parked = false }()
		return change(st)
	}); err != nil {
		return errors.Join(err, s.store.Delete(ctx, r.item(holdKind)))
	}
	s.launch(j, try)
	return nil
}
