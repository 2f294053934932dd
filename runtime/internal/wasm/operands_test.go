package wasm

import (
	"slices"
	"testing"
)

// After unreachable, an instruction finds any operands that it wants. So the
// function is valid exactly if its result is the instruction's.
func TestResultTypesAreThoseThatWazeroValidates(t *testing.T) {
	immediates := map[immediate]int{
		oneIndex: 1, twoIndexes: 2, memoryArg: 2, memoryArgAndLane: 3, memoryIndex: 1, twoMemoryIndexes: 2, indexAndMemory: 2,
		int32Value: 1, int64Value: 1, oneByte: 1, fourBytes: 4, eightBytes: 8, sixteenBytes: 16,
	}
	checked := 0
	for _, op := range spans(opTableGet, 0xc4, opRefIsNull, opRefIsNull, 0xfc00, OpTableFill, 0xfd00, 0xfdff) {
		body := Code{}.Op(opUnreachable, op)
		if op > 0xff {
			body = Code{}.Op(opUnreachable, op>>8).uint(int(byte(op)))
		}
		body = append(body, make([]byte, immediates[op.info().immediate])...).Op(OpEnd)
		// Those that validate with none are no instructions.
		for _, results := range [][]byte{nil, {I32}, {I64}, {FuncRef}, {F32}, {F64}, {V128}} {
			m := &Module{
				Types: []FuncType{{Results: results}}, Funcs: []Func{{Locals: []byte{0}, Body: body}},
				Memories: []Bounds{{Min: 1}}, Tables: []Table{{Type: FuncRef}},
				Elements: []Element{{Type: FuncRef, Mode: Passive}}, Data: []Data{{Mode: Passive}}, DataCount: new(uint32(1)),
			}
			if m.Bare = m.Encode(); m.validate(t.Context()) != nil {
				continue
			}
			if len(results) > 0 && !slices.Contains([]byte{F32, F64, V128}, results[0]) {
				results = []byte{otherType}
			}
			if got, makes := op.result(); makes != (len(results) > 0) || makes && got != results[0] {
				t.Errorf("0x%x makes %x, and result says %x, %v", op, results, got, makes)
			}
			checked++
			break
		}
	}
	if want := 159 + 1 + 18 + 236; checked != want {
		t.Errorf("%d instructions were checked, want %d", checked, want)
	}
}
