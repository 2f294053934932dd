package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
)

// trialTokens is the lowest cap that all servers take.
const trialTokens = 16

var modelAdvice = map[string]string{
	"base-url": "Start the server, or mend its address: --base-url, OPENAI_BASE_URL, or base_url in the settings.",
	"api-key":  "Check the key: OPENAI_API_KEY, or the variable that api_key_env names in the settings.",
	"model":    "Check the model's name: --model, AIRLOCK_MODEL, or model in the settings.",
}

func (d *doctor) checkModel(ctx context.Context) display.Check {
	const this = subject("model")
	if d.catalog == nil {
		return this.is(display.Faulty, "not checked, since the settings may name it", "Mend the settings first.")
	}
	// This is a run of an agent that asks for no model of its own.
	o := outfit{environment: d.environment, models: &d.model, notice: func(string, ...any) {}}
	chosen, err := o.defaultModel("", "")
	if err != nil {
		return this.is(display.Faulty, err, "Mend that, or name no model to use the offline one.")
	}
	model, isRemote := chosen.(*openai.Model)
	if !isRemote {
		return this.is(display.Missing, "runs use the offline model, which only ranks sentences", "For a language model, "+howToSetModel+".")
	}
	listing, cancel := context.WithTimeout(ctx, d.timeout/3)
	defer cancel()
	if model.Listed(listing) {
		return this.healthy("%s lists %s", model.Server(), model.Name())
	}
	err = tryModel(ctx, model)
	if failed, ok := errors.AsType[*host.ModelError](err); ok {
		return this.is(display.Faulty, failed, cmp.Or(modelAdvice[failed.Setting], "Try again later, or look at the server's log."))
	} else if err != nil {
		silence := fmt.Sprintf("%s gave no answer within %s", model.Server(), d.timeout)
		return this.is(display.Faulty, silence, "Check the address. If the server is loading the model, raise --timeout.")
	}
	return this.healthy("%s answered as %s, to a call of a few tokens", model.Server(), model.Name())
}

// tryModel tries again after a refusal that cost nothing, as of a field that the next call will avoid.
func tryModel(ctx context.Context, model host.Model) (err error) {
	for range 3 {
		_, err = model.Complete(ctx, host.Prompt{Chat: abi.Chat{Messages: []abi.Message{{Role: abi.RoleUser, Content: "Say OK."}}, MaxTokens: trialTokens}})
		if failed, ok := errors.AsType[*host.ModelError](err); !ok || !failed.Retry || !failed.Unbilled || failed.RetryAfter > 0 {
			break
		}
	}
	return err
}
