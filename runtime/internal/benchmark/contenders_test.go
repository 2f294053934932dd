// Package benchmark measures Airlock beside its peers, in one run, and reports ratios.
package benchmark

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	extism "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/build"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/benchmark/workload"
)

// A contender makes a new instance, has it do the workload, and closes it.
type contender func(workload.Input) (output []byte, err error)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// waitingModel holds a guest in its call for as long as wait takes.
type waitingModel struct{ wait func() }

func (waitingModel) Name() string { return "gpt-4" }

func (m waitingModel) Complete(context.Context, host.Prompt) (host.Completion, error) {
	m.wait()
	return host.Completion{}, nil
}

// onAirlock has every guard on, and the default limits.
func onAirlock(b *testing.B, wait func()) contender {
	ctx := b.Context()
	r := must(runtime.New(runtime.Options{Model: waitingModel{wait}}))
	b.Cleanup(r.Close)
	agent := must(r.Load(ctx, must(build.Go(ctx, "./airlockguest"))))
	return func(in workload.Input) ([]byte, error) {
		result, err := r.Run(ctx, agent, abi.Brief{Input: must(json.Marshal(in))}, runtime.RunOptions{})
		if err == nil && result.Failure != nil {
			err = result.Failure
		}
		return result.Output, err
	}
}

// onExtism compiles once, as its documentation advises. A timeout of 0 is no guard at all.
func onExtism(b *testing.B, timeout time.Duration, wait func()) contender {
	ctx := b.Context()
	manifest := extism.Manifest{
		Wasm:    []extism.Wasm{extism.WasmData{Data: must(build.Go(ctx, "./extismguest"))}},
		Timeout: uint64(timeout.Milliseconds()),
	}
	waitFunc := extism.NewHostFunctionWithStack("wait", func(context.Context, *extism.CurrentPlugin, []uint64) { wait() }, nil, nil)
	compiled := must(extism.NewCompiledPlugin(ctx, manifest, extism.PluginConfig{EnableWasi: true}, []extism.HostFunction{waitFunc}))
	b.Cleanup(func() { _ = compiled.Close(context.Background()) })
	return func(in workload.Input) ([]byte, error) {
		plugin, err := compiled.Instance(ctx, extism.PluginInstanceConfig{})
		if err != nil {
			return nil, err
		}
		_, output, err := plugin.CallWithContext(ctx, "run", must(json.Marshal(in)))
		return output, errors.Join(err, plugin.Close(ctx))
	}
}

// onPlainWazero runs Airlock's own guest as it was built, with no guard. It
// takes one run at a time, and tells how long airlock_run alone took.
func onPlainWazero(b *testing.B, took *time.Duration) contender {
	ctx := b.Context()
	plain := wazero.NewRuntime(ctx)
	b.Cleanup(func() { _ = plain.Close(context.Background()) })
	wasi_snapshot_preview1.MustInstantiate(ctx, plain)
	var reply []byte
	var result abi.Result
	call := func(_ context.Context, guest api.Module, pointer, length uint32) uint32 {
		encoded, _ := guest.Memory().Read(pointer, length)
		if request := must(abi.ParseRequest(encoded)); request.Op == abi.OpFinish {
			_ = json.Unmarshal(request.Result, &result)
		}
		return uint32(len(reply))
	}
	copyReply := func(_ context.Context, guest api.Module, pointer uint32) { guest.Memory().Write(pointer, reply) }
	must(plain.NewHostModuleBuilder(abi.ImportModule).
		NewFunctionBuilder().WithFunc(call).Export("call").
		NewFunctionBuilder().WithFunc(copyReply).Export("reply").Instantiate(ctx))
	compiled := must(plain.CompileModule(ctx, must(build.Go(ctx, "./airlockguest"))))
	return func(in workload.Input) ([]byte, error) {
		reply = must(json.Marshal(abi.Reply[abi.BriefReply]{OK: &abi.BriefReply{Brief: abi.Brief{Input: must(json.Marshal(in))}}}))
		guest := must(plain.InstantiateModule(ctx, compiled, wazero.NewModuleConfig().WithStartFunctions(abi.InitExport)))
		began := time.Now()
		_, err := guest.ExportedFunction(abi.RunExport).Call(ctx)
		*took = time.Since(began)
		return result.Output, errors.Join(err, guest.Close(ctx))
	}
}

// expect returns a function that runs a contender and checks its output against native Go's.
func expect(b *testing.B, in workload.Input) func(contender) {
	want := string(must(json.Marshal(must(workload.Do(in)))))
	return func(run contender) {
		if got, err := run(in); err != nil || string(got) != want {
			b.Errorf("the guest gave %s and %v, want %s", got, err, want)
		}
	}
}
