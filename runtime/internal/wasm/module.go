// Package wasm reads, checks and writes WebAssembly 2.0 binaries.
//
// It stands in front of wazero, which allocates whatever a module claims. It
// leaves type checking to wazero, but checks every index itself, so that what
// the meter appends is out of a guest's reach whatever wazero accepts.
package wasm

// Value types.
const (
	I32       byte = 0x7f
	I64       byte = 0x7e
	F32       byte = 0x7d
	F64       byte = 0x7c
	V128      byte = 0x7b
	FuncRef   byte = 0x70
	ExternRef byte = 0x6f
)

// Kinds of import and export.
const (
	KindFunc byte = iota
	KindTable
	KindMemory
	KindGlobal
)

// PageSize is the unit of linear memory, in bytes.
const PageSize = 1 << 16

const header = "\x00asm\x01\x00\x00\x00"

const (
	sectionCustom byte = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	sectionCode
	sectionData
	sectionDataCount
	sectionTag
)

// A Module is a decoded binary. Its byte slices point into that binary.
// Funcs, Tables, Memories and Globals are index spaces: imports come first.
type Module struct {
	Types     []FuncType
	Imports   []Import
	Funcs     []Func
	Tables    []Table
	Memories  []Bounds
	Globals   []Global
	Exports   []Export
	Start     *uint32
	Elements  []Element
	Data      []Data
	DataCount *uint32
	Custom    []Custom
	// Bare is the binary as it was given, less its custom sections.
	Bare []byte

	// [Module.Check] sets these. IndirectTypes holds the types that call_indirect
	// names, and TouchesTables says that some other instruction uses a table.
	IndirectTypes map[uint32]bool
	TouchesTables bool
}

// FuncType is a function's signature.
type FuncType struct{ Params, Results []byte }

// An Import names one entry of the index space of its kind.
type Import struct {
	Module, Name string
	Kind         byte
	Index        uint32
}

// An Export names one entry of the index space of its kind.
type Export struct {
	Name  string
	Kind  byte
	Index uint32
}

// A Func has no locals or body if it is imported.
type Func struct {
	Type uint32
	// Locals is the encoded declaration of LocalCount locals, parameters aside.
	Locals     []byte
	LocalCount int64
	Body       []byte
	// Shape is set by [Module.Check].
	Shape Shape

	declaresVectors bool
}

// Bounds are the initial and the greatest size of a table or memory.
type Bounds struct {
	Min, Max uint32
	HasMax   bool
}

// A Table holds references of one type.
type Table struct {
	Type byte
	Bounds
}

// A Global has no Init if it is imported.
type Global struct {
	Type    byte
	Mutable bool
	Init    Instr
}

// Mode says when a segment is copied.
type Mode byte

// An Active segment is copied at instantiation, a Passive one on request, and
// a Declarative one never.
const (
	Active Mode = iota
	Passive
	Declarative
)

// An Element segment holds references for a table.
type Element struct {
	Mode   Mode
	Table  uint32
	Offset Instr
	Type   byte
	Items  []Instr
}

// A Data segment holds bytes for the memory.
type Data struct {
	Mode   Mode
	Offset Instr
	Bytes  []byte
}

// Custom is a custom section.
type Custom struct {
	Name  string
	Bytes []byte
}

// Imported counts the imports of one kind.
func (m *Module) Imported(kind byte) int {
	count := 0
	for _, imported := range m.Imports {
		if imported.Kind == kind {
			count++
		}
	}
	return count
}

// Signature returns the type of the function at index.
func (m *Module) Signature(index uint32) FuncType { return m.Types[m.Funcs[index].Type] }

// Export finds an export by name.
func (m *Module) Export(name string) (Export, bool) {
	for _, export := range m.Exports {
		if export.Name == name {
			return export, true
		}
	}
	return Export{}, false
}
