package sdk

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/airlock/airlock/abi"
)

// Next starts the steps that are ready and waits for a result, which
// [Plan.Outcome] then returns. Steps that come after that one do not start until
// the next call. It returns false when nothing runs and nothing more can start.
func (p *Plan) Next() bool {
	for len(p.news) == 0 && p.err == nil {
		if p.Start(); len(p.news) > 0 || len(p.running) == 0 {
			break
		}
		var reply abi.WaitReply
		if reply, p.err = p.run.waitFor(func(handle int) bool { return p.running[handle] != nil }); p.err == nil {
			p.receive(p.running[reply.Handle], reply.Result)
		}
	}
	if len(p.news) == 0 {
		return false
	}
	p.current, p.news = p.news[0].Outcome, p.news[1:]
	return true
}

// Outcome returns the step whose result [Plan.Next] last waited for.
func (p *Plan) Outcome() Outcome { return p.current }

// Err returns the refusal, if any, that kept [Plan.Next] from waiting.
func (p *Plan) Err() error { return p.err }

// Finish runs all that can still run, and returns [Plan.Outcomes].
func (p *Plan) Finish() ([]Outcome, error) {
	for p.Next() {
		continue
	}
	return p.Outcomes(), p.err
}

// Start starts the steps that are ready, without waiting for any.
func (p *Plan) Start() {
	for len(p.ready) > 0 && (p.options.Limit <= 0 || len(p.running) < p.options.Limit) {
		s := p.ready[0]
		// A revision may have taken it out, or replaced a step before it.
		if p.ready = p.ready[1:]; !p.waits(s) || s.unmet > 0 {
			continue
		}
		if failure := p.spawn(s); failure != nil {
			p.end(s, s.failed(failure))
		}
	}
}

// spawn starts a step alone, so that one refusal does not hold up the others.
func (p *Plan) spawn(s *step) *abi.Failure {
	// One child too many would end the run, and lose the results of the others.
	switch left, _ := p.run.Budget(); {
	case left.Depth == abi.None:
		return &abi.Failure{Reason: abi.DepthExceeded, Message: "it did not start, because its parent may have no children", Setting: "depth"}
	case left.Children == abi.None:
		return &abi.Failure{Reason: abi.CallsExceeded, Message: "it did not start, because no more children are allowed", Setting: "children"}
	}
	task, err := p.fed(s)
	var handles []int
	if err == nil {
		handles, err = p.run.Spawn(task)
	}
	if err != nil {
		return abi.Failf(abi.InvalidBrief, "it did not start: %v", err)
	}
	s.State, s.handle = Running, handles[0]
	p.running[s.handle], p.run.planned[s.handle] = s, true
	return nil
}

func (p *Plan) receive(s *step, result abi.Result) {
	delete(p.running, s.handle)
	if result.Status != abi.NeedsInput {
		p.end(s, result)
		return
	}
	s.State, s.Result = Asking, result
	var answers []string
	var err error
	if p.options.Answer != nil {
		answers, err = p.options.Answer(s.ID, result)
	} else {
		answers, err = p.run.Ask(result.Questions...)
	}
	switch {
	case err == nil && len(answers) == 0:
		p.news = append(p.news, s)
	case err == nil:
		err = p.Answer(s.ID, answers...)
	}
	if err != nil {
		p.cancel(s, "its question was not answered: "+err.Error())
		p.end(s, s.Result)
	}
}

// Answer lets a step that is [Asking] go on.
func (p *Plan) Answer(id string, answers ...string) error {
	s := p.byID[id]
	if s == nil || s.State != Asking {
		return fmt.Errorf("no step %.80q is waiting for an answer", id)
	}
	if err := p.run.Answer(s.handle, answers...); err != nil {
		return err
	}
	s.State, s.Result, p.running[s.handle] = Running, abi.Result{}, s
	return nil
}

func (p *Plan) end(s *step, result abi.Result) {
	s.State, s.Result = Ended, result
	p.news = append(p.news, s)
	switch {
	case result.OK:
		for _, dependent := range p.waitingFor(s.ID) {
			dependent.unmet--
			p.queueIfReady(dependent)
		}
	case p.options.FailFast:
		p.ready = nil
		for _, other := range p.present() {
			if other.State != Ended {
				p.cancel(other, fmt.Sprintf("the step %.80q failed", s.ID))
				p.news = append(p.news, other)
			}
		}
	}
}

// cancel ends a step. One that had finished by then keeps its result.
func (p *Plan) cancel(s *step, why string) {
	if s.State == Running || s.State == Asking {
		err := p.run.Cancel(s.handle)
		if s.State == Running {
			reply, waitErr := p.run.waitFor(func(handle int) bool { return handle == s.handle })
			s.Result, err = reply.Result, errors.Join(err, waitErr)
			delete(p.running, s.handle)
		}
		p.err = cmp.Or(p.err, err)
	}
	if s.State = Ended; !s.Result.OK && (s.Result.Failure == nil || s.Result.Failure.Reason == abi.Cancelled) {
		s.Result = s.failed(abi.Failf(abi.Cancelled, "%s", why))
	}
}

// failed keeps whatever the step had to show.
func (s *step) failed(failure *abi.Failure) abi.Result {
	result := s.Result
	result.Agent = cmp.Or(result.Agent, s.Task.Agent)
	result.Status, result.Failure = abi.Failed, failure
	return result
}
