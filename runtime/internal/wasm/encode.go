package wasm

import (
	"encoding/binary"
	"slices"
)

// Code is a growing piece of a binary.
type Code []byte

// Op appends opcodes that have no prefix and no immediates.
func (c Code) Op(ops ...Op) Code {
	for _, op := range ops {
		c = append(c, byte(op))
	}
	return c
}

// Indexed appends an instruction that takes one index.
func (c Code) Indexed(op Op, index uint32) Code { return c.Op(op).uint(int(index)) }

// Valued appends a constant, or the start of a block of a type.
func (c Code) Valued(op Op, value int64) Code {
	c = c.Op(op)
	for value < -0x40 || value >= 0x40 {
		c = append(c, byte(value)|0x80)
		value >>= 7
	}
	return append(c, byte(value)&0x7f)
}

// BrTable appends a br_table.
func (c Code) BrTable(labels []uint32, fallback uint32) Code {
	return list(c.Op(OpBrTable), labels, func(c Code, label uint32) Code { return c.uint(int(label)) }).uint(int(fallback))
}

func (c Code) uint(n int) Code { return binary.AppendUvarint(c, uint64(uint32(n))) }

func (c Code) sized(data []byte) Code { return append(c.uint(len(data)), data...) }

func (c Code) bounds(b Bounds) Code {
	if b.HasMax {
		return append(c, 1).uint(int(b.Min)).uint(int(b.Max))
	}
	return append(c, 0).uint(int(b.Min))
}

func (c Code) table(t Table) Code { return append(c, t.Type).bounds(t.Bounds) }

func (c Code) globalType(g Global) Code {
	if g.Mutable {
		return append(c, g.Type, 1)
	}
	return append(c, g.Type, 0)
}

func (c Code) constant(in Instr) Code {
	if in.Op == OpRefFunc {
		return c.Indexed(OpRefFunc, in.Index).Op(OpEnd)
	}
	return append(c, in.Raw...).Op(OpEnd)
}

func (c Code) element(e Element) Code {
	c = append(c, elementExpressions|[...]byte{
		Active: elementExplicit, Passive: elementNotActive, Declarative: elementNotActive | elementExplicit,
	}[e.Mode])
	if e.Mode == Active {
		c = c.uint(int(e.Table)).constant(e.Offset)
	}
	return list(append(c, e.Type), e.Items, Code.constant)
}

func (c Code) data(d Data) Code {
	if d.Mode == Passive {
		return append(c, 1).sized(d.Bytes)
	}
	return append(c, 0).constant(d.Offset).sized(d.Bytes)
}

func list[T any](c Code, items []T, encode func(Code, T) Code) Code {
	c = c.uint(len(items))
	for _, item := range items {
		c = encode(c, item)
	}
	return c
}

func section[T any](c Code, id byte, items []T, encode func(Code, T) Code) Code {
	if len(items) == 0 {
		return c
	}
	return append(c, id).sized(list(nil, items, encode))
}

func (c Code) numberSection(id byte, number *uint32) Code {
	if number == nil {
		return c
	}
	return append(c, id).sized(Code{}.uint(int(*number)))
}

// Encode writes m as a binary, without custom sections.
func (m *Module) Encode() []byte {
	funcs := m.Funcs[m.Imported(KindFunc):]
	c := section(Code(header), sectionType, m.Types, func(c Code, t FuncType) Code {
		return append(c, 0x60).sized(t.Params).sized(t.Results)
	})
	c = section(c, sectionImport, m.Imports, m.encodeImport)
	c = section(c, sectionFunction, funcs, func(c Code, f Func) Code { return c.uint(int(f.Type)) })
	c = section(c, sectionTable, m.Tables[m.Imported(KindTable):], Code.table)
	c = section(c, sectionMemory, m.Memories[m.Imported(KindMemory):], Code.bounds)
	c = section(c, sectionGlobal, m.Globals[m.Imported(KindGlobal):], func(c Code, g Global) Code {
		return c.globalType(g).constant(g.Init)
	})
	c = section(c, sectionExport, m.Exports, func(c Code, e Export) Code {
		return append(c.sized([]byte(e.Name)), e.Kind).uint(int(e.Index))
	})
	c = c.numberSection(sectionStart, m.Start)
	c = section(c, sectionElement, m.Elements, Code.element)
	c = c.numberSection(sectionDataCount, m.DataCount)
	c = section(c, sectionCode, funcs, func(c Code, f Func) Code { return c.sized(slices.Concat(f.Locals, f.Body)) })
	return section(c, sectionData, m.Data, Code.data)
}

func (m *Module) encodeImport(c Code, entry Import) Code {
	c = append(c.sized([]byte(entry.Module)).sized([]byte(entry.Name)), entry.Kind)
	switch entry.Kind {
	case KindFunc:
		return c.uint(int(m.Funcs[entry.Index].Type))
	case KindTable:
		return c.table(m.Tables[entry.Index])
	case KindMemory:
		return c.bounds(m.Memories[entry.Index])
	default:
		return c.globalType(m.Globals[entry.Index])
	}
}
