package wasm_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

// stricter holds words of the refusals that wazero need not share.
var stricter = []string{
	// These are Airlock's own bounds.
	"too complex", "too many", "and the most is", "more than", "which Airlock does not run", "shortest encoding",
	// The specification refuses these, and wazero lets some of them pass.
	"which is mutable", "is not a value type", "is not a reference type", "ends too early",
}

// FuzzLoad compares the checker's verdict on any bytes with wazero's.
func FuzzLoad(f *testing.F) {
	for _, path := range wasmtest.SpecFiles(f, "*.[0-2].wasm") {
		if binary, err := os.ReadFile(path); err == nil && len(binary) < 1000 {
			f.Add(binary)
		}
	}
	for _, body := range []string{
		"block loop local.get 0 br_table 2 0 1 0 end end",
		"i32.const 1 i32.const 1 if.type 1 call 1 else unreachable end i32.const 0 call_indirect 1 0 global.set 0",
		"i32.const 0 i32.const 0 v128.load 0 0xfd1b00 i32.const 1 memory.init 0 0 data.drop 0",
		"i32.const 0 ref.func 0 ref.null i32.const 1 0x1c0170 i32.const 1 table.fill 0",
	} {
		f.Add(wasmtest.Assemble(body))
	}
	f.Fuzz(func(t *testing.T, binary []byte) {
		if !bytes.HasPrefix(binary, []byte(header)) {
			_ = wantRefusal(t, binary, "")
			binary = around(binary)
		}
		module, err := wasm.Load(t.Context(), binary, 20_000)
		if err != nil {
			checkRefusal(t, binary, err)
		} else {
			checkAcceptance(t, module)
		}
	})
}

// around makes bytes a function's body, where a change of their length breaks no section's size.
func around(body []byte) []byte {
	m := wasmtest.New().Type(2, 2).Global(1, true).Func(0, 0, "").Run(0, "local.get 0").Table(2)
	m.Funcs[0].Locals = wasmtest.Assemble("7 1 0x7f 1 0x7e 1 0x7d 1 0x7c 1 0x7b 1 0x70 1 0x6f")
	m.Funcs[0].Body = wasm.Code(slices.Clone(body)).Op(wasm.OpEnd)
	m.Data, m.DataCount = []wasm.Data{{Mode: wasm.Passive, Bytes: []byte("data")}}, new(uint32(1))
	return m.Encode()
}

func checkRefusal(t *testing.T, binary []byte, err error) {
	failure, ok := errors.AsType[*abi.Failure](err)
	if !ok || failure.Reason != abi.InvalidModule {
		t.Fatalf("the refusal is not invalid_module: %v", err)
	}
	if slices.ContainsFunc(stricter, func(words string) bool { return strings.Contains(failure.Message, words) }) || mayClaimMuch(binary) {
		return
	}
	if _, theirs := plainLinkage(t.Context(), binary); theirs == nil {
		t.Fatalf("wazero accepts %x, which is refused: %v", binary, err)
	}
}

// mayClaimMuch finds any integer of three bytes or more. wazero allocates whatever a count claims.
func mayClaimMuch(binary []byte) bool {
	for i := 1; i < len(binary); i++ {
		if binary[i-1]&binary[i] >= 0x80 {
			return true
		}
	}
	return false
}

func checkAcceptance(t *testing.T, module *wasm.Module) {
	theirs, err := plainLinkage(t.Context(), module.Bare)
	if err != nil {
		t.Fatalf("%x is accepted, and does not compile: %v", module.Bare, err)
	}
	if ours := linkage(module); !slices.Equal(ours, theirs) {
		t.Fatalf("the module links by %q, and for wazero by %q", ours, theirs)
	}
	encoded := module.Encode()
	if again, err := wasm.Parse(encoded); err != nil || !bytes.Equal(again.Encode(), encoded) {
		t.Fatalf("%x does not survive being written and read: %v", module.Bare, err)
	}
	// If wazero split the code at other places, what is put between instructions would break it.
	filler := wasmtest.Assemble("block end")
	for i, f := range module.Funcs {
		module.Funcs[i].Body = nil
		for _, in := range f.AppendInstrs(nil) {
			module.Funcs[i].Body = append(append(module.Funcs[i].Body, filler...), in.Raw...)
		}
	}
	if spaced, err := plainLinkage(t.Context(), module.Encode()); err != nil || !slices.Equal(spaced, theirs) {
		t.Fatalf("%x changes when its instructions are set apart: %v", module.Bare, err)
	}
}

const linkFormat = "%q is function %d, from %x to %x"

// linkage describes the functions that a module imports and exports.
func linkage(m *wasm.Module) (lines []string) {
	describe := func(kind byte, index uint32, names ...string) {
		if kind == wasm.KindFunc {
			lines = append(lines, fmt.Sprintf(linkFormat, names, index, m.Signature(index).Params, m.Signature(index).Results))
		}
	}
	for _, entry := range m.Imports {
		describe(entry.Kind, entry.Index, entry.Module, entry.Name)
	}
	for _, entry := range m.Exports {
		describe(entry.Kind, entry.Index, entry.Name)
	}
	slices.Sort(lines)
	return lines
}

// plainLinkage compiles a module, and returns its [linkage] as wazero sees it.
func plainLinkage(ctx context.Context, binary []byte) (lines []string, err error) {
	plain := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().WithDebugInfoEnabled(false))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("wazero panics: %v", cause)
		}
		_ = plain.Close(ctx)
	}()
	compiled, err := plain.CompileModule(ctx, binary)
	if err != nil {
		return nil, err
	}
	for _, f := range compiled.ImportedFunctions() {
		module, name, _ := f.Import()
		lines = append(lines, fmt.Sprintf(linkFormat, []string{module, name}, f.Index(), f.ParamTypes(), f.ResultTypes()))
	}
	for name, f := range compiled.ExportedFunctions() {
		lines = append(lines, fmt.Sprintf(linkFormat, []string{name}, f.Index(), f.ParamTypes(), f.ResultTypes()))
	}
	slices.Sort(lines)
	return lines, nil
}
