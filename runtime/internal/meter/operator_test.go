package meter_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

var (
	numberTypes = []byte{wasm.V128, wasm.I32, wasm.I64, wasm.F32, wasm.F64}

	loads  = map[byte]string{wasm.I32: "i32.load", wasm.I64: "i64.load", wasm.F32: "0x2a00", wasm.F64: "0x2b00", wasm.V128: "v128.load"}
	stores = map[byte]string{wasm.I32: "i32.store", wasm.I64: "i64.store", wasm.F32: "0x3800", wasm.F64: "0x3900", wasm.V128: "v128.store"}
)

// An operator is an instruction that makes one value of its operands.
type operator struct {
	op       wasm.Op
	operands []byte
	result   byte
}

func (o operator) String() string {
	switch {
	case o.op == 0xfd0d:
		return "0xfd0d 0 17 2 19 4 21 6 23 8 25 10 27 12 29 14 31" // the lanes of a shuffle
	case o.op >= 0xfd15 && o.op <= 0xfd22:
		return fmt.Sprintf("0x%x 1", uint16(o.op)) // a lane
	case o.op > 0xff:
		return fmt.Sprintf("0x%x %d", byte(o.op>>8), byte(o.op))
	}
	return fmt.Sprintf("0x%x", byte(o.op))
}

// operators finds each one's types by trying which of them validate.
func operators(t testing.TB) (all []operator) {
	for _, kind := range numberTypes {
		all = append(all, operator{0x1b, []byte{kind, kind, wasm.I32}, kind}) // select
	}
	for _, span := range [][2]wasm.Op{{0x45, 0xc4}, {0xfc00, 0xfc07}, {0xfd0d, 0xfd53}, {0xfd5e, 0xfdff}} {
		for op := span[0]; op <= span[1]; op++ {
			valid := func(before string, params []byte, result byte) bool {
				m := wasmtest.New()
				m.Types = []wasm.FuncType{{Params: params, Results: []byte{result}}}
				m.Funcs = []wasm.Func{{Locals: []byte{0}, Body: wasmtest.Assemble(fmt.Sprintln(before, operator{op: op}, "end"))}}
				_, err := wasm.Load(t.Context(), m.Encode(), wasmtest.MaxComplexity)
				return err == nil
			}
			at := slices.IndexFunc(numberTypes, func(result byte) bool { return valid("unreachable", nil, result) })
			if at < 0 {
				continue
			}
			for _, kind := range numberTypes {
				for _, operands := range slices.CompactFunc([][]byte{{kind}, {kind, kind}, {wasm.V128, kind}, {kind, kind, kind}}, slices.Equal) {
					if valid(wasmtest.Repeat(len(operands), "local.get #"), operands, numberTypes[at]) {
						all = append(all, operator{op, operands, numberTypes[at]})
					}
				}
			}
		}
	}
	return all
}
