package meter

import (
	"encoding/binary"
	"slices"

	"github.com/airlock/airlock/runtime/internal/wasm"
)

// These rewrites steer clear of faults in wazero's compiler, and cost no fuel.

// isolate gives a [wasm.Op.Fragile] instruction a basic block of its own. No call
// is in it and no join follows it, so no value asks for a particular register there.
func isolate(code wasm.Code, in wasm.Instr) wasm.Code {
	code = code.Valued(wasm.OpBlock, wasm.Void).Op(wasm.OpEnd)
	return append(code, in.Raw...).Valued(wasm.OpBlock, wasm.Void).Op(wasm.OpEnd)
}

// hideFromBranch follows a comparison with an instruction that leaves 0 and 1 as they are.
//
// Where a branch depends on how the result of an and compares with 0, wazero 1.12 takes
// the flags from the and. They are wrong if the 0 comes first, and on arm64 if the
// comparison is unsigned.
func hideFromBranch(code wasm.Code, comparison wasm.Instr) wasm.Code {
	const i32Extend8 = 0xc0
	return append(code, comparison.Raw...).Op(i32Extend8)
}

// The locals that a function with a select of floats or vectors gains after its own.
const (
	scratchCondition = iota
	scratch32
	scratch64
	scratch128
)

// withScratch adds those locals to a function's declaration.
func withScratch(locals []byte) []byte {
	groups, size := binary.Uvarint(locals)
	return slices.Concat(binary.AppendUvarint(nil, groups+3), locals[size:], []byte{2, wasm.I32, 1, wasm.I64, 1, wasm.V128})
}

// selectBits stands in for a select of a type. scratch is the index of the first added local.
//
// On amd64, wazero 1.12 can give a select of floats or vectors the content of an
// unrelated register (github.com/wazero/wazero/issues/2534). Its select of integers
// is sound, so the choice is made between the bits.
func selectBits(code wasm.Code, chosen byte, scratch uint32) wasm.Code {
	const (
		opSelect                                   = 0x1b
		f32ToBits, f64ToBits, bitsToF32, bitsToF64 = 0xbc, 0xbd, 0xbe, 0xbf
		vector, splat32, and, xor                  = 0xfd, 0x11, 0x4e, 0x51
	)
	condition := scratch + scratchCondition
	code = code.Indexed(wasm.OpLocalSet, condition)
	if chosen == wasm.V128 {
		// This is (first ^ second) & mask ^ second, with a mask of all ones unless the condition is 0.
		second := scratch + scratch128
		code = append(code.Indexed(wasm.OpLocalSet, second).Indexed(wasm.OpLocalGet, second), vector, xor)
		code = code.Indexed(wasm.OpLocalGet, condition).Op(wasm.OpI32Eqz).Valued(wasm.OpI32Const, 1).Op(wasm.OpI32Sub)
		code = append(code, vector, splat32, vector, and)
		return append(code.Indexed(wasm.OpLocalGet, second), vector, xor)
	}
	toBits, fromBits, second := wasm.Op(f32ToBits), wasm.Op(bitsToF32), scratch+scratch32
	if chosen == wasm.F64 {
		toBits, fromBits, second = f64ToBits, bitsToF64, scratch+scratch64
	}
	code = code.Op(toBits).Indexed(wasm.OpLocalSet, second).Op(toBits)
	return code.Indexed(wasm.OpLocalGet, second).Indexed(wasm.OpLocalGet, condition).Op(opSelect, fromBits)
}
