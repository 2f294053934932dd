package wasm

import "slices"

// otherType stands for any integer or reference, which [typer] need not tell apart.
const otherType = I32

// FloatSelects returns the type of each select that can run and chooses between
// floats or vectors, by its place among the instructions of a valid function.
func (m *Module) FloatSelects(f *Func, instrs []Instr) map[int]byte {
	isSelect := func(in Instr) bool { return in.Op == opSelect || in.Op == opTypedSelect }
	if !slices.ContainsFunc(instrs, isSelect) {
		return nil
	}
	t := typer{module: m, locals: m.localTypes(f), open: []typedBlock{{}}}
	selects := map[int]byte{}
	for at, in := range instrs {
		t.step(in)
		if isSelect(in) && !t.inner().dead {
			if chosen := t.stack[len(t.stack)-1]; chosen == F32 || chosen == F64 || chosen == V128 {
				selects[at] = chosen
			}
		}
	}
	return selects
}

func (m *Module) localTypes(f *Func) []byte {
	types, r := slices.Clone(m.Types[f.Type].Params), reader{data: f.Locals}
	for range r.u32() {
		count := int(r.u32())
		types = append(types, slices.Repeat([]byte{r.byte()}, count)...)
	}
	return types
}

// A typer follows the types on the operand stack.
type typer struct {
	module        *Module
	locals, stack []byte
	open          []typedBlock
}

type typedBlock struct {
	FuncType
	base int
	// After a jump, code is dead and may take operands that are not there.
	dead bool
}

func (t *typer) inner() *typedBlock { return &t.open[len(t.open)-1] }

func (t *typer) pop(count int) { t.stack = t.stack[:max(len(t.stack)-count, t.inner().base)] }

func (t *typer) step(in Instr) {
	taken := -int(in.Op.info().growth)
	switch in.Op {
	case OpBlock, OpLoop, OpIf:
		signature := t.module.signatureOf(in)
		t.pop(taken + len(signature.Params))
		t.open = append(t.open, typedBlock{FuncType: signature, base: len(t.stack)})
		t.stack = append(t.stack, signature.Params...)
	case OpElse:
		b := t.inner()
		t.stack, b.dead = append(t.stack[:b.base], b.Params...), false
	case OpEnd:
		b := t.inner()
		t.stack, t.open = append(t.stack[:b.base], b.Results...), t.open[:len(t.open)-1]
	case OpBr, OpBrTable, OpReturn, opUnreachable:
		t.inner().dead = true
	case OpCall, OpCallIndirect:
		signature := t.module.signatureOf(in)
		t.pop(taken + len(signature.Params))
		t.stack = append(t.stack, signature.Results...)
	case OpLocalGet:
		t.stack = append(t.stack, t.locals[in.Index])
	case OpGlobalGet:
		t.stack = append(t.stack, t.module.Globals[in.Index].Type)
	default:
		if result, makes := in.Op.result(); makes {
			t.pop(taken + 1)
			t.stack = append(t.stack, result)
		} else {
			t.pop(taken)
		}
	}
}

// result is for the instructions that make a value of a fixed type. A select or a
// local.tee makes none: the type of its first operand stays on the stack.
func (op Op) result() (_ byte, makes bool) {
	within := func(first, last Op) bool { return op >= first && op <= last }
	switch {
	case op <= opLocalTee, op == OpGlobalSet, op == OpTableSet, within(OpMemoryInit, OpTableCopy), op == OpTableFill,
		op.accessesMemory() && op.info().growth == -2: // stores
		return 0, false
	case op == 0x2a, op == opF32Const, within(0x8b, 0x98), within(0xb2, 0xb6), op == 0xbe, op == 0xfd1f:
		return F32, true
	case op == 0x2b, op == opF64Const, within(0x99, 0xa6), within(0xb7, 0xbb), op == 0xbf, op == 0xfd21:
		return F64, true
	case op>>8 != prefixVector:
		return otherType, true
	}
	switch byte(op) {
	case 0x15, 0x16, 0x18, 0x19, 0x1b, 0x1d, // extract a lane
		0x53, 0x63, 0x64, 0x83, 0x84, 0xa3, 0xa4, 0xc3, 0xc4: // any_true, all_true and bitmask
		return otherType, true
	}
	return V128, true
}
