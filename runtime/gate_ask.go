package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/airlock/airlock/abi"
)

// A question is one ask request of a child's, as its parent knows it.
type question struct {
	// number counts the child's ask requests from 1.
	number  int
	texts   []string
	answers []string
}

func (q question) open() bool { return q.number > 0 && q.answers == nil }

// ask keeps the instance as it is until the answers come, so that no work is done twice.
func (g *gate) ask(x *exchange) (answers []string, err error) {
	if err := g.checkResultSize(x.size + itemBytes*int64(len(x.Questions))); err != nil {
		return nil, err
	}
	if err := x.burn(childFuel); err != nil {
		return nil, err
	}
	g.asked++
	g.questions = x.Questions
	if g.asker == nil {
		return nil, errNeedsInput
	}
	asking := g.report(errNeedsInput)
	balance, err := g.runtime.options.Ledger.Balance(g.books, g.account)
	if err != nil {
		return nil, err
	}
	asking.Result.Usage = balance.Usage
	g.emit(Event{Kind: Asked, Result: new(asking.Result)})
	ended := g.whileIdle(x, func() { g.watch.Pause(func() { answers, err = g.asker(g.ctx, asking) }) })
	switch {
	case ended != nil && !errors.Is(ended, errOrphaned):
		return nil, ended
	case err != nil && ended == nil:
		return nil, fmt.Errorf("get the answers: %v", err) //nolint:errorlint // a code in it must not become a reply
	case len(answers) == 0 || ended != nil:
		return nil, errNeedsInput
	case len(answers) != len(x.Questions):
		return nil, fmt.Errorf("%d questions got %d answers", len(x.Questions), len(answers))
	}
	g.questions = nil
	g.emit(Event{Kind: Answered})
	return answers, nil
}

// askUser is the root's asker.
func (r *Runtime) askUser(options RunOptions) asker {
	if options.Answer == nil {
		return nil
	}
	return func(ctx context.Context, asking Report) ([]string, error) {
		answers, err := options.Answer(ctx, asking.Result)
		answers = slices.Clone(answers)
		for i, answer := range answers {
			answers[i] = r.secrets.Text(answer)
		}
		return answers, err
	}
}

// park is a child's asker. While it waits, a sibling can have its place.
func (f *family) park(ctx context.Context, c *child, asking Report) ([]string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	// After a resume, the parent may have seen this question already, or answered it.
	if known := c.question; known.number != asking.Asks || !slices.Equal(known.texts, asking.Result.Questions) {
		c.question = question{}
		f.announce(c, f.parent.receive(c.handle, asking))
	} else if !known.open() {
		return known.answers, nil
	}
	c.parked = true
	f.vacate(c)
	f.mu.Unlock()
	select {
	case <-c.wake:
	case <-ctx.Done():
	}
	f.mu.Lock()
	c.parked = false
	return c.question.answers, context.Cause(ctx)
}

func (g *gate) answer(x *exchange) error {
	c, err := g.child(x.Handle)
	if err != nil {
		return err
	}
	if err := g.checkResultSize(x.size); err != nil {
		return abi.Errorf(abi.TooLarge, "the answers may have %s (setting: max-result)", abi.Size(g.runtime.options.MaxResult))
	}
	f := &g.family
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case !c.question.open():
		return abi.Errorf(abi.BadRequest, "the child %d has no open question", x.Handle)
	case len(x.Answers) != len(c.question.texts):
		return abi.Errorf(abi.BadRequest, "the child %d asked %d questions, and there are %d answers", x.Handle, len(c.question.texts), len(x.Answers))
	}
	c.question.answers = x.Answers
	if f.expect(c); c.parked {
		f.queue = slices.Insert(f.queue, 0, c)
		f.schedule()
	}
	return nil
}
