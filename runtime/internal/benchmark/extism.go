package main

import (
	"context"
	"errors"
	"time"

	extism "github.com/extism/go-sdk"
)

// A plugin is compiled once, as Extism's documentation advises.
type plugin struct{ compiled *extism.CompiledPlugin }

// loadPlugin with a timeout of 0 sets no guard at all. The guest's host call lasts as long as wait.
func (b *bench) loadPlugin(ctx context.Context, timeout time.Duration, wait func()) (plugin, error) {
	module, err := b.module(ctx, extismGuest)
	if err != nil {
		return plugin{}, err
	}
	config, err := b.wazeroConfig()
	if err != nil {
		return plugin{}, err
	}
	manifest := extism.Manifest{Wasm: []extism.Wasm{extism.WasmData{Data: module}}, Timeout: uint64(timeout.Milliseconds())}
	hostCall := extism.NewHostFunctionWithStack("wait", func(context.Context, *extism.CurrentPlugin, []uint64) { wait() }, nil, nil)
	compiled, err := extism.NewCompiledPlugin(ctx, manifest, extism.PluginConfig{EnableWasi: true, RuntimeConfig: config}, []extism.HostFunction{hostCall})
	if err == nil {
		b.onClose(func() { _ = compiled.Close(ctx) })
	}
	return plugin{compiled}, err
}

func (p plugin) do(ctx context.Context, j job) error {
	instance, err := p.compiled.Instance(ctx, extism.PluginInstanceConfig{})
	if err != nil {
		return err
	}
	_, output, err := instance.CallWithContext(ctx, "run", j.input)
	return j.check(output, errors.Join(err, instance.Close(ctx)))
}

// onExtism times whole runs.
func (b *bench) onExtism(ctx context.Context, name string, timeout time.Duration, j job, runs int) *contender {
	return peer(name, func() (trial, error) {
		p, err := b.loadPlugin(ctx, timeout, nil)
		return b.meanTime(runs, func(ctx context.Context) error { return p.do(ctx, j) }), err
	})
}
