package runtime

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/ledger/tokens"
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
}

type echoKey struct {
	model *meteredModel
	call  string
}

// prepare returns the prompt for a chat or count request, and its size.
func (g *gate) prepare(x *exchange, model *meteredModel) (host.Prompt, tokens.Count, error) {
	prompt := host.Prompt{Chat: x.Chat, Count: model.counter.Text}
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
	conversation := g.dialogue.conversations[model]
	if conversation == nil {
		if g.dialogue.conversations == nil {
			g.dialogue = dialogue{map[*meteredModel]*tokens.Conversation{}, map[echoKey]json.RawMessage{}}
		}
		conversation = model.counter.Conversation()
		g.dialogue.conversations[model] = conversation
	}
	count, err := conversation.Prompt(x.Chat, prompt.Echoes, func(bytes int64) error { return x.burn(bytes * countFuelPerByte) })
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
	books, id := g.runtime.options.Ledger, x.key+"#"+strconv.Itoa(attempt)
	var err error
	prompt.MaxTokens, err = books.Reserve(g.ctx, g.account, ledger.Call{
		ID: id, Prompt: count.Reserve, MaxCompletion: cmp.Or(x.MaxTokens, defaultMaxTokens), Price: model.price, Retry: attempt > 1,
	})
	if err != nil {
		return nil, err
	}
	var completion host.Completion
	failed := &host.ModelError{Unbilled: true}
	if g.ctx.Err() == nil {
		completion, err = model.complete(g.ctx, prompt)
		completion.Message, failed = g.redacted(completion.Message, asModelError(err))
	}
	use := model.use(count, completion, failed)
	use.ID = id
	charge := abi.Usage{TotalTokens: use.Prompt + use.Completion, PromptTokens: use.Prompt, CompletionTokens: use.Completion, CachedTokens: use.Cached}
	x.addCharge(charge)

	var commit func(context.Context) error
	if failed == nil {
		commit = func(ctx context.Context) error { return g.commitReply(ctx, x, completion, use) }
	}
	err = books.Settle(g.books, g.account, use, commit)
	g.emit(Event{Kind: ModelCalled, Text: g.model, Charge: charge})
	if failed != nil || err != nil {
		return failed, err
	}
	return nil, g.keepEcho(model, completion)
}

func (x *exchange) addCharge(charge abi.Usage) {
	total := &x.outcome.Charge
	total.ModelCalls = 1
	total.TotalTokens += charge.TotalTokens
	total.PromptTokens += charge.PromptTokens
	total.CompletionTokens += charge.CompletionTokens
	total.CachedTokens += charge.CachedTokens
}

func (g *gate) commitReply(ctx context.Context, x *exchange, completion host.Completion, use ledger.Use) error {
	completion.Message.Role = abi.RoleAssistant
	var reply any = abi.ChatReply{
		Message: completion.Message, FinishReason: cmp.Or(completion.FinishReason, abi.FinishStop),
		Model: g.model, PromptTokens: use.Prompt, CompletionTokens: use.Completion,
	}
	if err := x.setReply(abi.Reply[any]{OK: &reply}); err != nil {
		return err
	}
	x.outcome.Echo = completion.Echo
	return g.recorder.conclude(ctx, x)
}

func (g *gate) keepEcho(model *meteredModel, completion host.Completion) error {
	if len(completion.Echo) == 0 || len(completion.Message.ToolCalls) == 0 {
		return nil
	}
	g.dialogue.echoes[echoKey{model, completion.Message.ToolCalls[0].ID}] = completion.Echo
	return g.hold(int64(len(completion.Echo)))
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
	deadline, _ := g.ctx.Deadline()
	switch {
	case failed.ContextFull:
		failure.Reason = abi.WindowExceeded
		return failure.Over("window", g.limits.Window, 0, count.Reserve)
	case !failed.Retry:
		return failure
	case attempt == maxAttempts:
		failure.Message += fmt.Sprintf(" (tried %d times)", attempt)
		return failure
	case delay < 0 || delay > time.Until(deadline):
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
