package meter_test

import (
	"bytes"
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/airlock/airlock/runtime/internal/meter"
	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

// recursive returns a module whose run does body, in which call 3 is run itself.
// Function 0 does nothing, 1 makes 500 vectors and 2 takes them. Its locals
// from 1 on are of the given type.
func recursive(locals int, localType byte, body string) *wasmtest.Module {
	m := wasmtest.New().Func(0, 0, "")
	if vectors := bytes.Repeat([]byte{wasm.V128}, 500); localType == wasm.V128 {
		m.Types = append(m.Types, wasm.FuncType{Results: vectors}, wasm.FuncType{Params: vectors})
		m.Func(2, 0, wasmtest.Repeat(len(vectors), "i32.const 0 v128.load 0")).Func(3, 0, "")
	} else {
		m.Func(0, 0, "").Func(0, 0, "")
	}
	m.Run(locals, "local.get 0 call 3 drop "+body+" local.get 0")
	declaration := m.Funcs[3].Locals
	declaration[len(declaration)-1] = localType
	return m
}

func largeFrames() map[string]*wasmtest.Module {
	repeat := wasmtest.Repeat
	// eachLocal repeats text for the locals from 1 to 100.
	eachLocal := func(text string) string {
		return strings.TrimPrefix(repeat(101, text), repeat(1, text))
	}
	load, store := eachLocal("local.get 0 v128.load # local.set #"), eachLocal("local.get 0 local.get # v128.store #")
	// Only the declaration of its locals shows that this one holds vectors.
	declared := recursive(2, wasm.I64, "local.get 1"+repeat(2000, "local.get 2 local.get 0 select call 0")+
		"local.set 1 loop local.get 1 local.get 2 local.get 0 select local.set 1 local.get 0 br_if 0 end")
	declared.Funcs[3].Locals = []byte{1, 2, wasm.V128}
	return map[string]*wasmtest.Module{
		"declared": declared,
		"none":     recursive(0, wasm.I64, ""),
		"locals":   recursive(100, wasm.V128, load+"call 0"+store),
		"reused":   recursive(1, wasm.I64, repeat(2000, "local.get 0 i64.load 0 local.set 1 call 0 local.get 0 local.get 1 i64.store 0")),
		"operands": recursive(0, wasm.I64, "local.get 0 local.get 0 i64.load 0"+repeat(2000, "local.get 0 i64.load 0 call 0 i64.add")+"i64.store 0"),
		"tall":     recursive(0, wasm.V128, repeat(20, "local.get 0"+repeat(200, "local.get 0 v128.load #")+repeat(199, "i32x4.add")+"v128.store 0")),
		"results":  recursive(0, wasm.V128, repeat(20, "call 1 call 0 call 2")),
		"joins":    recursive(100, wasm.V128, repeat(100, "local.get 0 if")+load+repeat(100, "end call 0")+store),
		"loops":    recursive(100, wasm.V128, repeat(20, "loop call 0")+store+load+repeat(20, "local.get 0 br_if 0 end")+store),
		"addresses": recursive(100, wasm.I32, repeat(20,
			eachLocal("local.get # i32.load 0 drop")+eachLocal("local.get # i32.const 0 i32.store 0")+"call 0")),
		"globals": recursive(0, wasm.I64, repeat(20, "call 0"+repeat(100, "global.get # i32.const 0 i32.store 0"))).Global(100, true),
	}
}

// Where a recorded run overflows depends on these. Changing one means raising meter.Version.
func TestStackWeightsOfVersion1(t *testing.T) {
	frames := largeFrames()
	for name, want := range map[string]int64{"none": 85, "locals": 5518, "results": 169_425, "joins": 165_917} {
		// Nothing is granted, so the first frame leaves the counter at minus its weight.
		m := newMachine(t, wazero.NewRuntimeConfig(), &limits{fuel: 1 << 30})
		instance, err := m.instantiate(frames[name].Encode())
		if err != nil {
			t.Fatal(err)
		}
		_, err = instance.ExportedFunction("run").Call(m.ctx, 0)
		if got := -int64(instance.ExportedGlobal(meter.StackExport).Get()); got != want || !errors.Is(err, errStack) {
			t.Errorf("%s: weighs %d, want %d; ended with %.40v", name, got, want, err)
		}
	}
}

func TestStackLimitBoundsTheRealStack(t *testing.T) {
	const limit = 4 << 20
	for name, module := range largeFrames() {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, wazero.NewRuntimeConfig(), &limits{slice: 1 << 20, fuel: 1 << 40, stack: limit})
			instance, err := m.instantiate(module.Encode())
			if err != nil {
				t.Fatal(err)
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err = m.call(instance, "run", 0)
			runtime.ReadMemStats(&after)
			// wazero doubles its stack, so the last is about twice the need at most, and all together four times.
			if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, errStack) || allocated > 5*limit {
				t.Errorf("allocated %d bytes under a limit of %d, and ended with %.40v", allocated, limit, err)
			}
		})
	}
}
