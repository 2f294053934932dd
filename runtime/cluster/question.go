package cluster

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/store"
)

// nameOf is more than a question's number, since an instance may go another way after a takeover.
func nameOf(question runtime.Report) string {
	return fmt.Sprintf("%d-%x", question.Asks, sha256.Sum256(fmt.Appendf(nil, "%q", question.Result.Questions)))
}

// askLauncher carries a question to whoever launched the instance. After a takeover, the answer may be there already.
func (r *Runtime) askLauncher(ctx context.Context, asking runtime.Report) ([]string, error) {
	in := residentIn(ctx)
	defer in.idle()()
	t := in.ticket
	given, err := awaitLetter(ctx, r.cluster, t.item(answerSlot), t.key(), func() error {
		return r.cluster.mail.replace(context.WithoutCancel(ctx), t, questionSlot, asking)
	}, func(a *answer) bool { return a.To == nameOf(asking) })
	if err != nil {
		return nil, err
	}
	return given.Answers, given.Error.err()
}

// awaitLetter sends a request, and waits for a letter that answers it.
func awaitLetter[T any](ctx context.Context, c *Cluster, name store.ItemName, topic string, request func() error, answers func(*T) bool) (*T, error) {
	changed, unwatch := c.mail.Watch(topic)
	defer unwatch()
	if err := request(); err != nil {
		return nil, err
	}
	for {
		// A fault of the store is no reason to give up a wait for a person.
		if letter, _ := read[T](ctx, c.mail, name); letter != nil && answers(letter) {
			return letter, nil
		}
		select {
		case <-changed:
		case <-time.After(c.options.Heartbeat):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// passQuestionOn asks beside the wait, since the instance may end before the answer comes.
func (e *errand) passQuestionOn(ctx context.Context) error {
	m, lasting := e.cluster.mail, context.WithoutCancel(ctx)
	question, err := read[runtime.Report](lasting, m, e.ticket.item(questionSlot))
	if question == nil || nameOf(*question) == e.asked {
		return err
	}
	e.withdrawQuestion()
	e.asked = nameOf(*question)
	if given, err := read[answer](lasting, m, e.ticket.item(answerSlot)); err != nil || given != nil && given.To == e.asked {
		return err
	}
	given := answer{To: e.asked}
	ctx, e.stopAsking = context.WithCancel(ctx)
	e.asking.Go(func() {
		if e.ask != nil {
			answers, err := e.ask(ctx, *question)
			given.Answers, given.Error = answers, causeOf(err)
		}
		// The instance has no timeout while it waits, so this must not give up.
		for ctx.Err() == nil && m.replace(lasting, e.ticket, answerSlot, given) != nil {
			pause(ctx, time.Second)
		}
	})
	return nil
}

func (e *errand) withdrawQuestion() {
	if e.stopAsking != nil {
		e.stopAsking()
		e.asking.Wait()
	}
}
