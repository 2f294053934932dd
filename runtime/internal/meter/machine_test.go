package meter_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/airlock/airlock/runtime/internal/meter"
	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

var (
	errFuel   = errors.New("out of fuel")
	errStack  = errors.New("stack overflow")
	errGrowth = errors.New("grown too far")
)

// limits are a metered machine's. A slice of 0 grants only what is owed.
type limits struct{ slice, fuel, stack, growth int64 }

var ample = limits{slice: 50, fuel: 1 << 50, stack: 16 << 20, growth: 1 << 40}

var anonymous = wazero.NewModuleConfig().WithName("").WithStartFunctions()

// A machine runs modules as they are or, if it has limits, metered as in the engine.
type machine struct {
	ctx     context.Context
	runtime wazero.Runtime
	limits  *limits
	// named holds the instances that others can import from.
	named   map[string]api.Module
	granted map[api.Module]*grant

	refuels, grown int64
}

type grant struct {
	fuelCounter, stackCounter api.MutableGlobal
	fuel, stack               int64
}

func newMachine(t testing.TB, config wazero.RuntimeConfig, limits *limits) *machine {
	t.Helper()
	m := &machine{limits: limits, named: map[string]api.Module{}, granted: map[api.Module]*grant{}}
	m.ctx = experimental.WithImportResolver(context.WithoutCancel(t.Context()), func(name string) api.Module { return m.named[name] })
	m.runtime = wazero.NewRuntimeWithConfig(m.ctx, config.WithDebugInfoEnabled(false))
	t.Cleanup(func() { _ = m.runtime.Close(m.ctx) })
	if limits == nil {
		return m
	}
	_, err := m.runtime.NewHostModuleBuilder(meter.ImportModule).
		NewFunctionBuilder().WithGoModuleFunction(api.GoModuleFunc(m.refuel), nil, nil).Export(meter.RefuelImport).
		NewFunctionBuilder().WithFunc(m.grow).Export(meter.GrowMemoryImport).
		NewFunctionBuilder().WithFunc(m.grow).Export(meter.GrowTableImport).
		Instantiate(m.ctx)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func (m *machine) refuel(_ context.Context, caller api.Module, _ []uint64) {
	g := m.granted[caller]
	if g == nil {
		g = &grant{
			fuelCounter:  caller.ExportedGlobal(meter.FuelExport).(api.MutableGlobal),
			stackCounter: caller.ExportedGlobal(meter.StackExport).(api.MutableGlobal),
		}
		m.granted[caller] = g
	}
	m.refuels++
	topUp(g.fuelCounter, &g.fuel, m.limits.slice, m.limits.fuel, errFuel)
	topUp(g.stackCounter, &g.stack, 0, m.limits.stack, errStack)
}

func topUp(counter api.MutableGlobal, granted *int64, slice, limit int64, exhausted error) {
	left := int64(counter.Get())
	if left >= 0 {
		return
	}
	more := min(slice-left, limit-*granted)
	if left+more < 0 {
		panic(exhausted)
	}
	*granted += more
	counter.Set(uint64(left + more))
}

func (m *machine) grow(_ context.Context, by uint32) uint32 {
	if m.grown += int64(by); m.grown > m.limits.growth {
		panic(errGrowth)
	}
	return by
}

// fuel returns all that has been charged.
func (m *machine) fuel() (charged int64) {
	for _, g := range m.granted {
		charged += g.fuel - int64(g.fuelCounter.Get())
	}
	return charged
}

func rewrite(ctx context.Context, binary []byte) (*meter.Rewritten, error) {
	module, err := wasm.Load(ctx, binary, wasmtest.MaxComplexity)
	if err != nil {
		return nil, err
	}
	return meter.Rewrite(module)
}

func (m *machine) instantiate(binary []byte) (api.Module, error) {
	rewritten := &meter.Rewritten{Binary: binary}
	if m.limits != nil {
		var err error
		if rewritten, err = rewrite(m.ctx, binary); err != nil {
			return nil, err
		}
	}
	compiled, err := m.runtime.CompileModule(m.ctx, rewritten.Binary)
	if err != nil {
		return nil, err
	}
	instance, err := m.runtime.InstantiateModule(m.ctx, compiled, anonymous)
	if err != nil {
		return nil, err
	}
	for _, segment := range rewritten.Data {
		if !instance.Memory().Write(segment.Offset, segment.Bytes) {
			return nil, errors.New("a lifted segment does not fit")
		}
	}
	if instance.ExportedFunction(meter.StartExport) != nil {
		_, err = m.call(instance, meter.StartExport)
	}
	return instance, err
}

// call also fails if a function returns without giving back all its stack.
func (m *machine) call(instance api.Module, name string, args ...uint64) ([]uint64, error) {
	results, err := instance.ExportedFunction(name).Call(m.ctx, args...)
	for _, g := range m.granted {
		if kept := g.stack - int64(g.stackCounter.Get()); kept != 0 && err == nil {
			err = fmt.Errorf("%q returned and kept %d bytes of stack", name, kept)
		}
		g.stackCounter.Set(uint64(g.stack))
	}
	return results, err
}

// run instantiates a module and calls its export "run".
func (m *machine) run(t testing.TB, module *wasmtest.Module, arg uint64) (uint32, error) {
	t.Helper()
	instance, err := m.instantiate(module.Encode())
	if err != nil {
		t.Fatal(err)
	}
	results, err := m.call(instance, "run", arg)
	if err != nil {
		return 0, err
	}
	return uint32(results[0]), nil
}

// cause drops the parts of an error that name functions by their index, which metering moves.
func cause(err error) string {
	if errors.Is(err, errStack) {
		return errStack.Error()
	}
	text, _, _ := strings.Cut(err.Error(), "\n")
	if _, trap, found := strings.Cut(text, "wasm error: "); found {
		return trap
	}
	if _, trap, found := strings.Cut(text, " failed: "); found && strings.HasPrefix(text, "start ") {
		return trap
	}
	return text
}
