package meter_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

// afterACall applies o on one of two ways to a join, after a call has emptied the
// registers. The operands in old were loaded before, from the given one on and after
// so many other values, and the join wants them all back where they were.
func (o operator) afterACall(old, others int) wasm.Func {
	kinds := slices.Concat(slices.Repeat(o.operands[:1], others), o.operands)
	f := wasm.Func{Type: 1, Locals: []byte{byte(len(kinds))}}
	var before, operands, after string
	for i, kind := range kinds {
		f.Locals = append(f.Locals, 1, kind)
		load := fmt.Sprintln("i32.const 0", loads[kind], 16*(len(kinds)-i))
		if i < others || old>>(i-others)&1 == 1 {
			before += fmt.Sprintln(load, "local.set", 1+i)
			load = fmt.Sprintln("local.get", 1+i)
			after += fmt.Sprintln("i32.const 512", load, stores[kind], 0)
		}
		if i >= others {
			operands += load
		}
	}
	f.Body = wasmtest.Assemble(fmt.Sprintln(before, "local.get 0 if else call 0 i32.const 0", operands, o, stores[o.result], 0,
		"end", after, "i32.const 0 end"))
	return f
}

// Without the rewrite, wazero 1.12 fails this on amd64.
func TestEveryOperatorGivesOneResultWhereverItsOperandsWait(t *testing.T) {
	var numbers []byte
	for i := range 64 {
		numbers = binary.LittleEndian.AppendUint32(numbers, math.Float32bits(float32(i%3*4-3)*(1.37+float32(i)/50)))
	}
	all := operators(t)
	if len(all) < 350 {
		t.Fatalf("only %d operators were found", len(all))
	}
	m := newMachine(t, wazero.NewRuntimeConfig(), &ample)
	for _, o := range all {
		module := wasmtest.New().Func(0, 0, "")
		module.Data = []wasm.Data{{Offset: wasmtest.Constant("i32.const 16"), Bytes: numbers}}
		for old := range 1 << len(o.operands) {
			for others := range 4 {
				module.Exports = append(module.Exports, wasm.Export{Name: fmt.Sprintf("%03b after %d", old, others), Index: uint32(len(module.Funcs))})
				module.Funcs = append(module.Funcs, o.afterACall(old, others))
			}
		}
		instance, err := m.instantiate(module.Encode())
		if err != nil {
			t.Fatal(o, err)
		}
		outcomes := map[string][]string{}
		for _, export := range module.Exports {
			if export.Kind == wasm.KindFunc {
				_, err := m.call(instance, export.Name, 0)
				result, _ := instance.Memory().Read(0, 16)
				outcome := fmt.Sprintf("%x, trapped: %t", result, err != nil)
				outcomes[outcome] = append(outcomes[outcome], export.Name)
			}
		}
		if len(outcomes) != 1 {
			t.Errorf("%s gives %q", o, outcomes)
		}
	}
}
