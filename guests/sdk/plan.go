package sdk

import (
	"errors"
	"fmt"
	"slices"

	"github.com/airlock/airlock/abi"
)

// A Step is a task in a plan.
type Step struct {
	ID   string
	Task abi.Task
	// After lists the steps that must succeed first. Each one's conclusion, output,
	// assumptions and uncertainties come as JSON in a resource named "result of ID",
	// and its artifacts come by reference.
	After []string
}

// A State says how a step stands.
type State string

// A step is Held while one that it comes after has failed or is held. Replacing
// the one that failed frees it.
const (
	Waiting State = "waiting"
	Held    State = "held"
	Running State = "running"
	Asking  State = "asking"
	Ended   State = "ended"
)

// An Outcome is a step as it stands. A step that is held has a result that says why.
type Outcome struct {
	Step
	State  State
	Result abi.Result
}

// A Plan runs steps in the order of their dependencies, and can be revised
// between results:
//
//	for plan.Next() {
//		if step := plan.Outcome(); !step.Result.OK {
//			err = plan.Replace(anotherWay(step.Step))
//		}
//	}
//	outcomes, err := plan.Finish()
//
// A revision that would leave a cycle or an unknown id is refused whole.
type Plan struct {
	run     *Run
	options Options
	steps   []*step
	byID    map[string]*step
	// running is keyed by handle.
	running map[int]*step
	// ready holds the steps that can start, and news those that Next has yet to give.
	ready, news []*step
	current     Outcome
	err         error
}

type step struct {
	Outcome
	handle     int
	dependents []*step
	// unmet counts the steps before it that have not succeeded.
	unmet int
}

// Plan returns an empty plan.
func (r *Run) Plan(options Options) *Plan {
	if r.planned == nil {
		r.planned = map[int]bool{}
	}
	return &Plan{run: r, options: options, running: map[int]*step{}}
}

// Add adds steps, and pins their resources. They start at the next [Plan.Next].
func (p *Plan) Add(steps ...Step) error {
	added, err := p.prepare(steps)
	if err != nil {
		return err
	}
	return p.revise(slices.Concat(p.steps, added))
}

// Replace puts each step in the place of the one with its id, which is cancelled
// if it runs. That is also how a step is tried again. A step with a new id is added.
// Steps that have already started on the old one's result are left as they are.
func (p *Plan) Replace(steps ...Step) error {
	given, err := p.prepare(steps)
	if err != nil {
		return err
	}
	revised := slices.Clone(p.steps)
	for _, s := range given {
		if at := slices.Index(revised, p.byID[s.ID]); at >= 0 {
			revised[at] = s
		} else {
			revised = append(revised, s)
		}
	}
	return p.revise(revised)
}

// Drop removes steps, and cancels those that run. Any that wait for them must go too.
func (p *Plan) Drop(ids ...string) error {
	dropped := map[*step]bool{}
	for _, id := range ids {
		if p.byID[id] == nil {
			return fmt.Errorf("there is no step %.80q", id)
		}
		dropped[p.byID[id]] = true
	}
	return p.revise(slices.DeleteFunc(slices.Clone(p.steps), func(s *step) bool { return dropped[s] }))
}

func (p *Plan) prepare(steps []Step) ([]*step, error) {
	prepared := make([]*step, len(steps))
	for i, given := range steps {
		if given.ID == "" {
			return nil, errors.New("a step has no id")
		}
		given.After = slices.Compact(slices.Sorted(slices.Values(given.After)))
		given.Task.Brief.Resources = p.run.pinned(given.Task.Brief.Resources)
		prepared[i] = &step{Outcome: Outcome{Step: given, State: Waiting}}
	}
	return prepared, nil
}

// revise makes steps the plan, if they are a sound one.
func (p *Plan) revise(steps []*step) error {
	byID := make(map[string]*step, len(steps))
	for _, s := range steps {
		if byID[s.ID] != nil {
			return fmt.Errorf("two steps have the id %.80q", s.ID)
		}
		byID[s.ID] = s
	}
	if err := checkOrder(steps, byID); err != nil {
		return err
	}
	old := p.steps
	p.steps, p.byID, p.ready = steps, byID, nil
	p.news = slices.DeleteFunc(p.news, func(s *step) bool { return byID[s.ID] != s })
	for _, s := range old {
		if s.dependents = nil; byID[s.ID] != s {
			p.cancel(s, "it was taken out of the plan")
		}
	}
	for _, s := range steps {
		if s.State == Waiting {
			p.link(s)
		}
	}
	return nil
}

func (p *Plan) link(s *step) {
	s.unmet = 0
	for _, id := range s.After {
		if before := p.byID[id]; !before.Result.OK {
			before.dependents = append(before.dependents, s)
			s.unmet++
		}
	}
	if s.unmet == 0 {
		p.ready = append(p.ready, s)
	}
}

// checkOrder looks only at steps that have yet to start: the others wait for nothing.
func checkOrder(steps []*step, byID map[string]*step) error {
	// A step is in finished, as false, while the steps before it are being visited.
	finished := map[*step]bool{}
	var visit func(s *step) error
	visit = func(s *step) error {
		if done, seen := finished[s]; seen && !done {
			return fmt.Errorf("the step %.80q would wait for itself, in a cycle", s.ID)
		} else if seen || s.State != Waiting {
			return nil
		}
		finished[s] = false
		for _, id := range s.After {
			if byID[id] == nil {
				return fmt.Errorf("the step %.80q comes after %.80q, which would not be in the plan", s.ID, id)
			}
			if err := visit(byID[id]); err != nil {
				return err
			}
		}
		finished[s] = true
		return nil
	}
	for _, s := range steps {
		if err := visit(s); err != nil {
			return err
		}
	}
	return nil
}

// Outcomes returns every step as it stands, in the order in which they were added.
func (p *Plan) Outcomes() []Outcome {
	// causes names, for a step that is held, the one that failed.
	causes := map[*step]string{}
	var hold func(s *step, cause string)
	hold = func(s *step, cause string) {
		for _, dependent := range s.dependents {
			if dependent.State == Waiting && causes[dependent] == "" {
				causes[dependent] = cause
				hold(dependent, cause)
			}
		}
	}
	for _, s := range p.steps {
		if s.State == Ended && !s.Result.OK {
			hold(s, s.ID)
		}
	}
	outcomes := make([]Outcome, len(p.steps))
	for i, s := range p.steps {
		if outcomes[i] = s.Outcome; causes[s] != "" {
			outcomes[i].State = Held
			outcomes[i].Result = s.failed(abi.Failf(abi.Cancelled, "it did not start, because the step %.80q failed", causes[s]))
		}
	}
	return outcomes
}
