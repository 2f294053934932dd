package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/airlock/airlock/cmd/airlock/internal/settings"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/offline"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/internal/textfile"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
)

const (
	howToSetModel = "name one with --model, and set --base-url or OPENAI_API_KEY"
	offlineNotice = "using the offline model " + offline.Name + ", which ranks sentences and is no language model. For a real one, " + howToSetModel + "."
)

type modelFlags struct {
	name, baseURL, prices string
	required, strict      bool
	// These are of the run that is resumed.
	earlierEnvironment map[string]string
	earlierKey         string
}

func (f *modelFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.name, "model", "", "call only the model or alias `NAME` (default $AIRLOCK_MODEL, the settings', or else the offline model)")
	flags.StringVar(&f.baseURL, "base-url", "", "call an OpenAI-compatible server at `URL` (default $OPENAI_BASE_URL)")
	flags.BoolVar(&f.required, "require-model", false, "refuse to run on the offline model")
	flags.StringVar(&f.prices, "prices", "", "read prices from `FILE` (default prices.toml in $AIRLOCK_HOME)")
	flags.BoolVar(&f.strict, "strict-tokens", false, "reserve a token for each byte of a prompt")
}

func (o *outfit) chooseModels(options *runtime.Options, listed, asked string) (err error) {
	options.StrictTokens = o.models.strict
	if options.Model, err = o.defaultModel(listed, asked); err != nil {
		return err
	}
	// --model is the last word: no agent's file picks another.
	if o.models.name == "" {
		options.Aliases = map[string]host.Model{}
		// As a child, an agent can reach its model only by an alias.
		models := map[string]settings.Model{}
		for _, agent := range o.settings.Agents {
			if agent.Model != "" {
				models[strings.ToLower(agent.Model)] = settings.Model{Name: agent.Model}
			}
		}
		maps.Copy(models, o.settings.Models)
		for _, alias := range slices.Sorted(maps.Keys(models)) {
			if model, err := o.connect(models[alias]); err == nil {
				options.Aliases[alias] = model
			} else {
				o.notice("the alias %s gets the default model: %v.", alias, err)
			}
		}
	}
	options.Prices, err = o.readPrices()
	return err
}

// defaultModel never spends money on a key alone, which many people keep in their environment.
// listed is the settings' model for the agent that is run, and asked the one in its own file.
func (o *outfit) defaultModel(listed, asked string) (host.Model, error) {
	name := cmp.Or(o.models.name, listed, o.models.fromEnvironment("AIRLOCK_MODEL"), o.settings.Model)
	if name == "" && o.settings.Models[asked].Name != "" {
		name = asked
	}
	chosen, isAlias := o.settings.Models[strings.ToLower(name)]
	if !isAlias {
		chosen.Name = name
	}
	if chosen.Name == "" && o.baseURL() != "" {
		// A server with one model, such as llama.cpp's, takes any name.
		chosen.Name = "default"
		o.notice("no --model is set, so the server is asked for %q.", chosen.Name)
	}
	switch {
	case chosen.Name != "" && chosen.Name != offline.Name:
		return o.connect(chosen)
	case o.models.required:
		return nil, errors.New("--require-model is set, and there is no language model: " + howToSetModel)
	}
	return offline.New(), nil
}

func (o *outfit) baseURL() string {
	return cmp.Or(o.models.baseURL, o.models.fromEnvironment("OPENAI_BASE_URL"))
}

// connect sends a key only where it was meant to go: a model with a server of
// its own gets OPENAI_API_KEY only by naming it.
func (o *outfit) connect(model settings.Model) (host.Model, error) {
	if model.Name == offline.Name {
		return offline.New(), nil
	}
	chosen := openai.Options{Model: model.Name, BaseURL: cmp.Or(model.BaseURL, o.baseURL())}
	if model.APIKeyEnv != "" {
		if chosen.APIKey = os.Getenv(model.APIKeyEnv); chosen.APIKey == "" {
			return nil, fmt.Errorf("the model %q needs the variable %s, which is not set", model.Name, model.APIKeyEnv)
		}
	} else if model.BaseURL == "" {
		chosen.APIKey = o.ambientKey()
	}
	if chosen.BaseURL == "" && chosen.APIKey == "" {
		return nil, fmt.Errorf("the model %q has no server: set --base-url, or OPENAI_API_KEY for OpenAI's", model.Name)
	}
	return openai.New(chosen)
}

func (o *outfit) pricesPath() string { return cmp.Or(o.models.prices, o.home.path("prices.toml")) }

// readPrices lets the price file overrule the settings.
func (o *outfit) readPrices() (ledger.Prices, error) {
	path, prices := o.pricesPath(), ledger.Prices{}
	if _, missing := os.Stat(path); o.models.prices != "" || missing == nil {
		data, err := textfile.ReadConfig(path)
		if err != nil {
			return nil, fmt.Errorf("read the prices: %w", err)
		}
		text, err := decodeText(path, data, o.notices)
		if err != nil {
			return nil, err
		}
		if prices, err = ledger.ParsePrices(text); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	for model, price := range o.settings.Prices {
		if _, listed := prices.Lookup(model); !listed {
			prices[model] = price.Price
		}
	}
	return prices, nil
}

func (o *outfit) explainUnpriced(options runtime.Options) error {
	name := options.Model.Name()
	if options.Embedder != nil {
		name = options.Embedder.Name()
	}
	for _, model := range append(slices.Collect(maps.Values(options.Aliases)), options.Model) {
		if _, listed := options.Prices.Lookup(model.Name()); !listed && model.Name() != offline.Name {
			name = model.Name()
		}
	}
	return fmt.Errorf(`a cost limit needs the price of the model %q. Add it to %s, in US dollars for a million tokens:

  [%[1]q]
  input = 0.00
  output = 0.00`, name, cmp.Or(o.pricesPath(), "a file for --prices"))
}
