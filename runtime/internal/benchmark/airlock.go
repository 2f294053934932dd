package main

import (
	"context"
	"path/filepath"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
)

// An agent is a guest on a runtime of its own, with every guard on.
type agent struct {
	runtime *runtime.Runtime
	loaded  abi.Agent
	options runtime.RunOptions
}

func (b *bench) load(ctx context.Context, g guest, options runtime.Options) (*agent, error) {
	module, err := b.module(ctx, g)
	if err != nil {
		return nil, err
	}
	options.CacheDir = filepath.Join(b.scratch, "airlock-cache")
	r, err := runtime.New(options)
	if err != nil {
		return nil, err
	}
	b.onClose(r.Close)
	loaded, err := r.Load(ctx, module)
	return &agent{runtime: r, loaded: loaded}, err
}

func (a *agent) do(ctx context.Context, j job) error {
	result, err := a.runtime.Run(ctx, a.loaded, abi.Brief{Input: j.input}, a.options)
	if err == nil && result.Failure != nil {
		return result.Failure
	}
	return j.check(result.Output, err)
}

// onAirlock times whole runs, with the default limits and no journal.
func (b *bench) onAirlock(ctx context.Context, g guest, j job, runs int) *contender {
	return ours("Airlock", func() (trial, error) {
		a, err := b.load(ctx, g, runtime.Options{})
		return b.meanTime(runs, func(ctx context.Context) error { return a.do(ctx, j) }), err
	})
}
