package meter_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/meter"
	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

func mustRewrite(t *testing.T, module *wasmtest.Module) *meter.Rewritten {
	t.Helper()
	rewritten, err := rewrite(t.Context(), module.Encode())
	if err != nil {
		t.Fatal(err)
	}
	return rewritten
}

func TestReservedNamesAreRefused(t *testing.T) {
	exporting, importing := wasmtest.New(), wasmtest.New()
	exporting.Exports[0].Name = meter.FuelExport
	importing.Funcs = []wasm.Func{{}}
	importing.Imports = []wasm.Import{{Module: meter.ImportModule, Name: meter.RefuelImport}}
	for name, module := range map[string]*wasmtest.Module{meter.FuelExport: exporting, meter.ImportModule: importing} {
		_, err := rewrite(t.Context(), module.Encode())
		failure, ok := errors.AsType[*abi.Failure](err)
		if !ok || failure.Reason != abi.InvalidModule || !strings.Contains(failure.Message, `"`+name+`" is reserved`) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestCapturableByCode(t *testing.T) {
	const three = "i32.const 0 i32.const 0 i32.const 0 "
	for body, want := range map[string]bool{
		"i32.const 1 global.set 0":                      true,
		"i32.const 1 memory.grow drop":                  true,
		three + "memory.init 0 0":                       true,
		"i32.const 0 table.get 0 drop ref.func 0 drop":  true,
		"data.drop 0":                                   false,
		"elem.drop 0":                                   false,
		"i32.const 0 ref.null table.set 0":              false,
		"ref.null i32.const 1 table.grow 0 drop":        false,
		"i32.const 0 ref.null i32.const 1 table.fill 0": false,
		three + "table.copy 0 0":                        false,
		three + "table.init 0 0":                        false,
	} {
		module := wasmtest.New().Global(1, true).Func(0, 0, body).Table(1)
		module.Data, module.DataCount = []wasm.Data{{Mode: wasm.Passive}}, new(uint32(1))
		if got := mustRewrite(t, module).Capturable; got != want {
			t.Errorf("%s: Capturable is %t", body, got)
		}
	}
}

func TestCapturableByGlobal(t *testing.T) {
	for valueType, initial := range map[byte]string{
		wasm.FuncRef: "ref.null", wasm.ExternRef: "0xd06f", wasm.V128: "0xfd0c" + strings.Repeat("00", 16),
	} {
		for _, mutable := range []bool{false, true} {
			module := wasmtest.New()
			module.Globals = []wasm.Global{{Type: valueType, Mutable: mutable, Init: wasmtest.Constant(initial)}}
			if got := mustRewrite(t, module).Capturable; got == mutable {
				t.Errorf("type %#x, mutable %t: Capturable is %t", valueType, mutable, got)
			}
		}
	}
}

func TestOnlyMutableGlobalsAreExposed(t *testing.T) {
	got := mustRewrite(t, wasmtest.New().Global(1, true).Global(1, false).Global(1, true)).Globals
	if want := []string{"airlock:global0", "airlock:global2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDataIsLiftedOnlyIfAllOfItFits(t *testing.T) {
	const last = wasm.PageSize - 2
	for offset, want := range map[string][]meter.Segment{
		"65534": {{Offset: 8, Bytes: []byte("a")}, {Offset: last, Bytes: []byte("bc")}},
		"65535": nil,
		"-1":    nil,
	} {
		module := wasmtest.New()
		module.Data = []wasm.Data{
			{Offset: wasmtest.Constant("i32.const 8"), Bytes: []byte("a")},
			{Offset: wasmtest.Constant("i32.const " + offset), Bytes: []byte("bc")},
		}
		if got := mustRewrite(t, module); !reflect.DeepEqual(got.Data, want) || len(got.Data)+got.InstanceSegments != 2 {
			t.Errorf("at %s: lifted %v and left %d, want to lift %v", offset, got.Data, got.InstanceSegments, want)
		}
	}
}
