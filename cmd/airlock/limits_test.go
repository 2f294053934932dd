package main

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/airlock/airlock/abi"
)

func parseLimits(args ...string) (limits abi.Limits, err error) {
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	registerLimits(flags, &limits)
	err = flags.Parse(args)
	return limits, err
}

func TestLimitsAsPeopleTypeThem(t *testing.T) {
	for arg, want := range map[string]abi.Limits{
		"--tokens=20,000": {Tokens: 20_000}, "--tokens=20_000": {Tokens: 20_000}, "--tokens=2e4": {Tokens: 20_000},
		"--tokens=1.1k": {Tokens: 1100}, "--tokens= 1.5M ": {Tokens: 1_500_000}, "--tokens=010": {Tokens: 10},
		"--cost=$0.50": {Cost: 0.5}, "--cost=0": {Cost: abi.None},
		"--memory=1.5 gb": {Memory: 1_500_000_000}, "--timeout=1m30s": {Timeout: 90 * time.Second},
	} {
		if got, err := parseLimits(arg); err != nil || got != want {
			t.Errorf("%s gave %+v, %v", arg, got, err)
		}
	}
	for arg, want := range map[string]string{
		"--tokens=1,5": "whole number", "--tokens=1.5": "whole number", "--tokens=20.000": "whole number", "--tokens=": "whole number",
		"--tokens=1e30": "whole number", "--tokens=NaN": "whole number", "--tokens=-1": "negative",
		"--cost=0,50": "US dollars", "--cost=inf": "US dollars", "--cost=-1": "negative",
		"--memory=lots": "such as 64MiB", "--memory=0.5": "such as 64MiB", "--timeout=30": "such as 30s", "--timeout=-1s": "negative",
	} {
		if _, err := parseLimits(arg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want an error with %q", arg, err, want)
		}
	}
}
