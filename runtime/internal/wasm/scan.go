package wasm

// scanner walks function bodies. It follows the height of the operand stack,
// but not the types on it.
type scanner struct {
	reader
	module *Module

	open                    []block
	shape                   Shape
	locals, height, tallest int64
	blocks, edges           int64
}

type block struct {
	base, params, results int64
	// After a jump, code is dead and the stack may have any height.
	dead bool
}

// function stops early in a body with more than maxInstructions.
func (s *scanner) function(f *Func, maxInstructions int64) Shape {
	signature := s.module.Types[f.Type]
	*s = scanner{
		reader: reader{data: f.Body},
		module: s.module,
		open:   append(s.open[:0], block{results: int64(len(signature.Results))}),
		locals: int64(len(signature.Params)) + f.LocalCount,
	}
	for len(s.open) > 0 && s.shape.Instructions <= maxInstructions {
		in := s.instr()
		if s.err != nil || !s.indexesExist(in) {
			return Shape{}
		}
		s.shape.Instructions++
		s.height += int64(in.Op.info().growth)
		s.step(in)
		s.tallest = max(s.tallest, s.height)
	}
	if len(s.open) == 0 && s.left() > 0 {
		s.failf("code follows the function's end")
	}
	s.shape.Values, s.shape.Joins = s.locals+s.tallest, max(s.blocks, s.edges)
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

func (s *scanner) step(in Instr) {
	inner := &s.open[len(s.open)-1]
	switch in.Op {
	case OpBlock, OpLoop, OpIf:
		s.enter(in)
	case opElse:
		s.checkHeight(inner)
		s.height, inner.dead = inner.base+inner.params, false
	case OpEnd:
		s.checkHeight(inner)
		s.height = inner.base + inner.results
		s.open = s.open[:len(s.open)-1]
	case OpBrIf:
		s.edges++
	case OpBr, OpReturn:
		s.edges++
		inner.dead = true
	case OpBrTable:
		for range in.Labels() {
			s.edges++
		}
		inner.dead = true
	case opUnreachable:
		inner.dead = true
	case OpCall, OpCallIndirect:
		params, results := s.module.Arity(in)
		s.height += results - params
		s.shape.Calls++
		// A chain of calls can pass on many values in few instructions.
		s.shape.Instructions += results
	case OpMemoryGrow, OpMemoryInit, OpMemoryCopy, OpMemoryFill, OpTableGrow, OpTableInit, OpTableCopy, OpTableFill:
		// Each compiles to a call or a loop.
		s.shape.Calls++
		s.blocks++
	}
}

func (s *scanner) enter(in Instr) {
	params, results := s.module.Arity(in)
	s.open = append(s.open, block{base: s.height - params, params: params, results: results})
	s.blocks++
	if in.Op != OpBlock {
		s.edges++
	}
}

func (s *scanner) checkHeight(b *block) {
	if left := s.height - b.base; !b.dead && left != b.results {
		s.failf("a block leaves %d values where its type has %d", left, b.results)
	}
}
