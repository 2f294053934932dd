package meter_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

// crowdedSelect keeps so many values of a type alive, and selects
// between the first and the last. It returns the low bits of the choice.
func crowdedSelect(kind byte, live int, typed bool) *wasmtest.Module {
	load, store := map[byte][]byte{wasm.F32: {0x2a}, wasm.F64: {0x2b}, wasm.V128: {0xfd, 0x00}}[kind],
		map[byte][]byte{wasm.F32: {0x38}, wasm.F64: {0x39}, wasm.V128: {0xfd, 0x0b}}[kind]
	const wholeWord = "\x00\x00"
	var body wasm.Code
	text := func(format string, args ...any) {
		body = append(body, wasmtest.Assemble(fmt.Sprintf(format, args...))...)
	}
	for i := 1; i <= live; i++ {
		text("i32.const %d i32.const %d i32.store 0 i32.const %[1]d", 16*i, 100+i)
		body = append(append(body, load...), wholeWord...)
		text("local.set %d", i)
	}
	text("i32.const 0 local.get 1 local.get %d local.get 0", live)
	if body = append(body, 0x1b); typed {
		body = append(body[:len(body)-1], 0x1c, 1, kind)
	}
	body = append(append(body, store...), wholeWord...)
	for i := live; i > 0; i-- {
		text("i32.const 16 local.get %d", i)
		body = append(append(body, store...), wholeWord...)
	}
	text("i32.const 0 i32.load 0 end")
	m := wasmtest.New().Run(0, "i32.const 0")
	run := &m.Funcs[len(m.Funcs)-1]
	run.Locals, run.Body = []byte{1, byte(live), kind}, body
	return m
}

// The fault itself needs a rare choice of registers. FuzzPrograms/select-of-vectors has one.
func TestASelectOfFloatsChoosesRightly(t *testing.T) {
	for _, kind := range []byte{wasm.F32, wasm.F64, wasm.V128} {
		for _, live := range []int{2, 17, 40} {
			for condition, want := range map[uint64]int{0: 100 + live, 1: 101, 1 << 31: 101} {
				m := newMachine(t, wazero.NewRuntimeConfig(), &limits{slice: 100, fuel: 100_000, stack: 1 << 16})
				if got, err := m.run(t, crowdedSelect(kind, live, live%2 == 0), condition); err != nil || got != uint32(want) {
					t.Errorf("type %x, %d values, condition %d: got %d, %v; want %d", kind, live, condition, got, err, want)
				}
			}
		}
	}
}

func TestNoSelectOfFloatsIsLeft(t *testing.T) {
	floatSelects := func(m *wasm.Module) (count int) {
		for _, f := range m.Funcs[m.Imported(wasm.KindFunc):] {
			count += len(m.FloatSelects(&f, f.AppendInstrs(nil)))
		}
		return count
	}
	var before []int
	for seed := range byte(40) {
		before = append(before, floatSelects(loadComposed(t, wasmtest.Compose(randomBytes(seed)))))
		metered, err := wasm.Parse(mustRewrite(t, wasmtest.Compose(randomBytes(seed))).Binary)
		if err != nil || floatSelects(metered) > 0 {
			t.Errorf("seed %d: the rewrite left one (%v)", seed, err)
		}
	}
	if slices.Max(before) == 0 {
		t.Error("no program had such a select")
	}
}
