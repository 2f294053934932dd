package wasm

// scanner walks function bodies. It follows the height of the operand stack,
// but not the types on it.
type scanner struct {
	reader
	flow
	module *Module
	// references counts the ref.func instructions of all functions so far.
	references int64

	open           []block
	locals, height int64
	// settled is the height up to which operands are already counted as kept.
	settled int64
}

type block struct {
	label
	base, params, results int64
	// After a jump, code is dead and the stack may have any height.
	dead bool
}

// function stops early in a body whose size is over maxSize.
func (s *scanner) function(f *Func, maxSize int64) Shape {
	signature := s.module.Types[f.Type]
	s.reader, s.height, s.settled = reader{data: f.Body}, 0, 0
	s.open = append(s.open[:0], block{results: int64(len(signature.Results))})
	s.locals = int64(len(signature.Params)) + f.LocalCount
	s.begin(s.locals)
	for len(s.open) > 0 && s.shape.size <= maxSize {
		in := s.instr()
		if s.err != nil || !s.indexesExist(in) {
			return Shape{}
		}
		s.shape.Instructions++
		s.shape.size += in.Op.size()
		s.shape.Vectors = s.shape.Vectors || in.Op>>8 == prefixVector
		s.push(int64(in.Op.info().growth))
		s.step(in)
		s.noteTableUse(in)
	}
	if len(s.open) == 0 && s.left() > 0 {
		s.failf("code follows the function's end")
	}
	return s.shape
}

// indexesExist covers every index space that the meter adds to.
func (s *scanner) indexesExist(in Instr) bool {
	switch in.Op {
	case OpBlock, OpLoop, OpIf:
		return in.Value < 0 || s.within("type", uint32(in.Value), len(s.module.Types))
	case OpCallIndirect:
		return s.within("type", in.Index, len(s.module.Types))
	case OpCall, OpRefFunc:
		return s.within("function", in.Index, len(s.module.Funcs))
	case OpGlobalGet, OpGlobalSet:
		return s.within("global", in.Index, len(s.module.Globals))
	case OpLocalGet, OpLocalSet, opLocalTee:
		return s.within("local", in.Index, int(s.locals))
	case OpBr, OpBrIf:
		return s.within("label", in.Index, len(s.open))
	case OpBrTable:
		for label := range in.Labels() {
			if !s.within("label", label, len(s.open)) {
				return false
			}
		}
	}
	return true
}

func (s *scanner) noteTableUse(in Instr) {
	switch in.Op {
	case OpCallIndirect:
		s.module.IndirectTypes[in.Index] = true
	case opTableGet, OpTableSet, OpTableInit, OpElemDrop, OpTableCopy, OpTableGrow, opTableSize, OpTableFill:
		s.module.TouchesTables = true
	}
}

func (s *scanner) step(in Instr) {
	inner := &s.open[len(s.open)-1]
	switch in.Op {
	case OpBlock, OpLoop, OpIf:
		params, results := s.module.Arity(in)
		s.keepOperands()
		s.shape.size += params + results
		s.open = append(s.open, block{label: s.enter(in.Op), base: s.height - params, params: params, results: results})
		if in.Op == OpLoop && in.Value < 0 {
			s.restart(&s.open[len(s.open)-1].label)
		}
	case OpElse:
		s.checkHeight(inner)
		s.otherwise(&inner.label)
		s.height, inner.dead = inner.base+inner.params, false
	case OpEnd:
		s.checkHeight(inner)
		s.leave(&inner.label, inner.arity())
		s.push(inner.base + inner.results - s.height)
		s.open = s.open[:len(s.open)-1]
	case OpBrIf:
		s.branchTo(in.Index)
		s.advance(1)
	case OpBr, OpBrTable, OpReturn, opUnreachable:
		s.jump(in)
		inner.dead, s.unreachable = true, true
	case OpCall, OpCallIndirect:
		params, results := s.module.Arity(in)
		s.push(-params)
		s.keepOperands()
		s.push(results)
		s.call()
		s.shape.size += params + results
	case OpMemoryGrow, OpMemoryInit, OpMemoryCopy, OpMemoryFill, OpTableGrow, OpTableInit, OpTableCopy, OpTableFill:
		s.keepOperands()
		s.bulk(in.Op)
	case OpLocalGet:
		s.get(in.Index)
	case OpLocalSet, opLocalTee:
		s.set(in.Index)
	case OpGlobalGet:
		s.global()
	case OpRefFunc:
		s.global()
		s.references++
	default:
		if in.Op.accessesMemory() {
			s.access()
		} else if in.Op.Fragile() {
			s.isolate()
		}
	}
}

func (s *scanner) jump(in Instr) {
	switch in.Op {
	case OpBr:
		s.branchTo(in.Index)
	case OpReturn:
		s.branchTo(uint32(len(s.open) - 1))
	case OpBrTable:
		for label := range in.Labels() {
			s.branchTo(label)
		}
	}
}

func (s *scanner) branchTo(label uint32) {
	target := &s.open[len(s.open)-1-int(label)]
	s.keepOperands()
	s.shape.size += target.arity()
	s.branch(&target.label)
}

// arity is the number of values that a branch to b carries.
func (b *block) arity() int64 {
	if b.op == OpLoop {
		return b.params
	}
	return b.results
}

// push changes the stack's height. The operand that ends up on top may be new.
func (s *scanner) push(growth int64) {
	const registers = 8
	s.height += growth
	s.settled = max(min(s.settled, s.height-1), 0)
	s.shape.Tallest = max(s.shape.Tallest, s.height)
	if s.height > registers {
		s.keepOperands()
	}
}

func (s *scanner) keepOperands() {
	s.shape.Kept += max(s.height-s.settled, 0)
	s.settled = max(s.height, 0)
}

func (s *scanner) checkHeight(b *block) {
	if left := s.height - b.base; !b.dead && left != b.results {
		s.failf("a block leaves %d values where its type has %d", left, b.results)
	}
}
