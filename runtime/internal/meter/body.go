package meter

import "github.com/airlock/airlock/runtime/internal/wasm"

// frameWeight stands in for the size of a function's frame, which wazero does
// not tell. Its compiler gives every spilled value a slot of its own.
func frameWeight(s wasm.Shape) int64 {
	slot := int64(8)
	if s.Vectors {
		slot = 16
	}
	return 64 + s.Instructions + slot*(s.Locals+s.Tallest+s.Kept+s.Merged())
}

// body returns f's code with the counters in it, and gives f the locals that it needs.
func (r *rewriter) body(f *wasm.Func) wasm.Code {
	r.instrs = f.AppendInstrs(r.instrs[:0])
	length, steps := schedule(r.in, r.instrs)
	r.scratch = uint32(len(r.in.Types[f.Type].Params)) + uint32(f.LocalCount)
	if r.selects = r.in.FloatSelects(f, r.instrs); len(r.selects) > 0 {
		f.Locals = withScratch(f.Locals)
	}
	code := make(wasm.Code, 0, len(f.Body)+len(f.Body)/4+64)
	cost := length + f.LocalCount

	// A leaf adds one frame at most, so it needs no place in the stack's count.
	if f.Shape.Calls == 0 {
		return r.instructions(r.chargeOnEntry(code, cost, 0), steps)
	}
	weight := frameWeight(f.Shape)
	code = r.chargeOnEntry(code, cost, weight)
	// This block takes over the function's own label and end, so that every way
	// out gives the frame's weight back.
	code = code.Valued(wasm.OpBlock, r.resultType(r.in.Types[f.Type].Results))
	code = r.instructions(code, steps)
	return add(code, r.stack, wasm.OpI64Add, weight).Op(wasm.OpEnd)
}

func (r *rewriter) instructions(code wasm.Code, steps []step) wasm.Code {
	var depth uint32
	for at, in := range r.instrs {
		step, comparesMask := steps[at], r.masks.Step(in)
		switch in.Op {
		case wasm.OpBlock, wasm.OpIf:
			depth++
		case wasm.OpEnd:
			depth--
		case wasm.OpLoop:
			depth++
			code = r.chargeInLoop(append(code, in.Raw...), in, step.cost)
			continue
		case wasm.OpBr:
			if step.direct {
				in.Index = step.shortcut
			}
			code = r.chargeAndBranch(code, step.cost, in.Index)
			continue
		case wasm.OpLocalGet:
			// Go enters every function with a 0, and a br_table is an indirect jump.
			if step.direct {
				code = append(code, in.Raw...).Op(wasm.OpI32Eqz).Indexed(wasm.OpBrIf, step.shortcut)
			}
		case wasm.OpReturn:
			code = code.Indexed(wasm.OpBr, depth)
			continue
		case wasm.OpCall:
			code = code.Indexed(wasm.OpCall, r.renumber(in.Index))
			continue
		case wasm.OpCallIndirect:
			if r.table != nil {
				code = code.Indexed(wasm.OpCall, r.switchFor(in.Index))
				continue
			}
		case wasm.OpRefFunc:
			code = code.Indexed(wasm.OpGlobalGet, r.funcRef(in.Index))
			continue
		default:
			if chosen, found := r.selects[at]; found {
				code = selectBits(code, chosen, r.scratch)
				continue
			}
			if comparesMask {
				code = hideFromBranch(code, in)
				continue
			}
			if in.Op.Fragile() {
				code = isolate(code, in)
				continue
			}
			code = r.guardSize(code, at)
			r.noteState(in.Op)
		}
		code = append(code, in.Raw...)
	}
	return code
}

// guardSize passes the size operand of a bulk or growing instruction through
// a function that charges for it.
func (r *rewriter) guardSize(code wasm.Code, at int) wasm.Code {
	switch r.instrs[at].Op {
	case wasm.OpMemoryInit, wasm.OpMemoryCopy, wasm.OpMemoryFill:
		if !hasSmallSize(r.instrs, at) {
			return code.Indexed(wasm.OpCall, r.firstHelper+chargeBytes)
		}
	case wasm.OpTableInit, wasm.OpTableCopy, wasm.OpTableFill:
		return code.Indexed(wasm.OpCall, r.firstHelper+chargeEntries)
	case wasm.OpMemoryGrow:
		return code.Indexed(wasm.OpCall, r.firstImport+growMemory)
	case wasm.OpTableGrow:
		return code.Indexed(wasm.OpCall, r.firstImport+growTable)
	}
	return code
}

func (r *rewriter) noteState(op wasm.Op) {
	switch op {
	case wasm.OpTableSet, wasm.OpTableGrow, wasm.OpTableFill, wasm.OpTableCopy, wasm.OpTableInit, wasm.OpElemDrop:
		r.changesTables = true
	case wasm.OpMemoryInit:
		r.readsData = true
	case wasm.OpDataDrop:
		r.dropsData = true
	}
}

// funcRef returns a constant global that holds a function's reference. wazero
// keeps a new object for each ref.func that runs, and for a global only one.
func (r *rewriter) funcRef(function uint32) uint32 {
	global, known := r.funcRefs[function]
	if !known {
		global = r.addGlobal(wasm.Global{Type: wasm.FuncRef, Init: wasm.Instr{Op: wasm.OpRefFunc, Index: r.renumber(function)}})
		r.funcRefs[function] = global
	}
	return global
}

func (r *rewriter) resultType(results []byte) int64 {
	blockType, known := r.resultTypes[string(results)]
	if !known {
		blockType = int64(r.addType(wasm.FuncType{Results: results}))
		r.resultTypes[string(results)] = blockType
	}
	return blockType
}
