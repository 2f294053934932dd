package wasmtest

import (
	"slices"
	"strings"

	"github.com/airlock/airlock/runtime/internal/wasm"
)

var valueTypes = []byte{wasm.I32, wasm.I32, wasm.I64, wasm.F64, wasm.V128}

// kinds has the instructions for each type. None makes a NaN, whose bits may differ from run to run.
var kinds = map[byte]struct {
	zero, fromI32, toI32 string
	operators            []string
}{
	wasm.I32:  {"i32.const 0", "", "", []string{"i32.add", "i32.sub", "i32.mul", "i32.xor", "i32.rotl", "i32.lt_u"}},
	wasm.I64:  {"i64.const 0", "i64.extend_i32_s", "i32.wrap_i64", []string{"i64.add", "i64.mul"}},
	wasm.F64:  {"0x44" + strings.Repeat("00", 8), "f64.convert_i32_s", "i32.trunc_f64_s", []string{"f64.copysign"}},
	wasm.V128: {"0xfd0c" + strings.Repeat("00", 16), "i32x4.splat", "i32x4.extract_lane 3", []string{"i32x4.add"}},
}

// absorb takes values off the stack, and into the hash.
func (c *coder) absorb(types ...byte) {
	for _, t := range slices.Backward(types) {
		c.emit(kinds[t].toI32, "global.get", hashGlobal, "i32.const 31 i32.mul i32.add global.set", hashGlobal)
	}
}

func (c *coder) local(t byte) int {
	at := c.below(len(c.locals))
	for c.locals[at] != t {
		at = (at + 1) % len(c.locals)
	}
	return at
}

func global(t byte) int { return firstFreeGlobal + slices.Index(valueTypes, t) }

func (c *coder) values(types ...byte) {
	for _, t := range types {
		c.value(t)
	}
}

func (c *coder) value(t byte) {
	c.depth++
	defer func() { c.depth-- }()
	switch choice := c.below(12); {
	case choice < 3 || c.depth > deepest:
		c.emit("local.get", c.local(t))
	case choice == 3:
		c.emit("global.get", global(t))
	case choice == 4:
		c.values(t, t)
		c.emit(pick(c.choices, kinds[t].operators...))
	case choice == 5:
		c.values(t, t, wasm.I32)
		c.emit("select local.tee", c.local(t))
	default:
		c.number()
		c.emit(kinds[t].fromI32)
	}
}

func (c *coder) number() {
	switch choice := c.below(64); {
	case choice < 24:
		c.emit("i32.const", int8(c.below(256)))
	case choice < 44:
		c.emit("global.get", hashGlobal)
	case choice < 54:
		c.bounded(0xff)
		c.emit("i32.load", c.below(8))
	case choice < 60:
		c.statement()
		c.emit("global.get", hashGlobal)
	case choice < 62:
		c.bounded(1)
		c.emit("memory.grow")
	case c.has(arithmeticTrap):
		c.values(wasm.I32, wasm.I32)
		c.emit(pick(c.choices, "i32.div_s", "i32.rem_u", "i32.lt_u if unreachable end i32.const 0"))
	default:
		c.emit("memory.size")
	}
}

// bounded is an i32 that rarely has a bit outside mask.
func (c *coder) bounded(mask int) {
	if c.value(wasm.I32); !c.has(anyAddress) {
		c.emit("i32.const", mask, "i32.and")
	}
}

func (c *coder) assign() {
	t := pick(c.choices, valueTypes...)
	switch c.value(t); c.below(3) {
	case 0:
		c.emit("local.set", c.local(t))
	case 1:
		c.emit("global.set", global(t))
	default:
		c.absorb(t)
	}
}

func (c *coder) store() {
	c.bounded(0xff)
	t := pick(c.choices, wasm.I32, wasm.I64, wasm.V128)
	c.value(t)
	c.emit(map[byte]string{wasm.I32: "i32.store", wasm.I64: "i64.store", wasm.V128: "v128.store"}[t], c.below(8))
}

func (c *coder) bulkMemory() {
	if c.has(anySegment) {
		segment := c.below(len(c.module.Data))
		c.emit("data.drop", segment, "i32.const 0 i32.const 0 i32.const", c.below(2), "memory.init", segment, 0)
		return
	}
	c.bounded(0xff)
	c.bounded(0x7f)
	if c.oneIn(2) {
		c.bounded(0x1ff)
	} else {
		// A constant size of up to 256 is paid for in advance.
		c.emit("i32.const", pick(c.choices, 0, 1, 8, 255, 256, 257))
	}
	c.emit(pick(c.choices, "memory.copy", "memory.fill", "memory.init 0 0"))
}

func (c *coder) reference() {
	if c.oneIn(8) {
		c.emit("ref.null")
	} else {
		c.emit("ref.func", c.below(c.callable))
	}
}

func (c *coder) changeTable() {
	table := c.below(len(c.module.Tables))
	if !c.touchesTables {
		c.reference()
		c.emit("ref.is_null")
		c.absorb(wasm.I32)
		return
	}
	switch c.bounded(1); c.below(6) {
	case 0:
		c.emit("table.get", table, "ref.is_null table.size", table, "i32.add")
		c.absorb(wasm.I32)
	case 1:
		c.reference()
		c.emit("table.set", table)
	case 2:
		c.reference()
		c.bounded(1)
		c.emit("table.fill", table)
	case 3:
		c.reference()
		c.bounded(1)
		c.emit("table.grow", table)
		c.absorb(wasm.I32, wasm.I32)
	case 4:
		c.bounded(1)
		c.bounded(1)
		c.emit("table.copy", table, c.below(len(c.module.Tables)))
	default:
		c.emit("i32.const 0")
		c.bounded(1)
		if c.emit("table.init 0", table); c.has(anySegment) {
			c.emit("elem.drop", c.below(len(c.module.Elements)))
		}
	}
}
