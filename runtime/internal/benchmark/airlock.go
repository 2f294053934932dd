package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/sqlite"
)

// An agent is a guest on a runtime of its own, with every guard on.
type agent struct {
	runtime *runtime.Runtime
	loaded  abi.Agent
	allow   []string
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

// loadChat gives an entry of chatguest a model over HTTP, and perhaps a journal in a new SQLite file.
func (b *bench) loadChat(ctx context.Context, entry, url string, journal bool) (*agent, error) {
	model, err := openai.New(openai.Options{Model: modelName, BaseURL: url})
	if err != nil {
		return nil, err
	}
	options := runtime.Options{Model: model}
	if journal {
		folder, err := os.MkdirTemp(b.scratch, "store-")
		if err != nil {
			return nil, err
		}
		opened, err := sqlite.Open(filepath.Join(folder, "runs.db"), store.Options{})
		if err != nil {
			return nil, err
		}
		b.onClose(func() { _ = opened.Close() })
		options.Journal = opened
	}
	a, err := b.load(ctx, chatGuest, options)
	if err != nil {
		return nil, err
	}
	a.loaded.Entry, a.allow = entry, []string{"Agent(child)"}
	return a, nil
}

func (a *agent) do(ctx context.Context, j job) error {
	result, err := a.runtime.Run(ctx, a.loaded, abi.Brief{Input: j.input}, runtime.RunOptions{Allow: a.allow})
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
