package runtime

import (
	"context"
	"fmt"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/tokens"
	"github.com/airlock/airlock/ledger"
)

// A meteredEmbedder is an embedder with what it takes to charge for it.
type meteredEmbedder struct {
	host.Embedder
	tariff
}

func (e *meteredEmbedder) embed(ctx context.Context, texts []string) (embedding host.Embedding, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the embedder's client panicked: %.200v", cause)
		}
	}()
	if embedding, err = e.Embed(ctx, texts); err == nil && len(embedding.Vectors) != len(texts) {
		err = fmt.Errorf("%d texts got %d vectors", len(texts), len(embedding.Vectors))
	}
	embedding.Model = e.Name()
	return embedding, err
}

// embed charges one attempt as a model call. It returns the model's fault apart from an error that ends the run.
func (g *gate) embed(x *exchange, texts []string) (_ host.Embedding, _ *host.ModelError, err error) {
	embedder, books := g.runtime.embedder, g.runtime.options.Ledger
	var chat abi.Chat
	for _, text := range texts {
		chat.Messages = append(chat.Messages, abi.Message{Role: abi.RoleUser, Content: text})
	}
	var count tokens.Count
	if count, err = embedder.counter.Conversation().Prompt(chat, nil, x.burnCounting); err != nil {
		return host.Embedding{}, nil, err
	}
	call := ledger.Call{ID: x.nextReservation(), Prompt: count.Reserve, MaxCompletion: 1, Price: embedder.price, Embedding: true}
	if _, err := books.Reserve(g.ctx, g.account, call); err != nil {
		return host.Embedding{}, nil, err
	}
	x.outcome.Charge.ModelCalls++
	if err := g.stake(x, embedder.charge(ledger.Use{Prompt: call.Prompt, Estimated: true})); err != nil {
		return host.Embedding{}, nil, g.unreserve(call.ID, err)
	}
	began := g.eventTime()
	embedding, err := embedder.embed(g.ctx, texts)
	event := g.called(ModelCalled, embedder.Name(), began)
	_, failed := g.redacted(abi.Message{}, asModelError(err))
	use := ledger.Use{ID: call.ID, Prompt: embedding.Tokens}
	if use.Prompt <= 0 && (failed == nil || !failed.Unbilled) {
		use.Prompt, use.Estimated = count.Plain, true
	}
	event.Embedding, event.Charge, event.Fault = true, embedder.charge(use), g.faultOf(failed)
	x.outcome.Charge = x.outcome.Charge.Plus(event.Charge)
	err = books.Settle(g.books, g.account, use, nil)
	g.emit(event)
	return embedding, failed, err
}
