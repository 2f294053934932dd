package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/tenant"
)

// The causes for which a job is stopped, beside [runtime.ErrClosed].
var (
	errParked = errors.New("nobody replied in time")
	// errLost is a kind of ErrClosed, so that a cluster's run goes on for its new holder.
	errLost = fmt.Errorf("another server has taken the run over: %w", runtime.ErrClosed)
)

// A job is this server's go at an open run.
type job struct {
	ref
	ctx  context.Context
	stop context.CancelCauseFunc
	done chan struct{}

	// holdVersion is 0 until the store has the job's hold.
	holdVersion atomic.Int64
	// begun says that the journal has the run, and stirred that it has had an event lately.
	begun, stirred atomic.Bool
	// waits counts the questions and approvals that it waits for now.
	waits atomic.Int32
	// askers has a place for each approval that is listed, and polling lets one at a time read the state.
	askers  chan struct{}
	polling sync.Mutex
	// gaveUpAt is nil until it stops waiting, and then the replies that it had seen.
	gaveUpAt atomic.Pointer[int]

	// admitted is nil for a job that has nothing to run.
	admitted *tenant.Admission

	// These two are admission's.
	promised int64
	hasRoom  bool
}

// An attempt runs or resumes a run.
type attempt func(context.Context) (abi.Result, error)

// admit returns a job, which the caller must launch or dismiss.
func (s *Server) admit(run ref, exempt bool) (*job, error) {
	j := &job{ref: run, done: make(chan struct{}), askers: make(chan struct{}, maxListed)}
	j.ctx, j.stop = context.WithCancelCause(context.Background())
	return j, s.jobs.admit(j, exempt)
}

func (s *Server) dismiss(j *job) {
	if j.stop(nil); j.admitted != nil {
		j.admitted.Release()
	}
	s.jobs.remove(j)
	close(j.done)
	s.changes.Wake(j.id)
}

// take makes this server a run's holder, unless the hold is no longer of that version.
func (s *Server) take(ctx context.Context, j *job, h hold, version int64) error {
	h.Server = s.id
	version, err := save(ctx, s.store, j.item(holdKind), j.id, version, h)
	if err == nil {
		j.holdVersion.Store(version)
	}
	return err
}

func (s *Server) launch(j *job, try attempt) {
	go func() {
		result, err := try(j.ctx)
		ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
		defer cancel()
		// If the hold stays, a later sweep takes the run up again.
		if err := s.conclude(ctx, j, result, err); err != nil {
			s.logger.Error("the end of a run could not be stored", "run", j.id, "error", err)
		}
		if s.dismiss(j); s.backlog.Load() {
			s.sweepNow.Send()
		}
	}()
}

// conclude decides what the end of an attempt means for its run.
func (s *Server) conclude(ctx context.Context, j *job, result abi.Result, fault error) error {
	if fault == nil && result.OK {
		return s.release(ctx, j)
	}
	r, err := s.read(ctx, j.ref)
	if err != nil || r.hold.Server != s.id {
		return err
	}
	closing, going := errors.Is(context.Cause(j.ctx), runtime.ErrClosed), r.journalled.Status == store.Running
	ownFailure := fault == nil && result.Failure != nil && result.Failure.Reason != abi.Cancelled
	verdict, final := errors.AsType[finalError](fault)
	switch {
	case r.concluded() && (r.journalled.Attempts > r.hold.Attempts || ownFailure):
		return s.release(ctx, j)
	case r.state.Verdict != nil && (!closing || !going):
		return s.end(ctx, j, r, nil)
	case closing:
		return nil
	case final:
		return s.end(ctx, j, r, verdict.Failure)
	case j.gaveUpAt.Load() != nil || result.Status == abi.NeedsInput:
		return s.park(ctx, j, r)
	case fault != nil || going:
		s.logger.Error("a run was interrupted, and will be tried again", "run", j.id, "error", fault, "failure", result.Failure)
		return nil
	}
	return s.end(ctx, j, r, result.Failure)
}

// A finalError is why a run cannot be attempted, where another try would not help.
type finalError struct{ *abi.Failure }

// release closes a run, once its readers can have its last event.
func (s *Server) release(ctx context.Context, j *job) error {
	_ = s.feed.Flush(ctx) // the feed logs what it loses
	return s.store.Delete(ctx, j.item(holdKind), j.item(orderKind))
}

// end closes a run with a verdict, unless it has one.
func (s *Server) end(ctx context.Context, j *job, r *standing, verdict *abi.Failure) error {
	err := s.update(ctx, j.ref, func(st *state) error {
		verdict = cmp.Or(st.Verdict, verdict)
		st.Verdict, st.Approvals = verdict, nil
		return nil
	})
	if err == nil && !r.begun() {
		err = s.keepStub(ctx, r, verdict)
	}
	if err == nil {
		err = s.closeAccount(ctx, j.id)
	}
	if err != nil {
		return err
	}
	return s.release(ctx, j)
}

// closeAccount settles what a dead server left open in a ledger that outlasts it. Its
// reservations would otherwise keep the tenant's other calls waiting. Workers close their own.
func (s *Server) closeAccount(ctx context.Context, run string) error {
	books, id := s.options.Runtime.Ledger, run+"/"+lineage.Root
	if books == nil || s.options.Clustered {
		return nil
	}
	// A last attempt closes what the others left.
	err := books.Open(ctx, ledger.Account{ID: id, Attempt: math.MaxInt32})
	if err == nil {
		_, err = books.Close(ctx, id)
	}
	return err
}

// park closes a run until its owner replies. If a reply came while it was stopping, it stays open.
func (s *Server) park(ctx context.Context, j *job, r *standing) error {
	var parked bool
	if err := s.update(ctx, j.ref, func(st *state) error {
		seen := j.gaveUpAt.Load()
		parked = seen == nil || *seen == st.Replies
		st.Parked = parked
		return nil
	}); err != nil {
		return err
	}
	if parked {
		return s.release(ctx, j)
	}
	r.hold.Server = ""
	s.backlog.Store(true)
	_, err := save(ctx, s.store, j.item(holdKind), j.id, r.holdVersion, r.hold)
	return err
}

// event keeps a stop of the server's own making from looking like a cancel.
func (s *Server) event(event runtime.Event) {
	if j := s.jobs.get(event.Run); j != nil {
		j.stirred.Store(true)
		cancelled := event.Kind == runtime.Finished && event.Result.Failure != nil && event.Result.Failure.Reason == abi.Cancelled
		if cause := context.Cause(j.ctx); cancelled && (errors.Is(cause, runtime.ErrClosed) || errors.Is(cause, errParked)) {
			event.Kind, event.Text, event.Result = Suspended, cause.Error(), nil
		}
	}
	s.feed.Publish(event)
}
