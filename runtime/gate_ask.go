package runtime

import (
	"context"
	"fmt"
	"slices"

	"github.com/airlock/airlock/abi"
)

// A question is one ask request of a child's, as its parent knows it.
type question struct {
	// number counts the child's ask requests from 1.
	number, count int
	digest        string
	answered      bool
	// answers are held for the parent until the child has them.
	answers []string
}

func questionIn(asking Report) question {
	texts := asking.Result.Questions
	return question{number: asking.Asks, count: len(texts), digest: digestOf(fmt.Sprintf("%q", texts))}
}

func (q *question) open() bool { return q.number > 0 && !q.answered }

func (q *question) takeAnswers(parent *gate) (answers []string) {
	answers, q.answers = q.answers, nil
	parent.unhold(answersSize(answers))
	return answers
}

func answersSize(answers []string) (size int64) {
	for _, answer := range answers {
		size += itemBytes + int64(len(answer))
	}
	return size
}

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
	ended := g.whileIdle(x, g.watch.Ask, func() { answers, err = g.asker(g.ctx, asking) })
	switch {
	case ended != nil && !isOrphaned(ended):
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
	if asked := questionIn(asking); asked.number != c.question.number || asked.digest != c.question.digest {
		c.question.takeAnswers(f.parent)
		c.question = question{}
		f.announce(c, f.parent.receive(c.handle, asking))
	} else if c.question.answered {
		return c.question.takeAnswers(f.parent), nil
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
	return c.question.takeAnswers(f.parent), context.Cause(ctx)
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
	case len(x.Answers) != c.question.count:
		return abi.Errorf(abi.BadRequest, "the child %d asked %d questions, and there are %d answers", x.Handle, c.question.count, len(x.Answers))
	}
	if err := g.hold(answersSize(x.Answers)); err != nil {
		return err
	}
	c.question.answers, c.question.answered = x.Answers, true
	f.expect(c)
	if c.parked {
		f.queue = slices.Insert(f.queue, 0, c)
		f.schedule()
	}
	return nil
}
