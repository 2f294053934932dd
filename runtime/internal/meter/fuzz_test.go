package meter_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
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
		if len(module.Memories) == 0 || module.Memories[0].Min <= fuzzPages {
			compareRuns(t, module)
		}
	})
}

func compareRuns(t *testing.T, module *wasm.Module) {
	small := limits{slice: 7, fuel: 20_000, stack: 1 << 20, growth: fuzzPages}
	large := small
	large.slice = 5_000
	steps, fuel := exercise(t, module, &small, fuzzCalls)
	if otherSteps, otherFuel := exercise(t, module, &large, fuzzCalls); !slices.Equal(steps, otherSteps) || fuel != otherFuel {
		t.Fatalf("small slices give %q for %d units, and large ones %q for %d", steps, fuel, otherSteps, otherFuel)
	}
	// Plain wazero cannot be stopped, so it goes only as far as is known to end.
	if plain, _ := exercise(t, module, nil, len(steps)); !slices.Equal(steps, plain) {
		t.Fatalf("metered gives %q, and plain %q", steps, plain)
	}
}

// exercise instantiates a module and calls its exports. It describes each such
// step, up to the first that meets a limit.
func exercise(t *testing.T, module *wasm.Module, limits *limits, most int) (steps []string, fuel int64) {
	if most == 0 {
		return nil, 0
	}
	m := newMachine(t, wazero.NewRuntimeConfig(), limits)
	m.supplyFunctions(module)
	instance, err := m.instantiate(module.Bare)
	if metLimit(err) {
		return nil, m.fuel()
	} else if err != nil {
		return []string{cause(err)}, m.fuel()
	}
	steps = []string{memorySum(module, instance)}
	for _, export := range module.Exports {
		if export.Kind != wasm.KindFunc || int(export.Index) < module.Imported(wasm.KindFunc) || len(steps) == most {
			continue
		}
		signature := module.Signature(export.Index)
		results, err := m.call(instance, export.Name, arguments(signature.Params, uint64(len(steps)%4))...)
		switch {
		case metLimit(err):
			return steps, m.fuel()
		case err != nil:
			steps = append(steps, cause(err)+memorySum(module, instance))
		case slices.Contains(signature.Results, wasm.FuncRef):
			steps = append(steps, memorySum(module, instance)) // a reference is an address, new in each run
		default:
			steps = append(steps, fmt.Sprint(significant(signature.Results, results), memorySum(module, instance)))
		}
	}
	return steps, m.fuel()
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

func memorySum(module *wasm.Module, instance api.Module) string {
	if len(module.Memories) == 0 {
		return ""
	}
	content, _ := instance.Memory().Read(0, instance.Memory().Size())
	return fmt.Sprintf(" memory %.8x", sha256.Sum256(content))
}
