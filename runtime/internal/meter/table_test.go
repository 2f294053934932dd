package meter_test

import (
	"strconv"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

func TestOnlyAFixedTableTurnsIntoCode(t *testing.T) {
	const callByArgument = "i32.const 0 local.get 0 call_indirect 1 0"
	var fuels []int64
	for _, c := range []struct {
		name     string
		entries  int
		exported bool
		replaced bool
	}{
		{"a fixed table", 40, false, true},
		{"an exported one", 40, true, false},
		{"the largest", 16_000, false, true},
		{"one past it", 16_001, false, false},
	} {
		module := wasmtest.New().Func(0, 0, "")
		for i := 1; i < c.entries; i++ {
			module.Func(1, 0, "i32.const "+strconv.Itoa(i%50))
		}
		module.Table(c.entries).Run(0, callByArgument)
		if c.exported {
			module.Exports = append(module.Exports, wasm.Export{Name: "table", Kind: wasm.KindTable})
		}
		rewritten, err := rewrite(t.Context(), module.Encode())
		if err != nil {
			t.Fatal(err)
		}
		if out, _ := wasm.Parse(rewritten.Binary); (int(out.Tables[0].Min) < c.entries) != c.replaced {
			t.Errorf("%s: the table has %d entries afterwards", c.name, out.Tables[0].Min)
		}
		m := newMachine(t, wazero.NewRuntimeConfig(), &limits{fuel: 1 << 30, stack: 1 << 20, slice: 100})
		instance, err := m.instantiate(module.Encode())
		if err != nil {
			t.Fatal(err)
		}
		if got, err := m.call(instance, "run", 39); err != nil || uint32(got[0]) != 39 {
			t.Errorf("%s: entry 39 gave %v and %v", c.name, got, err)
		}
		fuels = append(fuels, m.fuel())
		for index, want := range map[uint64]string{0: "indirect call type mismatch", uint64(c.entries): "invalid table access"} {
			if _, err := m.call(instance, "run", index); cause(err) != want {
				t.Errorf("%s: entry %d trapped with %q, want %q", c.name, index, cause(err), want)
			}
		}
	}
	if fuels[0] != fuels[1] || fuels[0] != fuels[3] {
		t.Errorf("the fuel depends on the rewrite: %v", fuels)
	}
}

func TestATableStaysWhereItsCodeWouldBeOutOfProportion(t *testing.T) {
	manyResults := wasmtest.New().Type(0, 2).Func(2, 0, "i32.const 0 call_indirect 2 0").Table(1)
	mostlyEmpty := wasmtest.New().Func(0, 0, "i32.const 0 call_indirect 0 0").Table(1)
	manyResults.Tables[0].Min, mostlyEmpty.Tables[0].Min = 5, 16_000
	for name, module := range map[string]*wasmtest.Module{"several results": manyResults, "mostly empty": mostlyEmpty} {
		rewritten, err := rewrite(t.Context(), module.Encode())
		if err != nil {
			t.Fatal(err)
		}
		if out, _ := wasm.Parse(rewritten.Binary); out.Tables[0].Min != module.Tables[0].Min {
			t.Errorf("%s: the table was replaced", name)
		}
	}
}
