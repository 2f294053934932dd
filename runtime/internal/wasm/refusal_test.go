package wasm_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

const header = "\x00asm\x01\x00\x00\x00"

// section returns a module of one section.
func section(id byte, content string) []byte {
	return appendSection([]byte(header), id, content)
}

func appendSection(module []byte, id byte, content string) []byte {
	body := wasmtest.Assemble(content)
	return slices.Concat(module, wasm.Code{}.Indexed(wasm.Op(id), uint32(len(body))), body)
}

// code returns a module of one function, which has one local.
func code(body string) []byte { return wasmtest.New().Global(1, true).Func(0, 1, body).Encode() }

func wantRefusal(t *testing.T, binary []byte, words string) *abi.Failure {
	t.Helper()
	_, err := wasm.Load(t.Context(), binary, wasmtest.MaxComplexity)
	failure, ok := errors.AsType[*abi.Failure](err)
	if !ok || failure.Reason != abi.InvalidModule || !strings.Contains(failure.Message, words) {
		t.Fatalf("got %v, want invalid_module with %q", err, words)
	}
	return failure
}

type refusals map[string]struct {
	binary []byte
	words  string
}

func (cases refusals) run(t *testing.T) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { _ = wantRefusal(t, c.binary, c.words) })
	}
}

func TestOtherFilesAreNamed(t *testing.T) {
	refusals{
		"empty":           {nil, "the file is empty"},
		"executable":      {[]byte("\x7fELF\x02\x01\x01\x00"), "not a WebAssembly module"},
		"text format":     {[]byte(";; an agent\n(module (func))"), "assemble it with wat2wasm"},
		"component":       {[]byte("\x00asm\x0d\x00\x01\x00"), "this is a component"},
		"a later version": {[]byte("\x00asm\x02\x00\x00\x00"), "not WebAssembly version 1"},
	}.run(t)
}

func TestUnsupportedFeaturesAreNamed(t *testing.T) {
	const gc, threads, exceptions = "garbage collection (Wasm GC)", "threads or shared memory", "exception handling"
	refusals{
		"struct type":          {section(1, "1 0x5f 0"), gc},
		"recursive type":       {section(1, "1 0x4e 0"), gc},
		"typed reference":      {section(1, "1 0x60 1 0x6400 0"), gc},
		"table with a default": {section(4, "1 0x4000 0x70 0 1 ref.null end"), gc},
		"typed null":           {code("0xd000 drop"), gc},
		"struct.new":           {code("0xfb00 0"), gc},
		"call_ref":             {code("0x14 0"), gc},
		"64-bit memory":        {section(5, "1 0x04 1"), "memory64"},
		"two memories":         {section(5, "2 0 1 0 1"), "multi-memory"},
		"load from memory 1":   {code("i32.const 0 0x2840 1 0 drop"), "multi-memory"},
		"size of memory 1":     {code("0x3f01 drop"), "multi-memory"},
		"shared memory":        {section(5, "1 0x03 1 1"), threads},
		"atomic.fence":         {code("0xfe0300"), threads},
		"tag section":          {section(13, "0"), exceptions},
		"tag import":           {section(2, "1 0 0 0x04 0 0"), exceptions},
		"try":                  {code("0x0640 end"), exceptions},
		"try_table":            {code("0x1f40 0 end"), exceptions},
		"exnref":               {section(1, "1 0x60 1 0x69 0"), exceptions},
		"return_call":          {code("0x12 0"), "tail calls"},
		"return_call_indirect": {code("i32.const 0 0x13 0 0"), "tail calls"},
		"relaxed swizzle":      {code("unreachable 0xfd8002 drop"), "relaxed SIMD"},
		"sum as a constant":    {section(6, "1 0x7f 0 i32.const 1 i32.const 1 i32.add end"), "extended constant expressions"},
	}.run(t)
}

// wazero would read the padding of these as instructions that the meter never saw.
func TestAmbiguousEncodingsAreRefused(t *testing.T) {
	refusals{
		"padded short vector opcode": {code("unreachable 0xfd8e00 drop"), "shortest encoding"},
		"padded long vector opcode":  {code("unreachable 0xfdae8100 drop"), "shortest encoding"},
		"padded block type":          {code("0x02c07f end"), "0xc0 is not a value type"},
		"select of two types":        {code("unreachable 0x1c 2 0x7f7f drop"), "exactly one type"},
		"code after the end":         {code("end nop"), "code follows the function's end"},
	}.run(t)
}

func TestInvalidModulesAreRefused(t *testing.T) {
	mutableImport := section(2, "1 0 0 0x03 0x7f 1")
	refusals{
		"wrong operand":          {code("i64.const 0 local.set 0"), "not valid WebAssembly"},
		"value left over":        {code("i32.const 0"), "leaves 1 values where its type has 0"},
		"sections out of order":  {appendSection(section(5, "0"), 1, "0"), "out of order"},
		"count beyond the bytes": {section(1, "4000000000"), "claims 4000000000 types in 0 bytes"},
		"mutable initial value":  {appendSection(mutableImport, 6, "1 0x7f 0 global.get 0 end"), "global 0, which is mutable"},
	}.run(t)
}

// A reference is an address in the host, so a number must never pass for one.
func TestNumbersCannotBecomeReferences(t *testing.T) {
	const invalid = "not valid WebAssembly"
	table := section(4, "1 0x70 0 1")
	refusals{
		"in a global":          {section(6, "1 0x70 0 i64.const 64 end"), invalid},
		"in a segment":         {section(9, "1 5 0x70 1 i64.const 64 end"), invalid},
		"in an active segment": {appendSection(table, 9, "1 4 i32.const 0 end 1 i32.const 64 end"), invalid},
		"from an import":       {appendSection(section(2, "1 1 0x61 0 0x03 0x7e 0"), 9, "1 5 0x70 1 global.get 0 end"), invalid},
		"from an externref":    {appendSection(table, 9, "1 6 0 i32.const 0 end 0x6f 1 0xd06f end"), invalid},
		"through a select":     {code("i64.const 64 ref.null i32.const 1 0x1c0170 drop"), invalid},
	}.run(t)
}

// Each index is the first past its space, where the meter puts something of its own.
func TestIndexesCannotReachWhatTheMeterAdds(t *testing.T) {
	changed := func(change func(m *wasmtest.Module)) []byte {
		m := wasmtest.New().Global(1, true).Func(0, 0, "").Table(1)
		change(m)
		return m.Encode()
	}
	export := func(kind byte) []byte {
		return changed(func(m *wasmtest.Module) { m.Exports = append(m.Exports, wasm.Export{Name: "x", Kind: kind, Index: 1}) })
	}
	const function, global, signature, label = "function 1 does not exist", "global 1 does not exist", "type 2 does not exist", "label 1 does not exist"
	refusals{
		"global.set":        {code("i64.const 9 global.set 1"), global},
		"global.get":        {code("global.get 1 drop"), global},
		"in dead code":      {code("unreachable global.set 1"), global},
		"call":              {code("call 1"), function},
		"ref.func":          {code("ref.func 1 drop"), function},
		"call_indirect":     {code("i32.const 0 call_indirect 2 0"), signature},
		"block type":        {code("block.type 2 end"), signature},
		"br":                {code("br 1"), label},
		"br_if":             {code("i32.const 1 br_if 1"), label},
		"br_table target":   {code("i32.const 0 br_table 1 1 0"), label},
		"br_table default":  {code("i32.const 0 br_table 1 0 1"), label},
		"local":             {code("local.get 1 drop"), "local 1 does not exist"},
		"exported function": {export(wasm.KindFunc), "exported item 1 does not exist"},
		"exported global":   {export(wasm.KindGlobal), "exported item 1 does not exist"},
		"function's type":   {changed(func(m *wasmtest.Module) { m.Funcs[0].Type = 2 }), signature},
		"start":             {changed(func(m *wasmtest.Module) { m.Start = new(uint32(1)) }), function},
		"element":           {changed(func(m *wasmtest.Module) { m.Elements[0].Items[0].Index = 1 }), function},
		"element's offset":  {changed(func(m *wasmtest.Module) { m.Elements[0].Offset = wasmtest.Constant("global.get 1") }), global},
		"initial reference": {changed(func(m *wasmtest.Module) { m.Globals[0].Init = wasmtest.Constant("ref.func 1") }), function},
	}.run(t)
}

func TestEveryCutIsRefused(t *testing.T) {
	m := wasmtest.New().Global(1, true).Run(1, "local.get 0").Table(1)
	m.Data, m.DataCount = []wasm.Data{{Mode: wasm.Passive, Bytes: []byte("data")}}, new(uint32(1))
	whole := m.Encode()
	// A cut just after the header or the types leaves a smaller module that is valid.
	typesEnd := len((&wasm.Module{Types: m.Types}).Encode())
	for size := 1; size <= len(whole); size++ {
		if size != len(header) && size != typesEnd && size != len(whole) {
			_ = wantRefusal(t, whole[:size], "cut short")
		} else if _, err := wasm.Load(t.Context(), whole[:size], wasmtest.MaxComplexity); err != nil {
			t.Errorf("the first %d bytes: %v", size, err)
		}
	}
}
