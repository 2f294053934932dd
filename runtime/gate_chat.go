package runtime

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/tokens"
	"github.com/airlock/airlock/ledger"
)

const (
	defaultMaxTokens = 4096
	maxAttempts      = 5
	firstBackoff     = 250 * time.Millisecond
	countFuelPerByte = 1000
)

// dialogue is what the host remembers of an instance's model calls.
type dialogue struct {
	conversations map[*meteredModel]*tokens.Conversation
	// echoes are keyed by the id of a message's first tool call.
	echoes map[echoKey]json.RawMessage
	// last is kept only for an agent that may fork.
	last *abi.Chat
}

func (d *dialogue) with(model *meteredModel) *tokens.Conversation {
	if d.conversations == nil {
		d.conversations = map[*meteredModel]*tokens.Conversation{}
	}
	if d.conversations[model] == nil {
		d.conversations[model] = model.counter.Conversation()
	}
	return d.conversations[model]
}

func (d *dialogue) setEcho(key echoKey, echo json.RawMessage) {
	if d.echoes == nil {
		d.echoes = map[echoKey]json.RawMessage{}
	}
	d.echoes[key] = echo
}

type echoKey struct {
	model *meteredModel
	call  string
}

// prepare returns the prompt for a chat or count request, and its size.
func (g *gate) prepare(x *exchange, model *meteredModel) (host.Prompt, tokens.Count, error) {
	conversation := g.conversationWith(model)
	prompt := host.Prompt{Chat: x.Chat, Count: conversation.Text}
	prompt.Model = ""
	for i, message := range x.Messages {
		if len(message.ToolCalls) == 0 {
			continue
		}
		// Each echo goes back once, so that a guest cannot multiply it.
		key := echoKey{model, message.ToolCalls[0].ID}
		if echo := g.dialogue.echoes[key]; echo != nil {
			if prompt.Echoes == nil {
				prompt.Echoes = map[int]json.RawMessage{}
			}
			prompt.Echoes[i] = echo
			delete(g.dialogue.echoes, key)
			defer func() { g.dialogue.echoes[key] = echo }()
		}
	}
	count, err := conversation.Prompt(x.Chat, prompt.Echoes, x.burnCounting)
	return prompt, count, err
}

func (g *gate) count(x *exchange) (abi.CountReply, error) {
	_, count, err := g.prepare(x, g.runtime.model(x.Model))
	return abi.CountReply{Tokens: count.Reserve}, err
}

// chat concludes the exchange itself, so that a reply and its charge are committed together.
func (g *gate) chat(x *exchange) error {
	model := g.runtime.model(x.Model)
	prompt, count, err := g.prepare(x, model)
	if err != nil {
		return err
	}
	g.model = model.Name()
	for attempt := 1; ; attempt++ {
		failed, err := g.attempt(x, model, prompt, count, attempt)
		if failed == nil || err != nil {
			return err
		}
		if err := g.backOff(failed, count, attempt); err != nil {
			return err
		}
	}
}

// attempt reserves, calls and settles once. It returns the model's fault apart
// from an error that ends the run.
func (g *gate) attempt(x *exchange, model *meteredModel, prompt host.Prompt, count tokens.Count, attempt int) (*host.ModelError, error) {
	books, id := g.runtime.options.Ledger, x.nextReservation()
	var err error
	prompt.MaxTokens, err = books.Reserve(g.ctx, g.account, ledger.Call{
		ID: id, Prompt: count.Reserve, MaxCompletion: cmp.Or(x.MaxTokens, defaultMaxTokens), Price: model.price, Retry: attempt > 1,
	})
	if err != nil {
		return nil, err
	}
	x.outcome.Charge.ModelCalls = 1
	if err := g.stake(x, model.charge(ledger.Use{Prompt: count.Reserve, Completion: prompt.MaxTokens, Estimated: true})); err != nil {
		return nil, g.unreserve(id, err)
	}
	var completion host.Completion
	failed, began := &host.ModelError{Unbilled: true}, g.eventTime()
	if g.ctx.Err() == nil {
		completion, err = model.complete(g.ctx, prompt)
		completion.Message, failed = g.redacted(completion.Message, asModelError(err))
	}
	event := g.called(ModelCalled, g.model, began)
	use := model.use(count, completion, failed)
	use.ID = id
	event.Charge, event.Fault = model.charge(use), g.faultOf(failed)
	x.outcome.Charge = x.outcome.Charge.Plus(event.Charge)

	var commit func(context.Context) error
	if failed == nil {
		completion.FinishReason = cmp.Or(completion.FinishReason, abi.FinishStop)
		event.FinishReason = completion.FinishReason
		commit = func(ctx context.Context) error { return g.commitReply(ctx, x, completion, use) }
	}
	err = books.Settle(g.books, g.account, use, commit)
	g.emit(event)
	if failed != nil || err != nil {
		return failed, err
	}
	return nil, g.remember(x, completion.Message, completion.Echo)
}

// unreserve is for a call that is not sent after all.
func (g *gate) unreserve(id string, cause error) error {
	return errors.Join(cause, g.runtime.options.Ledger.Settle(g.books, g.account, ledger.Use{ID: id}, nil))
}

func (g *gate) commitReply(ctx context.Context, x *exchange, completion host.Completion, use ledger.Use) error {
	completion.Message.Role = abi.RoleAssistant
	var reply any = abi.ChatReply{
		Message: completion.Message, FinishReason: completion.FinishReason,
		Model: g.model, PromptTokens: use.Prompt, CompletionTokens: use.Completion,
	}
	if err := g.setReply(x, abi.Reply[any]{OK: &reply}); err != nil {
		return err
	}
	x.outcome.Echo = completion.Echo
	return g.recordOutcome(ctx, x)
}

// remember keeps what later calls and forks need of a reply.
func (g *gate) remember(x *exchange, reply abi.Message, echo json.RawMessage) error {
	if len(echo) > 0 && len(reply.ToolCalls) > 0 {
		g.dialogue.setEcho(echoKey{g.runtime.model(x.Model), reply.ToolCalls[0].ID}, echo)
		if err := g.hold(int64(len(echo))); err != nil {
			return err
		}
	}
	return g.keepForForks(x.Chat, reply)
}

// redacted is for a server that repeats a key, in a reply or in an error.
func (g *gate) redacted(message abi.Message, failed *host.ModelError) (abi.Message, *host.ModelError) {
	secrets := g.runtime.secrets
	message.Content, message.ToolCalls = secrets.Text(message.Content), slices.Clone(message.ToolCalls)
	for i, call := range message.ToolCalls {
		message.ToolCalls[i] = abi.ToolCall{ID: secrets.Text(call.ID), Name: secrets.Text(call.Name), Arguments: secrets.Text(call.Arguments)}
	}
	if failed != nil {
		failed = new(*failed)
		failed.Message = secrets.Text(failed.Message)
	}
	return message, failed
}

func asModelError(err error) *host.ModelError {
	if failed, ok := errors.AsType[*host.ModelError](err); ok || err == nil {
		return failed
	}
	return &host.ModelError{Message: err.Error()}
}

// backOff waits for the next attempt, or returns why there will be none.
func (g *gate) backOff(failed *host.ModelError, count tokens.Count, attempt int) error {
	if g.ctx.Err() != nil {
		return context.Cause(g.ctx)
	}
	failure := &abi.Failure{Reason: abi.ModelError, Message: failed.Message, Setting: failed.Setting}
	backoff := firstBackoff << (attempt - 1)
	delay := max(failed.RetryAfter, backoff) + rand.N(backoff/2)
	switch {
	case failed.ContextFull:
		failure.Reason = abi.WindowExceeded
		return failure.Over("window", g.limits.Window, 0, count.Reserve)
	case !failed.Retry:
		return failure
	case attempt == maxAttempts:
		failure.Message += fmt.Sprintf(" (tried %d times)", attempt)
		return failure
	case delay < 0 || delay > g.watch.Left(g.ctx):
		failure.Message += fmt.Sprintf(" (the next try, in %s, would come after the timeout)", max(failed.RetryAfter, backoff))
		return failure
	}
	g.emit(Event{Kind: Retrying, Text: failed.Message})
	select {
	case <-time.After(delay):
		return nil
	case <-g.ctx.Done():
		return context.Cause(g.ctx)
	}
}
