package ledger

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/airlock/airlock/abi"
)

const nanosPerDollar = 1e9

// A Price is in US dollars for a million tokens.
type Price struct {
	Input  float64
	Output float64
	// CachedInput is for prompt tokens from the server's cache. Zero means
	// Input, and [abi.None] that they are free.
	CachedInput float64
}

// Validate reports a price that is negative, absurd or not a number.
func (p Price) Validate() error {
	for _, dollars := range []float64{p.Input, p.Output, p.cached()} {
		if !(dollars >= 0 && dollars <= 100_000) {
			return fmt.Errorf("%v is not a price for a million tokens", dollars)
		}
	}
	return nil
}

func (p Price) cached() float64 {
	switch p.CachedInput {
	case 0:
		return p.Input
	case abi.None:
		return 0
	}
	return p.CachedInput
}

func (p Price) of(use Use) int64 {
	return nanos(use.Prompt-use.Cached, p.Input) + nanos(use.Cached, p.cached()) + nanos(use.Completion, p.Output)
}

// ceiling is the most that a call of this size can cost.
func (p Price) ceiling(prompt, completion int64) int64 {
	return nanos(prompt, max(p.Input, p.cached())) + nanos(completion, p.Output)
}

// affordable returns the longest completion, up to most, that money pays for.
func (p Price) affordable(money, prompt, most int64) int64 {
	if p.ceiling(prompt, most) <= money {
		return most
	}
	return int64(sort.Search(int(min(most, math.MaxInt32)), func(n int) bool { return p.ceiling(prompt, int64(n)+1) > money }))
}

// nanos rounds the price of one token, so that a sum does not depend on how it is split.
func nanos(tokens int64, dollarsPerMillion float64) int64 {
	return tokens * int64(math.Ceil(dollarsPerMillion*(nanosPerDollar/1e6)-1e-6))
}

// Prices maps the names of models to their prices.
type Prices map[string]Price

// Lookup finds a model's price, in whatever letter case it is listed.
func (p Prices) Lookup(model string) (Price, bool) {
	if price, found := p[model]; found {
		return price, true
	}
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if strings.EqualFold(name, model) {
			return p[name], true
		}
	}
	return Price{}, false
}

// ParsePrices reads a price file, which is TOML with a table for each model:
//
//	["gpt-4.1-mini"]
//	input = 0.40
//	output = 1.60
//	cached_input = 0.10 # optional
func ParsePrices(text string) (Prices, error) {
	var tables map[string]map[string]any
	if _, err := toml.Decode(text, &tables); err != nil {
		return nil, err
	}
	prices := Prices{}
	for _, model := range slices.Sorted(maps.Keys(tables)) {
		price, err := priceFrom(tables[model])
		if _, repeated := prices.Lookup(model); repeated {
			err = errors.New("it is listed twice")
		}
		if err != nil {
			return nil, fmt.Errorf("the price of %q: %w", model, err)
		}
		prices[model] = price
	}
	return prices, nil
}

func priceFrom(table map[string]any) (price Price, err error) {
	fields := map[string]*float64{"input": &price.Input, "output": &price.Output, "cached_input": &price.CachedInput}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		field := fields[strings.ToLower(key)]
		delete(fields, strings.ToLower(key))
		if _, isTable := table[key].(map[string]any); isTable {
			return price, errors.New(`a name with a dot needs quotes, as in ["gpt-4.1"]`)
		} else if field == nil {
			return price, fmt.Errorf("%q is repeated, or not one of input, output and cached_input", key)
		}
		switch number := table[key].(type) {
		case float64:
			*field = number
		case int64:
			*field = float64(number)
		default:
			return price, fmt.Errorf("%s must be a number of US dollars for a million tokens, such as 0.40", key)
		}
		if *field < 0 {
			return price, fmt.Errorf("%s is negative", key)
		}
	}
	if fields["input"] != nil || fields["output"] != nil {
		return price, errors.New("it needs both input and output")
	}
	if given := fields["cached_input"] == nil; given && price.CachedInput == 0 {
		price.CachedInput = abi.None
	}
	return price, price.Validate()
}
