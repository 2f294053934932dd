package ledger_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/ledger"
)

func TestParsePricesReadsFilesAsPeopleWriteThem(t *testing.T) {
	want := ledger.Prices{"gpt-4.1": {Input: 2, Output: 8, CachedInput: 0.5}}
	for name, text := range map[string]string{
		"plain":         "[\"gpt-4.1\"]\ninput = 2.00\noutput = 8.00\ncached_input = 0.50\n",
		"Windows":       "\ufeff[\"gpt-4.1\"]\r\ninput = 2.00\r\noutput = 8.00\r\ncached_input = 0.50",
		"letter case":   "[\"gpt-4.1\"]\nInput = 2.0\nOUTPUT = 8.0\nCached_Input = 0.5",
		"other numbers": "# dollars\n\n[ 'gpt-4.1' ]\n\toutput=8 # each million\n\tcached_input=5e-1\n\tinput=+2",
		"inline":        `"gpt-4.1" = { input = 2, output = 8, cached_input = 0.5 }`,
		"dotted keys":   "\"gpt-4.1\".input = 2\n\"gpt-4.1\".output = 8\n\"gpt-4.1\".cached_input = 0.5",
	} {
		if got, err := ledger.ParsePrices(text); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestParsePricesTellsAFreeCacheFromNoCachePrice(t *testing.T) {
	got, err := ledger.ParsePrices("free = {input = 1, output = 2, cached_input = 0}\nunset = {input = 1, output = 2}\nlocal = {input = 0, output = 0}")
	want := ledger.Prices{"free": {Input: 1, Output: 2, CachedInput: abi.None}, "unset": {Input: 1, Output: 2}, "local": {}}
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestParsePricesNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"[gpt-4.1]\ninput = 2\noutput = 8":                         "needs quotes",
		"[m]\ninput = \"2\"\noutput = 8":                           `"m": input must be a number`,
		"[m]\ninput = 2\noutput = '$8.00'":                         "output must be a number",
		"[m]\ninput = 0,40\noutput = 8":                            "line 2",
		"[m]\ninput = 2":                                           "both input and output",
		"m = 2":                                                    `"m"`,
		"[[m]]\ninput = 2\noutput = 8":                             `"m"`,
		"[m]\ninput = 2\noutput = 8\ncached = 1":                   `"cached" is repeated, or not one of`,
		"[m]\ninput = 2\nINPUT = 3\noutput = 8":                    "repeated",
		"m = {input = 1, output = 1}\nM = {input = 2, output = 2}": "listed twice",
		"[m]\ninput = 2\noutput = 8\ncached_input = -1":            "cached_input is negative",
		"[m]\ninput = nan\noutput = 8":                             "NaN is not a price",
		"[m]\ninput = 2\noutput = inf":                             "Inf is not a price",
		`{"m": {"input": 2, "output": 8}}`:                         "line 1",
	} {
		if got, err := ledger.ParsePrices(text); err == nil || got != nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v, want an error with %q", text, got, err, want)
		}
	}
}

func TestLookupPrefersTheExactNameAndNeverGuesses(t *testing.T) {
	prices := ledger.Prices{"GPT-4o": {Input: 1}, "gpt-4o": {Input: 2}}
	for model, want := range map[string]float64{"GPT-4o": 1, "gpt-4o": 2, "Gpt-4O": 1, "gpt-4o-mini": 0, "gpt-4": 0} {
		if got, found := prices.Lookup(model); got.Input != want || found != (want != 0) {
			t.Errorf("%s: got %v, %v, want the input price %v", model, got, found, want)
		}
	}
}
