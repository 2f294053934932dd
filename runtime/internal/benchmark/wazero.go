package main

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
)

// onWazero runs an agent's module as it was built, with no guard. It times airlock_run alone.
func (b *bench) onWazero(ctx context.Context, g guest, j job) *contender {
	return peer("wazero, no guard", func() (trial, error) {
		module, err := b.module(ctx, g)
		if err != nil {
			return nil, err
		}
		config, err := b.wazeroConfig()
		if err != nil {
			return nil, err
		}
		// Growing copies nothing, as on Airlock, so that only the guards are compared.
		pages := uint32(runtime.Defaults().Limits.Memory >> 16)
		plain := wazero.NewRuntimeWithConfig(ctx, config.WithMemoryLimitPages(pages).WithMemoryCapacityFromMax(true))
		b.onClose(func() { _ = plain.Close(ctx) })
		wasi_snapshot_preview1.MustInstantiate(ctx, plain)
		// Every request gets the brief for a reply, and the last one is the result.
		var last struct{ Result abi.Result }
		brief := j.briefReply()
		call := func(_ context.Context, guest api.Module, pointer, length uint32) uint32 {
			request, _ := guest.Memory().Read(pointer, length)
			_ = json.Unmarshal(request, &last) // A bad one leaves no output.
			return uint32(len(brief))
		}
		reply := func(_ context.Context, guest api.Module, pointer uint32) { guest.Memory().Write(pointer, brief) }
		_, err = plain.NewHostModuleBuilder(abi.ImportModule).
			NewFunctionBuilder().WithFunc(call).Export("call").
			NewFunctionBuilder().WithFunc(reply).Export("reply").Instantiate(ctx)
		if err != nil {
			return nil, err
		}
		compiled, err := plain.CompileModule(ctx, module)
		return func(ctx context.Context) (float64, error) {
			instance, err := plain.InstantiateModule(withMappedMemory(ctx), compiled, wazero.NewModuleConfig().WithStartFunctions(abi.InitExport))
			if err != nil {
				return 0, err
			}
			last.Result = abi.Result{}
			began := b.now()
			_, err = instance.ExportedFunction(abi.RunExport).Call(ctx)
			took := b.now() - began
			return took, j.check(last.Result.Output, errors.Join(err, instance.Close(ctx)))
		}, err
	})
}

// wazeroConfig is the default, with a cache that spares the command from compiling a module twice.
func (b *bench) wazeroConfig() (wazero.RuntimeConfig, error) {
	cache, err := wazero.NewCompilationCacheWithDir(filepath.Join(b.scratch, "wazero-cache"))
	if err != nil {
		return nil, err
	}
	b.onClose(func() { _ = cache.Close(context.Background()) })
	return wazero.NewRuntimeConfig().WithCompilationCache(cache), nil
}
