package runtime

import (
	"context"
	"errors"
	"fmt"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/offline"
	"github.com/airlock/airlock/internal/tokens"
	"github.com/airlock/airlock/ledger"
)

// ErrUnpriced is the error of a run that has a cost limit, and a model without a price.
var ErrUnpriced = errors.New("the price list does not have it")

// A tariff is what it takes to charge for a model.
type tariff struct {
	counter *tokens.Counter
	price   *ledger.Price // nil if not known
}

func tariffOf(name string, options Options) (tariff, error) {
	t := tariff{counter: tokens.NewCounter(name, options.StrictTokens)}
	if price, listed := options.Prices.Lookup(name); listed || name == offline.Name {
		if err := price.Validate(); err != nil {
			return t, fmt.Errorf("the price of %q: %w", name, err)
		}
		t.price = &price
	}
	return t, nil
}

// charge is a use as events and the journal show it.
func (t tariff) charge(use ledger.Use) abi.Usage { return use.Charge(t.price) }

type meteredModel struct {
	host.Model
	tariff
}

func meterModels(options Options) (map[string]*meteredModel, error) {
	named := map[string]host.Model{}
	for alias, model := range options.Aliases {
		if alias == "" || model == nil {
			return nil, fmt.Errorf("the model alias %q is empty, or has no model", alias)
		}
		named[alias] = model
	}
	named[""] = options.Model

	models := map[string]*meteredModel{}
	for alias, model := range named {
		tariff, err := tariffOf(model.Name(), options)
		if err != nil {
			return nil, err
		}
		models[alias] = &meteredModel{model, tariff}
	}
	return models, nil
}

func (r *Runtime) model(alias string) *meteredModel {
	if model := r.models[alias]; model != nil {
		return model
	}
	return r.models[""]
}

func (m *meteredModel) complete(ctx context.Context, prompt host.Prompt) (_ host.Completion, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the model's client panicked: %.200v", cause)
		}
	}()
	return m.Complete(ctx, prompt)
}

// use returns what an attempt is charged: the server's count, or else ours.
func (m *meteredModel) use(prompt tokens.Count, completion host.Completion, failed *host.ModelError) ledger.Use {
	if usage := completion.Usage; usage != nil && usage.Prompt > 0 && usage.Completion >= 0 {
		m.counter.Learn(prompt, usage.Prompt)
		return ledger.Use{Prompt: usage.Prompt, Completion: usage.Completion, Cached: usage.Cached}
	}
	if failed != nil && failed.Unbilled {
		return ledger.Use{}
	}
	produced := m.counter.Text(completion.Message.Content) + m.counter.Text(completion.Reasoning)
	for _, call := range completion.Message.ToolCalls {
		produced += m.counter.Text(call.Name) + m.counter.Text(call.Arguments)
	}
	return ledger.Use{
		Prompt: min(m.counter.Estimate(prompt.Plain), prompt.Reserve), Completion: produced,
		// The offline model has no other count than ours.
		Estimated: m.Name() != offline.Name,
	}
}

func (r *Runtime) requirePrices() error {
	unpriced := func(name string) error {
		return fmt.Errorf("a cost limit needs the price of the model %q: %w", name, ErrUnpriced)
	}
	for _, model := range r.models {
		if model.price == nil {
			return unpriced(model.Name())
		}
	}
	if r.embedder != nil && r.embedder.price == nil {
		return unpriced(r.embedder.Name())
	}
	return nil
}
