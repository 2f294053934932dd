package wasmtest

import (
	"bytes"
	"encoding/binary"

	"github.com/airlock/airlock/runtime/internal/wasm"
)

// MaxComplexity is the runtime's default.
const MaxComplexity = 750_000

// A Module is a module under construction.
type Module struct{ wasm.Module }

// New returns a module that exports one page of memory. Its type 0 is () -> (),
// and its type 1 is (i32) -> (i32).
func New() *Module {
	return &Module{wasm.Module{
		Types:    []wasm.FuncType{{}, {Params: I32s(1), Results: I32s(1)}},
		Memories: []wasm.Bounds{{Min: 1}},
		Exports:  []wasm.Export{{Name: "memory", Kind: wasm.KindMemory}},
	}}
}

// I32s returns n times the type i32.
func I32s(n int) []byte { return bytes.Repeat([]byte{wasm.I32}, n) }

// Type adds a signature of i32s.
func (m *Module) Type(params, results int) *Module {
	m.Types = append(m.Types, wasm.FuncType{Params: I32s(params), Results: I32s(results)})
	return m
}

// Func adds a function with that many i32 locals, and supplies its last end.
func (m *Module) Func(signature uint32, locals int, body string) *Module {
	declaration := append(binary.AppendUvarint([]byte{1}, uint64(locals)), wasm.I32)
	m.Funcs = append(m.Funcs, wasm.Func{Type: signature, Locals: declaration, Body: Assemble(body + " end")})
	return m
}

// Run adds a function of type 1, and exports it as "run".
func (m *Module) Run(locals int, body string) *Module {
	m.Exports = append(m.Exports, wasm.Export{Name: "run", Index: uint32(len(m.Funcs))})
	return m.Func(1, locals, body)
}

// Global adds n i32 globals.
func (m *Module) Global(n int, mutable bool) *Module {
	zero := Constant("i32.const 0")
	for range n {
		m.Globals = append(m.Globals, wasm.Global{Type: wasm.I32, Mutable: mutable, Init: zero})
	}
	return m
}

// Table adds a table that starts with the module's first n functions.
func (m *Module) Table(n int) *Module {
	element := wasm.Element{Table: uint32(len(m.Tables)), Offset: Constant("i32.const 0"), Type: wasm.FuncRef}
	for i := range n {
		element.Items = append(element.Items, wasm.Instr{Op: wasm.OpRefFunc, Index: uint32(i)})
	}
	m.Tables = append(m.Tables, wasm.Table{Type: wasm.FuncRef, Bounds: wasm.Bounds{Min: uint32(n)}})
	m.Elements = append(m.Elements, element)
	return m
}
