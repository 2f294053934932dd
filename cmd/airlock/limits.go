package main

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/runtime"
)

func registerLimits(flags *pflag.FlagSet, limits *abi.Limits) {
	defaults := runtime.Defaults().Limits
	flags.Var(count(&limits.Tokens, defaults.Tokens), "tokens", "limit the tokens of the whole tree")
	flags.Var(count(&limits.Window, defaults.Window), "window", "limit the tokens of one model call")
	flags.Var(&limitFlag[float64]{&limits.Cost, "USD", "", parseDollars}, "cost", "limit the cost of the whole tree, in place of the default token limit")
	flags.Var(count(&limits.Fuel, defaults.Fuel), "fuel", "limit the computing of the whole tree")
	flags.Var(size(&limits.Memory, defaults.Memory), "memory", "limit the memory of one instance")
	flags.Var(&limitFlag[time.Duration]{&limits.Timeout, "TIME", defaults.Timeout.String(), parseTime}, "timeout", "limit the run's time")
	flags.Var(count(&limits.ModelCalls, defaults.ModelCalls), "model-calls", "limit the model calls of the whole tree")
	flags.Var(count(&limits.ToolCalls, defaults.ToolCalls), "tool-calls", "limit the tool calls of the whole tree")
	flags.Var(count(&limits.Depth, defaults.Depth), "depth", "limit the generations of children")
	flags.Var(count(&limits.Children, defaults.Children), "children", "limit the children of the whole tree")
	flags.Var(positive{count(&limits.Parallel, defaults.Parallel)}, "parallel", "limit how many of an agent's children run at once")
}

func registerBounds(flags *pflag.FlagSet, options *runtime.Options) {
	defaults := runtime.Defaults()
	for _, bound := range []struct {
		name, usage string
		flag        *limitFlag[int64]
	}{
		{"pool", "the memory of all instances", size(&options.Pool, defaults.Pool)},
		{"stack", "the call stack of one instance", size(&options.Stack, defaults.Stack)},
		{"max-module", "the size of a module", size(&options.MaxModule, defaults.MaxModule)},
		{"max-brief", "the size of a brief", size(&options.MaxBrief, defaults.MaxBrief)},
		{"max-request", "the size of a request or a tool's reply", size(&options.MaxRequest, defaults.MaxRequest)},
		{"max-result", "the size of a result", size(&options.MaxResult, defaults.MaxResult)},
		{"max-artifacts", "the size of an agent's artifacts", size(&options.MaxArtifacts, defaults.MaxArtifacts)},
		{"max-complexity", "a function's cost to compile", count(&options.MaxComplexity, defaults.MaxComplexity)},
		{"init-fuel", "the computing of a module's initialisation", count(&options.InitFuel, defaults.InitFuel)},
	} {
		flags.Var(positive{bound.flag}, bound.name, "bound "+bound.usage)
	}
	// Files are read under these two before the runtime exists.
	options.MaxModule, options.MaxBrief = defaults.MaxModule, defaults.MaxBrief
}

// registerMaxModule is for the commands that handle a module without running it.
func registerMaxModule(flags *pflag.FlagSet, maxModule *int64) {
	*maxModule = runtime.Defaults().MaxModule
	flags.Var(positive{size(maxModule, *maxModule)}, "max-module", "bound the size of a module")
}

// A limitFlag leaves its target unset unless it is given, and takes 0 to mean none at all.
type limitFlag[T ~int64 | ~float64] struct {
	target *T
	// text is the default, until the flag is given.
	kind, text string
	parse      func(string) (T, error)
}

func (f *limitFlag[T]) Type() string   { return f.kind }
func (f *limitFlag[T]) String() string { return f.text }

func (f *limitFlag[T]) Set(text string) error {
	f.text = strings.TrimSpace(text)
	value, err := f.parse(f.text)
	switch {
	case err != nil:
		return err
	case value < 0:
		return errors.New("a limit cannot be negative")
	case value == 0:
		value = abi.None
	}
	*f.target = value
	return nil
}

type positive struct{ *limitFlag[int64] }

func (p positive) Set(text string) error {
	err := p.limitFlag.Set(text)
	if err == nil && *p.target == abi.None {
		return errors.New("it must be more than 0")
	}
	*p.target = min(*p.target, math.MaxInt64/4)
	return err
}

func count(target *int64, fallback int64) *limitFlag[int64] {
	return &limitFlag[int64]{target, "N", display.Number(fallback), parseCount}
}

func size(target *int64, fallback int64) *limitFlag[int64] {
	return &limitFlag[int64]{target, "SIZE", abi.Size(fallback).String(), func(text string) (int64, error) {
		bytes, err := abi.ParseSize(text)
		if err == nil && bytes == 0 && strings.ContainsAny(text, "123456789") {
			err = errors.New("it is less than a byte: give a size such as 64MiB")
		}
		return int64(bytes), err
	}}
}

// A comma counts only between groups of three: "1,5" could mean one and a half.
var groupedDigits = regexp.MustCompile(`^\d{1,3}(,\d{3})+$`)

func parseCount(text string) (int64, error) {
	if groupedDigits.MatchString(text) {
		text = strings.ReplaceAll(text, ",", "")
	}
	text = strings.NewReplacer("_", "", "k", "e3", "K", "e3", "m", "e6", "M", "e6").Replace(text)
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return whole, nil
	}
	value, err := strconv.ParseFloat(text, 64)
	// "20.000" could mean twenty thousand.
	pointed := strings.Contains(text, ".") && !strings.ContainsAny(text, "eE")
	if err != nil || pointed || value != math.Trunc(value) || math.Abs(value) >= math.MaxInt64 {
		return 0, errors.New("it is not a whole number such as 20000, 20k or 2e4")
	}
	return int64(value), nil
}

func parseDollars(text string) (float64, error) {
	value, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, errors.New("it is not a number of US dollars such as 0.50")
	}
	return value, nil
}

func parseTime(text string) (time.Duration, error) {
	value, err := time.ParseDuration(text)
	if err != nil {
		return 0, errors.New("it is not a time such as 30s, 5m or 1h30m")
	}
	return value, nil
}
