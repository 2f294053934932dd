package server

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal/view"
)

// These bound a run's pending approvals, and their arguments. Further ones wait their turn.
const (
	maxListed     = 32
	maxListedArgs = 4 << 20
)

// await applies step to a run's state at each change, until it reports a reply. It gives
// up when ctx ends, or once the run has done nothing else for [Options.Patience].
func (s *Server) await(ctx context.Context, j *job, asker runtime.Event, step func(*state) (posted, replied bool)) bool {
	changed, leave := s.changes.Watch(j.id)
	defer leave()
	j.waits.Add(1)
	defer j.waits.Add(-1)
	for idleSince := time.Now(); ctx.Err() == nil; {
		var posted, replied bool
		var replies int
		j.polling.Lock()
		err := s.update(context.WithoutCancel(ctx), j.ref, func(st *state) error {
			posted, replied = step(st)
			replies = st.Replies
			return nil
		})
		if j.polling.Unlock(); j.stirred.Swap(false) {
			idleSince = time.Now()
		}
		switch {
		case err != nil:
			s.logger.Error("what a run waits for could not be stored or read", "run", j.id, "error", err)
		case replied:
			return true
		case posted:
			asker.Kind, asker.Time, asker.Run, asker.Tenant = Waiting, time.Now(), j.id, j.tenant
			s.feed.Publish(asker)
		case time.Since(idleSince) >= s.options.Patience:
			j.gaveUpAt.CompareAndSwap(nil, &replies)
			return false
		}
		select {
		case <-changed:
		case <-time.After(min(pollEvery, s.options.Patience)):
		case <-ctx.Done():
		}
	}
	return false
}

// answer is a job's [runtime.RunOptions.Answer].
func (s *Server) answer(ctx context.Context, j *job, asking abi.Result) (answers []string, _ error) {
	id, err := s.questionID(ctx, j.id, asking.Questions)
	if err != nil {
		return nil, err
	}
	// The answers stay on the shelf, since a crash could yet keep them from the journal.
	s.await(ctx, j, runtime.Event{Path: lineage.Root, Agent: asking.Agent}, func(st *state) (posted, replied bool) {
		if posted = st.Question == nil || st.Question.ID != id; posted {
			st.Question = &question{ID: id, Texts: asking.Questions}
		}
		answers = st.Question.Answers
		return posted, answers != nil
	})
	return answers, nil
}

// questionID is the same in each attempt, and differs when an agent asks the same again.
func (s *Server) questionID(ctx context.Context, run string, questions []string) (string, error) {
	tree, err := view.Open(ctx, s.store, run)
	if err != nil {
		return "", err
	}
	frames, err := tree.Agents[0].Last().Frames(ctx)
	if err != nil {
		return "", err
	}
	earlier := slices.DeleteFunc(frames, func(frame *view.Frame) bool { return frame.Op != abi.OpAsk || frame.State != view.Answered })
	digest := sha256.Sum256(fmt.Appendf(nil, "%s %q", run, questions))
	return fmt.Sprintf("%d-%x", len(earlier)+1, digest[:8]), nil
}

// approve is the runtime's [runtime.Options.Approve]. A decision is taken off the shelf
// before it is acted on, so that it can never serve two calls.
func (s *Server) approve(ctx context.Context, call runtime.Approval) (approved bool) {
	j := s.jobs.get(call.Run)
	if j == nil {
		return false
	}
	select {
	case j.askers <- struct{}{}:
		defer func() { <-j.askers }()
	case <-ctx.Done():
		return false
	}
	// The shelf spells the arguments in this way too.
	args, err := abi.Encode(call.Args)
	if err != nil {
		return false
	}
	wanted := Approval{ID: strings.ToLower(rand.Text()), Path: call.Path, Agent: call.Agent, Tool: call.Tool, Args: bytes.ToValidUTF8(args, []byte("\uFFFD"))}
	replied := s.await(ctx, j, runtime.Event{Path: call.Path, Agent: call.Agent, Text: call.Tool}, func(st *state) (posted, replied bool) {
		var decision *bool
		posted, decision = st.seek(wanted)
		approved = decision != nil && *decision
		return posted, decision != nil
	})
	switch {
	case replied:
		return approved
	case ctx.Err() == nil:
		// A refusal would be journalled as the owner's, so the call is stopped instead.
		j.stop(errParked)
		<-ctx.Done()
	case j.ctx.Err() == nil && j.gaveUpAt.Load() == nil:
		if err := s.update(j.ctx, j.ref, func(st *state) error { st.withdraw(call.Path); return nil }); err != nil && j.ctx.Err() == nil {
			s.logger.Error("an approval could not be withdrawn", "run", j.id, "error", err)
		}
	}
	return false
}

// seek takes the decision on a call, or else lists the call. One that an earlier attempt listed keeps its id.
func (s *state) seek(wanted Approval) (posted bool, decision *bool) {
	size := 0
	for _, a := range s.Approvals {
		if a.Path == wanted.Path && a.Agent == wanted.Agent && a.Tool == wanted.Tool && bytes.Equal(a.Args, wanted.Args) {
			if a.Approved != nil {
				s.withdraw(a.Path)
			}
			return false, a.Approved
		} else if a.Path != wanted.Path && a.Approved == nil {
			size += len(a.Args)
		}
	}
	if s.withdraw(wanted.Path); size > 0 && size+len(wanted.Args) > maxListedArgs {
		return false, nil
	}
	s.Approvals = append(s.Approvals, approval{Approval: wanted})
	return true, nil
}

// withdraw goes by path, since an agent makes one call at a time.
func (s *state) withdraw(path string) {
	s.Approvals = slices.DeleteFunc(s.Approvals, func(a approval) bool { return a.Path == path })
}
