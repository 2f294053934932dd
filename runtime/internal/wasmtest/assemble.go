// Package wasmtest builds WebAssembly modules for tests, with no assembler installed.
package wasmtest

import (
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/airlock/airlock/runtime/internal/wasm"
)

// encodings gives each instruction's first bytes. Those of loads and stores
// include the alignment, which leaves the offset to be written.
var encodings = map[string]string{
	"unreachable": "00", "nop": "01", "else": "05", "end": "0b", "return": "0f", "drop": "1a", "select": "1b",
	"block": "0240", "loop": "0340", "if": "0440", "block.type": "02", "loop.type": "03", "if.type": "04",
	"br": "0c", "br_if": "0d", "br_table": "0e", "call": "10", "call_indirect": "11",
	"local.get": "20", "local.set": "21", "local.tee": "22", "global.get": "23", "global.set": "24",
	"i32.load": "2800", "i64.load": "2900", "v128.load": "fd0000",
	"i32.store": "3600", "i64.store": "3700", "v128.store": "fd0b00",
	"i32.const": "41", "i64.const": "42", "i32.eqz": "45", "i32.lt_u": "49",
	"i32.add": "6a", "i32.sub": "6b", "i32.mul": "6c", "i32.div_s": "6d", "i32.rem_u": "70", "i32.and": "71",
	"i32.shr_u": "76", "i64.add": "7c", "i64.trunc_f64_u": "b1", "f64.reinterpret_i64": "bf",
	"i32x4.trunc_sat_f64x2_u_zero": "fdfd01", "i32x4.add": "fdae01", "i8x16.popcnt": "fd62", "v128.bitselect": "fd52",
	"memory.grow": "4000", "memory.init": "fc08", "data.drop": "fc09", "memory.copy": "fc0a0000", "memory.fill": "fc0b00",
	"table.get": "25", "table.set": "26", "table.init": "fc0c", "elem.drop": "fc0d",
	"table.copy": "fc0e", "table.grow": "fc0f", "table.fill": "fc11", "ref.null": "d070", "ref.func": "d2",
	"ref.is_null": "d1", "table.size": "fc10", "memory.size": "3f00", "i32.gt_s": "4a", "i32.xor": "73", "i32.rotl": "77",
	"i64.mul": "7e", "f64.copysign": "a6", "i32.wrap_i64": "a7", "i32.trunc_f64_s": "aa", "i64.extend_i32_s": "ac",
	"f64.convert_i32_s": "b7", "i32x4.splat": "fd11", "i32x4.extract_lane": "fd1b",
}

// Assemble encodes a flat list of words: instructions, the decimal numbers that
// follow them in the binary format, and raw bytes such as 0xfd8002.
func Assemble(text string) []byte {
	var code wasm.Code
	signed := false
	for word := range strings.FieldsSeq(text) {
		digits, isBytes := encodings[word]
		if !isBytes {
			digits, isBytes = strings.CutPrefix(word, "0x")
		}
		switch {
		case isBytes:
			code = append(code, must(hex.DecodeString(digits))...)
			signed = strings.HasSuffix(word, ".const") || strings.HasSuffix(word, ".type")
		case signed:
			code = append(code, wasm.Code{}.Valued(wasm.OpI64Const, must(strconv.ParseInt(word, 10, 64)))[1:]...)
		default:
			code = binary.AppendUvarint(code, must(strconv.ParseUint(word, 10, 64)))
		}
	}
	return code
}

// Repeat writes text n times, with each # replaced by the number of the turn.
func Repeat(n int, text string) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(" " + strings.ReplaceAll(text, "#", strconv.Itoa(i)) + " ")
	}
	return all.String()
}

// Constant assembles the initial value of a global, or a segment's offset.
func Constant(text string) wasm.Instr {
	return (&wasm.Func{Body: Assemble(text)}).AppendInstrs(nil)[0]
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
