package meter

import (
	"maps"
	"slices"

	"github.com/airlock/airlock/runtime/internal/wasm"
)

// wazero builds an object for each table entry of each instance, which for a
// Go guest is nearly all the cost of instantiating. So where a module's one
// table can never change or be looked into, the table becomes code: a function
// for each type that call_indirect names, which switches on the index. Neither
// fuel nor stack is charged for it, so a run cannot tell.

// Bounds on that code, which keep it in proportion to the module and its frames
// small. Beyond them the table stays as it is.
const (
	labelsPerFunction = 8
	maxSwitchSlots    = 16_000
	maxSwitchParams   = 16
	maxSwitchGlobals  = 32
)

const noFunction = -1

// A fixedTable is the content of such a table.
type fixedTable struct {
	// functions starts at the entry first.
	functions []int64
	first     int
	// switches maps a type's signature to its function's place among the switches.
	switches map[string]uint32
	types    []uint32
}

func signatureKey(t wasm.FuncType) string { return string(t.Params) + ":" + string(t.Results) }

// findFixedTable returns nil where the table has to stay.
func findFixedTable(m *wasm.Module) *fixedTable {
	isTable := func(e wasm.Export) bool { return e.Kind == wasm.KindTable }
	if len(m.Tables) != 1 || m.Tables[0].Type != wasm.FuncRef || m.Imported(wasm.KindTable) > 0 ||
		slices.ContainsFunc(m.Exports, isTable) || m.TouchesTables || len(m.Globals) > maxSwitchGlobals || m.Tables[0].Min > maxSwitchSlots {
		return nil
	}
	table := &fixedTable{functions: slices.Repeat([]int64{noFunction}, int(m.Tables[0].Min)), switches: map[string]uint32{}}
	for _, element := range m.Elements {
		if element.Mode == wasm.Active && !table.fill(element) {
			return nil
		}
	}
	for _, index := range slices.Sorted(maps.Keys(m.IndirectTypes)) {
		t := m.Types[index]
		// wazero would give each call's further results their own place in the frame.
		if len(t.Params) > maxSwitchParams || len(t.Results) > 1 {
			return nil
		}
		if _, known := table.switches[signatureKey(t)]; !known {
			table.switches[signatureKey(t)] = uint32(len(table.types))
			table.types = append(table.types, index)
		}
	}
	// Go leaves thousands of entries empty before its first function.
	table.first = max(slices.IndexFunc(table.functions, func(f int64) bool { return f != noFunction }), 0)
	if table.functions = table.functions[table.first:]; len(table.types)*len(table.functions) > labelsPerFunction*len(m.Funcs) {
		return nil
	}
	return table
}

func (t *fixedTable) fill(element wasm.Element) bool {
	offset := int64(uint32(element.Offset.Value))
	if element.Offset.Op != wasm.OpI32Const || offset+int64(len(element.Items)) > int64(len(t.functions)) {
		return false
	}
	for i, item := range element.Items {
		switch item.Op {
		case wasm.OpGlobalGet:
			return false
		case wasm.OpRefFunc:
			t.functions[offset+int64(i)] = int64(item.Index)
		default:
			t.functions[offset+int64(i)] = noFunction
		}
	}
	return true
}

// switchFor returns the function that stands in for a call_indirect of a type.
func (r *rewriter) switchFor(typeIndex uint32) uint32 {
	return r.firstHelper + addedHelpers + r.table.switches[signatureKey(r.in.Types[typeIndex])]
}

// The table that is left serves only to raise the traps that the real one would.
const (
	entryOfPlainType = iota
	entryOfOtherType
	pastTheEnd
)

func (r *rewriter) replaceTable() {
	for _, index := range r.table.types {
		t := r.in.Types[index]
		withIndex := r.addType(wasm.FuncType{Params: append(slices.Clone(t.Params), wasm.I32), Results: t.Results})
		r.out.Funcs = append(r.out.Funcs, wasm.Func{Type: withIndex, Locals: []byte{0}, Body: r.switchBody(index)})
	}
	r.out.Tables = []wasm.Table{{Type: wasm.FuncRef, Bounds: wasm.Bounds{Min: pastTheEnd}}}
	r.out.Elements = []wasm.Element{{
		Type: wasm.FuncRef, Offset: wasm.Instr{Op: wasm.OpI32Const, Raw: wasm.Code{}.Valued(wasm.OpI32Const, 0)},
		Items: []wasm.Instr{
			entryOfPlainType: {Op: wasm.OpRefFunc, Index: r.firstImport + refuel},
			entryOfOtherType: {Op: wasm.OpRefFunc, Index: r.firstImport + growMemory},
		},
	}}
}

// switchBody is a br_table out of a nest of blocks, with a call after the end of each.
func (r *rewriter) switchBody(typeIndex uint32) wasm.Code {
	const emptyLabel, mismatchLabel, firstCallLabel = 0, 1, 2
	t, key := r.in.Types[typeIndex], signatureKey(r.in.Types[typeIndex])
	labels := make([]uint32, len(r.table.functions))
	var callees []uint32
	for slot, function := range r.table.functions {
		switch {
		case function == noFunction:
			labels[slot] = emptyLabel
		case signatureKey(r.in.Signature(uint32(function))) != key:
			labels[slot] = mismatchLabel
		default:
			labels[slot] = firstCallLabel + uint32(len(callees))
			callees = append(callees, r.renumber(uint32(function)))
		}
	}
	var code, arguments wasm.Code
	for i := range t.Params {
		arguments = arguments.Indexed(wasm.OpLocalGet, uint32(i))
	}
	for range firstCallLabel + len(callees) {
		code = code.Valued(wasm.OpBlock, wasm.Void)
	}
	code = code.Indexed(wasm.OpLocalGet, uint32(len(t.Params))).Valued(wasm.OpI32Const, int64(r.table.first)).Op(wasm.OpI32Sub).BrTable(labels, emptyLabel)
	mismatch := int64(entryOfPlainType)
	if len(t.Params)+len(t.Results) == 0 {
		mismatch = entryOfOtherType
	}
	for _, entry := range []int64{emptyLabel: pastTheEnd, mismatchLabel: mismatch} {
		code = append(code.Op(wasm.OpEnd), arguments...).Valued(wasm.OpI32Const, entry)
		code = append(code.Indexed(wasm.OpCallIndirect, typeIndex), 0).Op(wasm.OpReturn)
	}
	for _, callee := range callees {
		code = append(code.Op(wasm.OpEnd), arguments...).Indexed(wasm.OpCall, callee).Op(wasm.OpReturn)
	}
	return code.Op(wasm.OpEnd)
}
