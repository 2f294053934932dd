package meter

import (
	"encoding/binary"
	"slices"

	"github.com/airlock/airlock/runtime/internal/wasm"
)

// On amd64, wazero 1.12 can give a select of floats or vectors the content of an
// unrelated register (github.com/wazero/wazero/issues/2534). Its select of integers
// is sound, so the choice is made between the bits. It costs no fuel.

// The locals that a function with such a select gains after its own.
const (
	scratchCondition = iota
	scratch32
	scratch64
)

// withScratch adds those locals to a function's declaration.
func withScratch(locals []byte) []byte {
	groups, size := binary.Uvarint(locals)
	return slices.Concat(binary.AppendUvarint(nil, groups+2), locals[size:], []byte{2, wasm.I32, 1, wasm.I64})
}

// selectBits stands in for a select of a type. scratch is the index of the first added local.
func selectBits(code wasm.Code, chosen byte, scratch uint32) wasm.Code {
	const (
		opSelect                                   = 0x1b
		f32ToBits, f64ToBits, bitsToF32, bitsToF64 = 0xbc, 0xbd, 0xbe, 0xbf
		vector, splat32, bitSelect                 = 0xfd, 0x11, 0x52
	)
	if chosen == wasm.V128 {
		// The mask is all ones unless the condition is 0.
		code = code.Op(wasm.OpI32Eqz).Valued(wasm.OpI32Const, 1).Op(wasm.OpI32Sub)
		return append(code, vector, splat32, vector, bitSelect)
	}
	toBits, fromBits, second := wasm.Op(f32ToBits), wasm.Op(bitsToF32), scratch+scratch32
	if chosen == wasm.F64 {
		toBits, fromBits, second = f64ToBits, bitsToF64, scratch+scratch64
	}
	code = code.Indexed(wasm.OpLocalSet, scratch+scratchCondition).Op(toBits).Indexed(wasm.OpLocalSet, second).Op(toBits)
	return code.Indexed(wasm.OpLocalGet, second).Indexed(wasm.OpLocalGet, scratch+scratchCondition).Op(opSelect, fromBits)
}
