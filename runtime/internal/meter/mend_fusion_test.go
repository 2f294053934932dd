package meter_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

// These tests are of the places where wazero's compiler makes one instruction of several.

// agreeWithInterpreter makes a function of each body, with the i32 locals 1 and 2 and the
// i64 locals 3 and 4, and calls it with the address of each 16 bytes of the words.
func agreeWithInterpreter(t *testing.T, bodies []string, words ...int32) {
	t.Helper()
	data, _ := binary.Append(nil, binary.LittleEndian, words)
	module := wasmtest.New().Func(0, 0, "").Global(1, true)
	module.Data = []wasm.Data{{Offset: wasmtest.Constant("i32.const 0"), Bytes: data}}
	for i, body := range bodies {
		module.Exports = append(module.Exports, wasm.Export{Name: fmt.Sprint(i), Index: uint32(len(module.Funcs))})
		module.Funcs = append(module.Funcs, wasm.Func{Type: 1, Locals: []byte{2, 2, wasm.I32, 2, wasm.I64}, Body: wasmtest.Assemble(body + " end")})
	}
	outcomes := func(m *machine) [][]string {
		instance, err := m.instantiate(module.Encode())
		if err != nil {
			t.Fatal(err)
		}
		all := make([][]string, len(bodies))
		for i := range bodies {
			for at := 0; at < len(data); at += 16 {
				if results, err := m.call(instance, fmt.Sprint(i), uint64(at)); err != nil {
					all[i] = append(all[i], cause(err))
				} else {
					all[i] = append(all[i], fmt.Sprint(uint32(results[0])))
				}
			}
		}
		return all
	}
	want := outcomes(newMachine(t, wazero.NewRuntimeConfigInterpreter(), nil))
	for i, got := range outcomes(newMachine(t, wazero.NewRuntimeConfig(), &ample)) {
		if !slices.Equal(got, want[i]) {
			t.Errorf("%s gives %q, want %q", strings.Join(strings.Fields(bodies[i]), " "), got, want[i])
		}
	}
}

// onMemory applies o to what lies at the address in local 0.
func (o operator) onMemory() (code string) {
	for i, kind := range o.operands {
		code += fmt.Sprintln("local.get 0", loads[kind], 8*i)
	}
	return code + o.String() + " "
}

func isIntegerComparison(o operator) bool {
	return o.op >= 0x46 && o.op <= 0x4f || o.op >= 0x51 && o.op <= 0x5a
}

var (
	mixedSigns = []int32{0, 0, 0, 0, 6, 6, 3, 3, -2, -2, -5, -5, 5, 0, 2, 0, -1, -1, 1, 1}
	zeros      = map[byte]string{wasm.I32: "i32.const 0 ", wasm.I64: "i64.const 0 "}
)

const branching = " if i32.const 7 return end i32.const 8"

func TestEveryIntegerResultComparesWithZero(t *testing.T) {
	all := operators(t)
	var bodies []string
	for _, comparison := range all {
		for _, o := range all {
			if isIntegerComparison(comparison) && o.result == comparison.operands[0] && o.operands[0] == o.result {
				zero := zeros[o.result]
				bodies = append(bodies,
					fmt.Sprint(zero, o.onMemory(), comparison, branching), fmt.Sprint(o.onMemory(), zero, comparison, branching))
			}
		}
	}
	if len(bodies) < 1000 {
		t.Fatalf("only %d functions were made", len(bodies))
	}
	agreeWithInterpreter(t, bodies, mixedSigns...)
}

func TestAMaskComparesWithZeroHoweverTheyMeet(t *testing.T) {
	var bodies []string
	for _, comparison := range slices.DeleteFunc(operators(t), func(o operator) bool { return !isIntegerComparison(o) }) {
		kind := comparison.operands[0]
		and, shift, spare, unset, viaGlobal := wasm.Op(0x71), "0x74", "1", "2", "global.set 0 global.get 0"
		if kind == wasm.I64 {
			and, shift, spare, unset, viaGlobal = 0x83, "0x86", "3", "4", ""
		}
		words := strings.NewReplacer("MASK", operator{and, []byte{kind, kind}, kind}.onMemory(), "ZERO", zeros[kind],
			"SHIFT", shift, "SPARE", spare, "UNSET", unset, "GLOBAL", viaGlobal, "COMPARE", comparison.String())
		for _, meeting := range []string{
			"local.get UNSET MASK COMPARE",
			"MASK local.get UNSET COMPARE",
			"MASK local.set SPARE ZERO local.get SPARE COMPARE",
			"MASK local.tee SPARE drop nop ZERO local.get SPARE COMPARE",
			"ZERO MASK local.tee SPARE COMPARE",
			"ZERO MASK ZERO SHIFT COMPARE",
			"ZERO ZERO SHIFT MASK COMPARE",
			"ZERO call 0 MASK COMPARE",
			"ZERO GLOBAL MASK COMPARE",
			"ZERO MASK GLOBAL COMPARE",
			"ZERO block end MASK COMPARE",
			"ZERO MASK memory.size drop ref.null drop COMPARE",
			"ZERO MASK COMPARE local.set 1 local.get 1",
			"MASK local.set SPARE block ZERO local.get SPARE COMPARE br_if 0 i32.const 9 return end i32.const 1",
		} {
			bodies = append(bodies, words.Replace(meeting)+branching)
		}
	}
	agreeWithInterpreter(t, bodies, mixedSigns...)
}

// After a call or a join, wazero adds the whole register of an address that it has checked
// to the memory's base. So nothing may leave bits in that register's upper half.
func TestEveryResultServesTwiceAsAnAddress(t *testing.T) {
	var makers, bodies []string
	for _, o := range operators(t) {
		if o.result == wasm.I32 {
			makers = append(makers, o.onMemory())
		}
	}
	for _, load := range append(narrowLoads[wasm.I32], "i32.load") {
		makers = append(makers, fmt.Sprintln("local.get 0", load, 0))
	}
	makers = append(makers, "local.get 0", "memory.size", "i32.const 0 memory.grow", "local.get 0 i64.load 0 local.tee 3 i32.wrap_i64",
		"local.get 0 v128.load 0 0xfd1f 0 0xbc", "local.get 0 v128.load 0 0xfd1f 1 0xbc")
	for _, maker := range makers {
		for _, between := range []string{"call 0", "block local.get 0 br_if 0 end", "local.get 0 if else end", "loop end"} {
			bodies = append(bodies, fmt.Sprintln(maker, "local.tee 1 i32.load 0", between, "local.get 1 i32.load 0 i32.add"))
		}
	}
	// Some make small results of wide operands, and some wrap around.
	agreeWithInterpreter(t, bodies, 16, 3, 4, 5, -4, -1, 12, -1, 1<<30, 7, 4, 9, 1<<24, 0x41f00000, 1, 1, 1, 1, 1, 1)
}
