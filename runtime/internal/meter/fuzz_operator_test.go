package meter_test

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

// FuzzOperators looks for faults of wazero's compiler that the rewrite lets through. It
// mixes every operator with calls and joins, among more values than there are registers.
func FuzzOperators(f *testing.F) {
	for seed := range byte(40) {
		f.Add([]byte{seed})
	}
	all := operators(f)
	f.Fuzz(func(t *testing.T, seed []byte) {
		module := loadComposed(t, newMixer(seed, all).module())
		compiled := exercise(t, wazero.NewRuntimeConfig(), module, &ample, fuzzCalls)
		interpreted := exercise(t, wazero.NewRuntimeConfigInterpreter(), module, nil, fuzzCalls)
		if !slices.Equal(compiled.steps, interpreted.steps) {
			t.Fatalf("compiled gives %q, and interpreted %q", compiled.steps, interpreted.steps)
		}
	})
}

// A mixer writes a function whose local 0 is the parameter and whose local 1
// counts loops down. Then come each type's locals, of which the first is a scratch.
type mixer struct {
	*rand.Rand
	// makers holds the operators in use, by their result.
	makers  map[byte][]operator
	perType int
}

// newMixer takes only a few operators, so that each meets many choices of registers.
func newMixer(seed []byte, all []operator) *mixer {
	m := &mixer{Rand: rand.New(rand.NewChaCha8(sha256.Sum256(seed))), makers: map[byte][]operator{}}
	m.perType = 2 + m.IntN(18)
	if m.IntN(2) == 0 {
		all = slices.DeleteFunc(slices.Clone(all), func(o operator) bool { return o.result == wasm.V128 || o.operands[0] == wasm.V128 })
	}
	for range 2 + m.IntN(30) {
		o := oneOf(m, all...)
		m.makers[o.result] = append(m.makers[o.result], o)
	}
	return m
}

func oneOf[T any](m *mixer, options ...T) T { return options[m.IntN(len(options))] }

func (m *mixer) scratch(kind byte) int { return 2 + slices.Index(numberTypes, kind)*m.perType }

func (m *mixer) local(kind byte) int { return m.scratch(kind) + 1 + m.IntN(m.perType-1) }

func (m *mixer) module() *wasmtest.Module {
	locals := []byte{byte(1 + len(numberTypes)), 1, wasm.I32}
	var start, end string
	for _, kind := range numberTypes {
		locals = append(locals, byte(m.perType), kind)
		for i := m.scratch(kind) + 1; i < m.scratch(kind)+m.perType; i++ {
			start += fmt.Sprintln("i32.const 0", loads[kind], 4*i, "local.set", i)
			end += fmt.Sprintln("i32.const 1024 local.get", i, stores[kind], 16*i)
		}
	}
	module := wasmtest.New().Func(0, 0, "").Func(1, 0, "local.get 0")
	module.Run(0, fmt.Sprintln("i32.const 6 local.set 1", start, m.statements(3), m.statements(3), end, "local.get 0"))
	module.Funcs[2].Locals = locals
	module.Data = []wasm.Data{{Offset: wasmtest.Constant("i32.const 0"), Bytes: randomBytes(byte(16 + m.IntN(24)))}}
	return module
}

func (m *mixer) statements(depth int) (code string) {
	for range m.IntN(7) {
		kind := oneOf(m, numberTypes...)
		switch choice := m.IntN(12); {
		case choice == 0:
			code += "call 0\n"
		case choice == 1:
			code += fmt.Sprintln(m.address(), m.address(), "i32.const 9", oneOf(m, "memory.copy", "memory.fill"))
		case choice == 2:
			code += fmt.Sprintln(m.address(), m.value(kind, 2), oneOf(m, append(narrowStores[kind], stores[kind])...), m.IntN(64))
		case choice < 8 || depth == 0:
			code += fmt.Sprintln(m.value(kind, 3), "local.set", m.local(kind))
		default:
			code += m.construct(depth - 1)
		}
	}
	return code
}

func (m *mixer) construct(depth int) string {
	condition, first, second := m.value(wasm.I32, 2), m.statements(depth), m.statements(depth)
	return oneOf(m,
		fmt.Sprintln(condition, "if", first, "else", second, "end"),
		fmt.Sprintln(condition, "i32.const 1 i32.and if", first, "else", second, "end"),
		fmt.Sprintln("block", first, condition, "br_if 0", second, "end"),
		fmt.Sprintln("block block block", condition, "i32.const 3 i32.and br_table 2 0 1 2 end", first, "end", second, "end"),
		fmt.Sprintln("loop", first, "local.get 1 i32.const 1 i32.sub local.tee 1 i32.const 0 i32.gt_s br_if 0 end"))
}

var (
	narrowLoads  = map[byte][]string{wasm.I32: {"0x2c00", "0x2d00", "0x2e00", "0x2f00"}, wasm.I64: {"0x3000", "0x3100", "0x3200", "0x3300", "0x3400", "0x3500"}}
	narrowStores = map[byte][]string{wasm.I32: {"0x3a00", "0x3b00"}, wasm.I64: {"0x3c00", "0x3d00", "0x3e00"}}
)

func (m *mixer) address() string { return m.value(wasm.I32, 1) + "i32.const 255 i32.and" }

func (m *mixer) value(kind byte, depth int) string {
	switch choice := m.IntN(10); {
	case choice == 0 && (kind == wasm.I32 || kind == wasm.I64):
		constant := map[byte]string{wasm.I32: "i32.const", wasm.I64: "i64.const"}[kind]
		return fmt.Sprintln(constant, oneOf(m, 0, 1, -1, 10, 32, 255, int32(m.Uint32())))
	case choice == 1 && depth > 0:
		return fmt.Sprintln(m.address(), oneOf(m, append(narrowLoads[kind], loads[kind])...), m.IntN(64))
	case choice == 2 && kind == wasm.I32 && depth > 0:
		return m.value(kind, depth-1) + "call 1\n"
	case choice < 5 || depth == 0 || m.makers[kind] == nil:
		return fmt.Sprintln("local.get", m.local(kind))
	}
	o, code := oneOf(m, m.makers[kind]...), ""
	for _, operand := range o.operands {
		code += m.value(operand, depth-1)
	}
	return fmt.Sprintln(code, o.guard(), o, strings.ReplaceAll(o.withoutNaN(), "#", fmt.Sprint(m.scratch(kind))))
}

// guard keeps a divisor from being 0.
func (o operator) guard() string {
	switch {
	case o.op >= 0x6d && o.op <= 0x70:
		return "i32.const 2 0x72"
	case o.op >= 0x7f && o.op <= 0x82:
		return "i64.const 2 0x84"
	}
	return ""
}

// withoutNaN turns a NaN that o computes, whose bits are not specified, into 0. It uses the local #.
func (o operator) withoutNaN() string {
	within := func(first, last wasm.Op) bool { return o.op >= first && o.op <= last }
	switch {
	case within(0x8d, 0x97), o.op == 0xb6:
		return "local.tee # 0x4300000000 local.get # local.get # 0x5b select"
	case within(0x9b, 0xa5), o.op == 0xbb:
		return "local.tee # 0x440000000000000000 local.get # local.get # 0x61 select"
	case o.op == 0xfd5e, within(0xfd67, 0xfd6a), within(0xfde3, 0xfde9):
		return "local.tee # local.get # local.get # 0xfd41 0xfd4e"
	case o.op == 0xfd5f, within(0xfd74, 0xfd75), o.op == 0xfd7a, o.op == 0xfd94, within(0xfdef, 0xfdf5):
		return "local.tee # local.get # local.get # 0xfd47 0xfd4e"
	}
	return ""
}
