package sdk

import (
	"errors"
	"fmt"
	"slices"
)

// Add adds steps, and pins their resources. They start at the next [Plan.Next].
func (p *Plan) Add(steps ...Step) error {
	for _, s := range steps {
		if p.byID[s.ID] != nil {
			return errSameID(s.ID)
		}
	}
	return p.Replace(steps...)
}

// Replace puts each step in the place of the one with its id, which is cancelled
// if it runs. That is also how a step is tried again. A step with a new id is added.
// Steps that have already started on the old one's result are left as they are.
func (p *Plan) Replace(steps ...Step) error {
	given, err := p.prepare(steps)
	if err == nil {
		err = p.checkOrder(given)
	}
	if err != nil {
		return err
	}
	var replaced []*step
	for _, s := range given {
		if old := p.byID[s.ID]; old != nil {
			s.place, replaced = old.place, append(replaced, old)
		} else {
			s.place, p.steps = len(p.steps), append(p.steps, nil)
		}
		p.steps[s.place], p.byID[s.ID] = s, s
	}
	p.retire(replaced)
	for _, s := range given {
		p.link(s)
	}
	return nil
}

// Drop removes steps, and cancels those that run. Any that wait for them must go too.
func (p *Plan) Drop(ids ...string) error {
	var dropped []*step
	going := map[string]bool{}
	for _, id := range ids {
		if p.byID[id] == nil {
			return fmt.Errorf("there is no step %.80q", id)
		}
		if !going[id] {
			dropped, going[id] = append(dropped, p.byID[id]), true
		}
	}
	for _, s := range dropped {
		for _, dependent := range p.waitingFor(s.ID) {
			if !going[dependent.ID] {
				return errNotInPlan(dependent, s.ID)
			}
		}
	}
	for _, s := range dropped {
		p.steps[s.place] = nil
		delete(p.byID, s.ID)
	}
	p.retire(dropped)
	return nil
}

func errSameID(id string) error { return fmt.Errorf("two steps have the id %.80q", id) }

func errNotInPlan(s *step, id string) error {
	return fmt.Errorf("the step %.80q comes after %.80q, which would not be in the plan", s.ID, id)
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

// checkOrder starts from the given steps alone, since the plan was sound without them.
// It looks only at steps that have yet to start: the others wait for nothing.
func (p *Plan) checkOrder(given []*step) error {
	byID, replaces := make(map[string]*step, len(given)), false
	for _, s := range given {
		if byID[s.ID] != nil {
			return errSameID(s.ID)
		}
		byID[s.ID], replaces = s, replaces || p.byID[s.ID] != nil
	}
	// A step is in finished, as false, while the steps before it are being visited.
	finished := map[*step]bool{}
	var visit func(s *step) error
	visit = func(s *step) (err error) {
		if done, seen := finished[s]; seen && !done {
			return fmt.Errorf("the step %.80q would wait for itself, in a cycle", s.ID)
		} else if seen || s.State != Waiting {
			return nil
		}
		finished[s] = false
		for _, id := range s.After {
			switch {
			case byID[id] != nil:
				err = visit(byID[id])
			case p.byID[id] == nil:
				err = errNotInPlan(s, id)
			// No step of the plan waits for an id that is new.
			case replaces:
				err = visit(p.byID[id])
			}
			if err != nil {
				return err
			}
		}
		finished[s] = true
		return nil
	}
	for _, s := range given {
		if err := visit(s); err != nil {
			return err
		}
	}
	return nil
}

// retire ends steps that have left the plan. Any that waited for one now wait for its successor.
func (p *Plan) retire(steps []*step) {
	for _, s := range steps {
		if s.Result.OK {
			for _, dependent := range p.waitingFor(s.ID) {
				dependent.unmet++
			}
		}
		p.cancel(s, "it was taken out of the plan")
	}
	if len(steps) > 0 {
		p.news = slices.DeleteFunc(p.news, func(s *step) bool { return p.steps[s.place] != s })
	}
}

func (p *Plan) link(s *step) {
	for _, id := range s.After {
		if p.after[id] = append(p.after[id], s); !p.byID[id].Result.OK {
			s.unmet++
		}
	}
	p.queueIfReady(s)
}

func (p *Plan) queueIfReady(s *step) {
	if s.unmet == 0 {
		at, _ := slices.BinarySearchFunc(p.ready, s, func(a, b *step) int { return a.place - b.place })
		p.ready = slices.Insert(p.ready, at, s)
	}
}
