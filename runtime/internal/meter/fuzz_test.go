package meter_test

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/guesttest"
	"github.com/airlock/airlock/runtime/internal/meter"
	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

// Small bounds keep each input quick.
const (
	fuzzComplexity = 20_000
	fuzzPages      = 16
	fuzzCalls      = 20
)

func FuzzRewrite(f *testing.F) {
	// The first modules of a script are its richest, and the rest mostly repeat each other.
	for _, path := range wasmtest.SpecFiles(f, "*.[0-2].wasm") {
		f.Add(readFile(f, path))
	}
	for _, overrun := range guesttest.Overruns(f) {
		f.Add(overrun.Module)
	}
	for seed := range uint64(8) {
		f.Add(generate(seed).Encode())
	}
	f.Fuzz(func(t *testing.T, binary []byte) {
		module, err := wasm.Load(t.Context(), binary, fuzzComplexity)
		var rewritten *meter.Rewritten
		if err == nil {
			rewritten, err = meter.Rewrite(module)
		}
		if err != nil {
			if failure, ok := errors.AsType[*abi.Failure](err); !ok || failure.Reason != abi.InvalidModule {
				t.Fatalf("the refusal is not invalid_module: %v", err)
			}
			return
		}
		// Custom sections cannot make a module invalid, though wazero refuses a broken one.
		compiler := newMachine(t, wazero.NewRuntimeConfig(), nil)
		for name, form := range map[string][]byte{"original": module.Bare, "rewritten": rewritten.Binary} {
			if _, err := compiler.runtime.CompileModule(compiler.ctx, form); err != nil {
				t.Fatalf("the %s module does not compile: %v", name, err)
			}
		}
		if len(module.Memories) == 0 || module.Memories[0].Min <= fuzzPages && !readsActiveSegment(module) {
			compareRuns(t, module)
		}
	})
}

// readsActiveSegment finds where plain wazero is no guide. It keeps the bytes of
// such a segment, which the specification drops once they are copied.
func readsActiveSegment(module *wasm.Module) bool {
	return slices.ContainsFunc(module.Funcs, func(f wasm.Func) bool {
		return slices.ContainsFunc(f.AppendInstrs(nil), func(in wasm.Instr) bool {
			return in.Op == wasm.OpMemoryInit && module.Data[in.Index].Mode == wasm.Active
		})
	})
}

func TestAnActiveSegmentIsEmptyOnceCopied(t *testing.T) {
	module := wasmtest.New().Run(0, "i32.const 8 i32.const 0 local.get 0 memory.init 0 0 i32.const 0 i32.load 0")
	module.Data, module.DataCount = []wasm.Data{{Offset: wasmtest.Constant("i32.const 0"), Bytes: []byte{7}}}, new(uint32(1))
	m := newMachine(t, wazero.NewRuntimeConfig(), &ample)
	if got, err := m.run(t, module, 0); got != 7 || err != nil {
		t.Errorf("reading no bytes gives %d, %v", got, err)
	}
	if _, err := m.run(t, module, 1); err == nil || cause(err) != "out of bounds memory access" {
		t.Errorf("reading a byte gives %v", err)
	}
}

// FuzzPrograms reaches what changing bytes hardly can: valid modules that run for long.
func FuzzPrograms(f *testing.F) {
	for seed := range byte(40) {
		f.Add(randomBytes(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		module := loadComposed(t, wasmtest.Compose(data))
		metered := compareRuns(t, module)
		if metered.limit != "" {
			return
		}
		counted := exercise(t, wazero.NewRuntimeConfigInterpreter(), loadComposed(t, withCounter(wasmtest.Compose(data))), nil, fuzzCalls)
		if counted.instance == nil {
			return // the start function trapped
		}
		if executed := int64(counted.instance.ExportedGlobal("executed").Get()); metered.fuel < executed {
			t.Fatalf("%d units were charged for %d instructions", metered.fuel, executed)
		}
	})
}

func randomBytes(seed byte) []byte {
	data := make([]byte, 200+20*int(seed))
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func loadComposed(t *testing.T, m *wasmtest.Module) *wasm.Module {
	module, err := wasm.Load(t.Context(), m.Encode(), 10*wasmtest.MaxComplexity)
	if err != nil {
		t.Fatalf("a composed module is refused: %v", err)
	}
	return module
}

// An outcome describes a module's instantiation, and then each call of an export.
type outcome struct {
	steps []string
	// limit describes the step that met one, and ended the exercise.
	limit    string
	fuel     int64
	instance api.Module
}

// compareRuns requires one outcome from plain wazero and from slices of any size.
func compareRuns(t *testing.T, module *wasm.Module) (metered outcome) {
	cache := wazero.NewCompilationCache()
	t.Cleanup(func() { _ = cache.Close(context.WithoutCancel(t.Context())) })
	config := wazero.NewRuntimeConfig().WithCompilationCache(cache)
	for i, slice := range []int64{0, 61, 1 << 20} {
		got := exercise(t, config, module, &limits{slice: slice, fuel: 200_000, stack: 1 << 20, growth: fuzzPages}, fuzzCalls)
		if i > 0 && (!slices.Equal(got.steps, metered.steps) || got.limit != metered.limit || got.fuel != metered.fuel) {
			t.Fatalf("slices of %d give %q, %q for %d units, and smaller ones %q, %q for %d",
				slice, got.steps, got.limit, got.fuel, metered.steps, metered.limit, metered.fuel)
		}
		metered = got
	}
	// Plain wazero cannot be stopped, so it goes only as far as is known to end.
	plain := exercise(t, config, module, nil, len(metered.steps))
	if !slices.Equal(metered.steps, plain.steps) {
		// Its compiler has a fault in select that the meter mends, so its interpreter decides.
		plain = exercise(t, wazero.NewRuntimeConfigInterpreter(), module, nil, len(metered.steps))
	}
	if !slices.Equal(metered.steps, plain.steps) {
		t.Fatalf("metered gives %q, and plain %q", metered.steps, plain.steps)
	}
	return metered
}

// Of several imports that fail, wazero names any one.
var linkError = regexp.MustCompile(`(?s)^(import |export |module\[|".*" is not exported).*`)

// exercise takes at most so many steps, in which it calls each export twice.
func exercise(t *testing.T, config wazero.RuntimeConfig, module *wasm.Module, limits *limits, most int) (o outcome) {
	if most == 0 {
		return o
	}
	m := newMachine(t, config, limits)
	m.supplyFunctions(module)
	instance, err := m.instantiate(module.Bare)
	if metLimit(err) {
		return outcome{limit: cause(err), fuel: m.fuel()}
	} else if err != nil {
		return outcome{steps: []string{linkError.ReplaceAllString(cause(err), "an import fails")}, fuel: m.fuel()}
	}
	o = outcome{steps: []string{describeState(module, instance)}, instance: instance}
	for _, export := range slices.Repeat(module.Exports, 2) {
		if export.Kind != wasm.KindFunc || int(export.Index) < module.Imported(wasm.KindFunc) || len(o.steps) == most || o.limit != "" {
			continue
		}
		signature := module.Signature(export.Index)
		results, err := m.call(instance, export.Name, arguments(signature.Params, uint64(len(o.steps)%4))...)
		switch state := describeState(module, instance); {
		case metLimit(err):
			o.limit = cause(err) + state
		case err != nil:
			o.steps = append(o.steps, cause(err)+state)
		case slices.Contains(signature.Results, wasm.FuncRef):
			o.steps = append(o.steps, state) // a reference is an address, new in each run
		default:
			o.steps = append(o.steps, fmt.Sprint(significant(signature.Results, results), state))
		}
	}
	o.fuel = m.fuel()
	return o
}

func metLimit(err error) bool {
	return errors.Is(err, errFuel) || errors.Is(err, errStack) || errors.Is(err, errGrowth)
}

// supplyFunctions offers each imported function, as one that returns zeros.
func (m *machine) supplyFunctions(module *wasm.Module) {
	suppliers := map[string]*wasmtest.Module{}
	for _, entry := range module.Imports {
		if suppliers[entry.Module] == nil {
			suppliers[entry.Module] = wasmtest.New()
			suppliers[entry.Module].Types = module.Types
		}
		supplier := suppliers[entry.Module]
		if _, taken := supplier.Export(entry.Name); taken || entry.Kind != wasm.KindFunc {
			continue
		}
		signature := module.Signature(entry.Index)
		f := wasm.Func{Type: module.Funcs[entry.Index].Type, Locals: wasmtest.Assemble(fmt.Sprint(len(signature.Results)))}
		body := ""
		for i, result := range signature.Results {
			f.Locals = append(f.Locals, 1, result)
			body += fmt.Sprint(" local.get ", len(signature.Params)+i)
		}
		f.Body = wasmtest.Assemble(body + " end")
		supplier.Exports = append(supplier.Exports, wasm.Export{Name: entry.Name, Index: uint32(len(supplier.Funcs))})
		supplier.Funcs = append(supplier.Funcs, f)
	}
	for name, supplier := range suppliers {
		// A supplier that fails leaves a link error, the same in every run.
		if instance, err := m.runtime.InstantiateWithConfig(m.ctx, supplier.Encode(), anonymous); err == nil {
			m.named[name] = instance
		}
	}
}

func arguments(params []byte, number uint64) (words []uint64) {
	for _, param := range params {
		switch param {
		case wasm.FuncRef:
			words = append(words, 0)
		case wasm.V128:
			words = append(words, number, number)
		default:
			words = append(words, number)
		}
	}
	return words
}

// significant clears the upper half of 32-bit results, which wazero leaves undefined.
func significant(types []byte, words []uint64) []uint64 {
	at := 0
	for _, t := range types {
		switch t {
		case wasm.I32, wasm.F32:
			words[at] = uint64(uint32(words[at]))
		case wasm.V128:
			at++
		}
		at++
	}
	return words
}

// describeState covers the exported globals and the memory.
func describeState(module *wasm.Module, instance api.Module) (state string) {
	for _, export := range module.Exports {
		if export.Kind == wasm.KindGlobal && module.Globals[export.Index].Type != wasm.FuncRef {
			value := instance.ExportedGlobal(export.Name).Get()
			state += fmt.Sprint(" ", significant([]byte{module.Globals[export.Index].Type}, []uint64{value})[0])
		}
	}
	if len(module.Memories) > 0 {
		content, _ := instance.Memory().Read(0, instance.Memory().Size())
		state += fmt.Sprintf(" memory %d %x", len(content), crc32.ChecksumIEEE(content))
	}
	return state
}
