package meter_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/airlock/airlock/runtime/internal/meter"
	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

const (
	decrement = " local.get 0 i32.const 1 i32.sub local.tee 0 "
	// twoArms starts a dispatch on local 1, in 6 instructions.
	twoArms = "loop block block local.get 1 br_table 1 0 1 end "
)

// Recorded runs replay on these numbers. Changing one means raising meter.Version.
func TestFuelOfVersion1(t *testing.T) {
	if meter.Version != 1 {
		t.Fatal("pin the new version's schedule here")
	}
	for name, c := range map[string]struct {
		locals int
		body   string
		fuel   int64
	}{
		"a function costs its length":     {0, "local.get 0 i32.const 1 i32.add", 4},
		"and its locals":                  {3, "local.get 0", 2 + 3},
		"skipped code is paid for":        {0, "local.get 0 return nop nop", 5},
		"a call costs its values":         {0, "local.get 0 call 0", 3 + 2 + 2},
		"so does an indirect one":         {0, "local.get 0 i32.const 0 call_indirect 1 0", 4 + 2 + 2},
		"each turn costs a loop's length": {0, "loop" + decrement + "br_if 0 end i32.const 0", 9 + 80*6},
		"a fill costs its size":           {0, "i32.const 0 i32.const 0 local.get 0 memory.fill i32.const 0", 6 + 80/8},
		"a small constant copy":           {0, "i32.const 0 i32.const 0 i32.const 256 memory.copy i32.const 0", 6 + 256/8},
		"a large constant copy":           {0, "i32.const 0 i32.const 0 i32.const 4096 memory.copy i32.const 0", 6 + 4096/8},
		"a table fill costs its entries":  {0, "i32.const 0 ref.null local.get 0 table.fill 0 i32.const 0", 6 + 80},
		"a jump forward costs no more":    {1, twoArms + "i32.const 1 local.set 1 br 1 end end i32.const 0", 1 + 13 + 2},
		"a jump back costs its distance": {
			1, twoArms + "nop nop end" + decrement + "if i32.const 1 local.set 1 br 1 end end i32.const 0", 1 + 21 + 2 + 79*(8+2),
		},
	} {
		t.Run(name, func(t *testing.T) {
			module := wasmtest.New().Func(1, 0, "local.get 0").Table(1).Run(c.locals, c.body)
			module.Tables[0].Min = 80
			for _, slice := range []int64{0, 13, 1 << 20} {
				m := newMachine(t, wazero.NewRuntimeConfig(), &limits{slice: slice, fuel: 1 << 30, stack: 1 << 20})
				if _, err := m.run(t, module, 80); err != nil || m.fuel() != c.fuel {
					t.Errorf("in slices of %d: charged %d, %v; want %d", slice, m.fuel(), err, c.fuel)
				}
			}
		})
	}
}

func TestEndlessCodeStops(t *testing.T) {
	for name, c := range map[string]struct {
		body string
		want error
	}{
		"br":                            {"loop br 0 end", errFuel},
		"br_if":                         {"loop i32.const 1 br_if 0 end", errFuel},
		"br_table":                      {"loop i32.const 0 br_table 0 0 end", errFuel},
		"a jump to its own arm":         {twoArms + "i32.const 0 local.set 1 br 1 end end", errFuel},
		"a jump that sets another":      {twoArms + "i32.const 1 local.set 0 br 1 end end", errFuel},
		"a jump to the default":         {twoArms + "end i32.const -1 local.set 1 br 0 end", errFuel},
		"a table that names its loop":   {"loop block local.get 1 br_table 1 1 0 end end", errFuel},
		"a table that names outer loop": {"loop loop block local.get 1 br_table 1 2 0 end end end", errFuel},
		"a fill of 4GiB":                {"i32.const 0 i32.const 0 i32.const -1 memory.fill", errFuel},
		"recursion":                     {"local.get 0 call 0 drop", errStack},
		"indirect recursion":            {"local.get 0 i32.const 0 call_indirect 1 0 drop", errStack},
		"growing memory":                {"loop i32.const 1 memory.grow br_if 0 end", errGrowth},
		"growing a table":               {"loop ref.null i32.const 1 table.grow 0 br_if 0 end", errGrowth},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, wazero.NewRuntimeConfig(), &limits{slice: 100, fuel: 100_000, stack: 1 << 16, growth: 4})
			if _, err := m.run(t, wasmtest.New().Run(1, c.body+" local.get 0").Table(1), 0); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
		})
	}
}

func TestForwardJumpsBecomeDirectBranches(t *testing.T) {
	rewritten := mustRewrite(t, wasmtest.New().Run(1, twoArms+"i32.const 1 local.set 1 br 1 end end i32.const 0"))
	metered, err := wasm.Parse(rewritten.Binary)
	if err != nil {
		t.Fatal(err)
	}
	run, _ := metered.Export("run")
	var labels []uint32
	for _, in := range metered.Funcs[run.Index].AppendInstrs(nil) {
		if in.Op == wasm.OpBr {
			labels = append(labels, in.Index)
		}
	}
	if !slices.Equal(labels, []uint32{1, 0}) {
		t.Errorf("the branches go to %v, want the entry's refuel, and one to the end of the enclosing block", labels)
	}
}
