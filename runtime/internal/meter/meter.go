// Package meter rewrites a module so that it counts its own work and stack,
// and calls the host whenever either counter runs out.
package meter

import (
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/wasm"
)

// Version names the fuel schedule and the stack weights. A run replays only
// under the version that recorded it, so any change to either must raise it.
const Version = 1

// The names that a rewritten module adds. A module that uses the prefix is refused.
const (
	reservedPrefix = "airlock:"

	ImportModule = reservedPrefix + "meter"
	// RefuelImport, () -> (), must leave neither counter negative, or trap.
	RefuelImport = "refuel"
	// GrowMemoryImport and GrowTableImport, (i32) -> (i32), see the operand of
	// each memory.grow and table.grow. They must return it, or trap.
	GrowMemoryImport = "grow_memory"
	GrowTableImport  = "grow_table"

	// FuelExport and StackExport are the counters: mutable i64 globals that start at 0.
	FuelExport  = reservedPrefix + "fuel"
	StackExport = reservedPrefix + "stack"
	// StartExport is the former start function, which the host must now call.
	StartExport = reservedPrefix + "start"
)

// Rewritten is a metered module. Instantiating it runs none of its code.
type Rewritten struct {
	Binary []byte
	// Data must be copied into memory before StartExport is called. The
	// segments are lifted out so that instances need not copy them over a snapshot.
	Data []Segment
	// Globals are the exports of the module's own mutable globals.
	Globals []string
	// Capturable says that memory and Globals are all the state that code can change.
	Capturable bool
	// InstanceGlobals and InstanceSegments count what wazero allocates for each instance.
	InstanceGlobals, InstanceSegments int
}

// A Segment is a part of the initial memory.
type Segment struct {
	Offset uint32
	Bytes  []byte
}

// The functions that the meter imports, in order, and those that it defines.
const (
	refuel = iota
	growMemory
	growTable
	addedImports
)

const (
	chargeBytes = iota
	chargeEntries
	addedHelpers
)

type rewriter struct {
	in  *wasm.Module
	out wasm.Module

	firstImport uint32 // index of the first added import
	firstHelper uint32 // index of the first added function
	fuel, stack uint32 // indexes of the counters
	// funcRefs maps a function to the global that holds its reference.
	funcRefs map[uint32]uint32
	// resultTypes maps a list of results to a block type.
	resultTypes map[string]int64
	// table is nil unless the module's table turns into code.
	table *fixedTable

	changesTables, readsData, dropsData bool

	// These are of the function at hand.
	instrs  []wasm.Instr
	selects map[int]byte
	scratch uint32
	masks   wasm.Masks
}

// Rewrite meters a module that [wasm.Load] has passed.
func Rewrite(m *wasm.Module) (*Rewritten, error) {
	if name, found := reservedName(m); found {
		return nil, abi.Failf(abi.InvalidModule, "the name %.80q is reserved for the host", name)
	}
	r := &rewriter{
		in: m, out: *m,
		firstImport: uint32(m.Imported(wasm.KindFunc)),
		firstHelper: uint32(len(m.Funcs)) + addedImports,
		funcRefs:    map[uint32]uint32{},
		resultTypes: map[string]int64{},
		table:       findFixedTable(m),
	}
	r.out.Types = slices.Clone(m.Types)
	r.renumberReferences()
	r.fuel, r.stack = r.addCounter(FuelExport), r.addCounter(StackExport)
	r.rewriteFunctions()
	if r.table != nil {
		r.replaceTable()
	}
	result := &Rewritten{Data: r.liftData()}
	result.Globals, result.Capturable = r.exposeState()
	result.InstanceGlobals, result.InstanceSegments = len(r.out.Globals), len(r.out.Data)
	result.Binary = r.out.Encode()
	return result, nil
}

func reservedName(m *wasm.Module) (string, bool) {
	for _, entry := range m.Imports {
		if strings.HasPrefix(entry.Module, reservedPrefix) {
			return entry.Module, true
		}
	}
	for _, entry := range m.Exports {
		if strings.HasPrefix(entry.Name, reservedPrefix) {
			return entry.Name, true
		}
	}
	return "", false
}

func (r *rewriter) addType(t wasm.FuncType) uint32 {
	r.out.Types = append(r.out.Types, t)
	return uint32(len(r.out.Types) - 1)
}

func (r *rewriter) addGlobal(g wasm.Global) uint32 {
	r.out.Globals = append(r.out.Globals, g)
	return uint32(len(r.out.Globals) - 1)
}

func (r *rewriter) addExport(name string, kind byte, index uint32) {
	r.out.Exports = append(r.out.Exports, wasm.Export{Name: name, Kind: kind, Index: index})
}

func (r *rewriter) addCounter(name string) uint32 {
	zero := wasm.Instr{Op: wasm.OpI64Const, Raw: wasm.Code{}.Valued(wasm.OpI64Const, 0)}
	index := r.addGlobal(wasm.Global{Type: wasm.I64, Mutable: true, Init: zero})
	r.addExport(name, wasm.KindGlobal, index)
	return index
}

// renumber makes room for the added imports in the function index space.
func (r *rewriter) renumber(function uint32) uint32 {
	if function < r.firstImport {
		return function
	}
	return function + addedImports
}

func (r *rewriter) renumberReferences() {
	renumberConstant := func(constant *wasm.Instr) {
		if constant.Op == wasm.OpRefFunc {
			constant.Index = r.renumber(constant.Index)
		}
	}
	r.out.Globals = slices.Clone(r.in.Globals)
	for i := range r.out.Globals {
		renumberConstant(&r.out.Globals[i].Init)
	}
	r.out.Elements = slices.Clone(r.in.Elements)
	for i := range r.out.Elements {
		items := slices.Clone(r.out.Elements[i].Items)
		for j := range items {
			renumberConstant(&items[j])
		}
		r.out.Elements[i].Items = items
	}
	r.out.Exports = slices.Clone(r.in.Exports)
	for i, export := range r.out.Exports {
		if export.Kind == wasm.KindFunc {
			r.out.Exports[i].Index = r.renumber(export.Index)
		}
	}
	if r.in.Start != nil {
		r.addExport(StartExport, wasm.KindFunc, r.renumber(*r.in.Start))
		r.out.Start = nil
	}
}

func (r *rewriter) rewriteFunctions() {
	plain := r.addType(wasm.FuncType{})
	passThrough := r.addType(wasm.FuncType{Params: []byte{wasm.I32}, Results: []byte{wasm.I32}})

	r.out.Imports = slices.Clone(r.in.Imports)
	for i, name := range [addedImports]string{RefuelImport, GrowMemoryImport, GrowTableImport} {
		r.out.Imports = append(r.out.Imports,
			wasm.Import{Module: ImportModule, Name: name, Kind: wasm.KindFunc, Index: r.firstImport + uint32(i)})
	}
	r.out.Funcs = slices.Concat(r.in.Funcs[:r.firstImport], []wasm.Func{{Type: plain}, {Type: passThrough}, {Type: passThrough}})
	for _, f := range r.in.Funcs[r.firstImport:] {
		f.Body = r.body(&f)
		r.out.Funcs = append(r.out.Funcs, f)
	}
	for _, shift := range []int64{chargeBytes: bytesPerUnitLog2, chargeEntries: 0} {
		r.out.Funcs = append(r.out.Funcs, wasm.Func{Type: passThrough, Locals: []byte{0}, Body: r.chargeBySize(shift)})
	}
}
