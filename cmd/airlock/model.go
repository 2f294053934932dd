package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/pflag"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/offline"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
)

const howToSetModel = "name one with --model, and set --base-url or OPENAI_API_KEY"

type modelFlags struct {
	name, baseURL, prices string
	required, strict      bool
}

func (f *modelFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.name, "model", "", "call the model `NAME` (default $AIRLOCK_MODEL, or else the offline model)")
	flags.StringVar(&f.baseURL, "base-url", "", "call an OpenAI-compatible server at `URL` (default $OPENAI_BASE_URL)")
	flags.BoolVar(&f.required, "require-model", false, "refuse to run on the offline model")
	flags.StringVar(&f.prices, "prices", "", "read prices from `FILE` (default prices.toml in $AIRLOCK_HOME)")
	flags.BoolVar(&f.strict, "strict-tokens", false, "reserve a token for each byte of a prompt")
}

func (f *modelFlags) configure(options *runtime.Options, home home, stderr io.Writer) (err error) {
	options.StrictTokens = f.strict
	if options.Model, err = f.model(stderr); err != nil {
		return err
	}
	options.Prices, err = f.readPrices(home, stderr)
	return err
}

// model never spends money on a key alone, which many people keep in their environment.
func (f *modelFlags) model(stderr io.Writer) (host.Model, error) {
	chosen := openai.Options{
		Model:   cmp.Or(f.name, os.Getenv("AIRLOCK_MODEL")),
		BaseURL: cmp.Or(f.baseURL, os.Getenv("OPENAI_BASE_URL")),
		APIKey:  os.Getenv("OPENAI_API_KEY"),
	}
	switch {
	case chosen.Model == offline.Name, chosen.Model == "" && chosen.BaseURL == "":
		if f.required {
			return nil, errors.New("--require-model is set, and there is no language model: " + howToSetModel)
		}
		display.Notice(stderr, "using the offline model %s, which ranks sentences and is no language model. For a real one, %s.", offline.Name, howToSetModel)
		return offline.New(), nil
	case chosen.BaseURL == "" && chosen.APIKey == "":
		return nil, fmt.Errorf("the model %q has no server: set --base-url, or OPENAI_API_KEY for OpenAI's", chosen.Model)
	case chosen.Model == "":
		// A server with one model, such as llama.cpp's, takes any name.
		chosen.Model = "default"
		display.Notice(stderr, "no --model is set, so the server is asked for %q.", chosen.Model)
	}
	return openai.New(chosen)
}

func (f *modelFlags) pricesPath(home home) string { return cmp.Or(f.prices, home.path("prices.toml")) }

func (f *modelFlags) readPrices(home home, stderr io.Writer) (ledger.Prices, error) {
	path := f.pricesPath(home)
	data, err := os.ReadFile(path)
	if _, missing := os.Stat(path); f.prices == "" && missing != nil {
		return ledger.Prices{}, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the prices: %w", err)
	}
	text, err := decodeText(path, data, stderr)
	if err != nil {
		return nil, err
	}
	prices, err := ledger.ParsePrices(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return prices, nil
}

func (f *modelFlags) explainUnpriced(model string, home home) error {
	return fmt.Errorf(`a cost limit needs the price of the model %q. Add it to %s, in US dollars for a million tokens:

  [%[1]q]
  input = 0.00
  output = 0.00`, model, cmp.Or(f.pricesPath(home), "a file for --prices"))
}
