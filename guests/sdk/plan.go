package sdk

import (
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
	// steps has nil in the place of one that was dropped.
	steps []*step
	byID  map[string]*step
	// after holds, by id, the steps that came after it when they were added: see waitingFor.
	after map[string][]*step
	// running is keyed by handle.
	running map[int]*step
	// ready holds the steps that could start, in the plan's order, and news those that Next has yet to give.
	ready, news []*step
	current     Outcome
	err         error
}

type step struct {
	Outcome
	// place is its index in the plan's steps.
	place, handle int
	// unmet counts the steps before it that have not succeeded.
	unmet int
}

// Plan returns an empty plan.
func (r *Run) Plan(options Options) *Plan {
	if r.planned == nil {
		r.planned = map[int]bool{}
	}
	return &Plan{run: r, options: options, byID: map[string]*step{}, after: map[string][]*step{}, running: map[int]*step{}}
}

// Outcomes returns every step as it stands, in the order in which they were added.
func (p *Plan) Outcomes() []Outcome {
	// causes names, for a step that is held, the one that failed.
	causes := map[*step]string{}
	var hold func(s *step, cause string)
	hold = func(s *step, cause string) {
		for _, dependent := range p.waitingFor(s.ID) {
			if causes[dependent] == "" {
				causes[dependent] = cause
				hold(dependent, cause)
			}
		}
	}
	steps := p.present()
	for _, s := range steps {
		if s.State == Ended && !s.Result.OK {
			hold(s, s.ID)
		}
	}
	outcomes := make([]Outcome, len(steps))
	for i, s := range steps {
		if outcomes[i] = s.Outcome; causes[s] != "" {
			outcomes[i].State = Held
			outcomes[i].Result = s.failed(abi.Failf(abi.Cancelled, "it did not start, because the step %.80q failed", causes[s]))
		}
	}
	return outcomes
}

func (p *Plan) present() []*step {
	return slices.DeleteFunc(slices.Clone(p.steps), func(s *step) bool { return s == nil })
}

// waits reports whether s is still in the plan, and has yet to start.
func (p *Plan) waits(s *step) bool { return p.steps[s.place] == s && s.State == Waiting }

// waitingFor returns the steps that come after the one with that id, and have yet to start.
func (p *Plan) waitingFor(id string) []*step {
	p.after[id] = slices.DeleteFunc(p.after[id], func(s *step) bool { return !p.waits(s) })
	return p.after[id]
}
