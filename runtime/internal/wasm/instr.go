package wasm

import "iter"

// Void is the block type of a block that takes and leaves nothing.
const Void = -0x40

// An Instr is one decoded instruction.
type Instr struct {
	Op Op
	// Index is the first index among the immediates, or a br_table's default.
	Index uint32
	// Value is an integer constant, or a block type: an index when not negative.
	Value int64
	// Raw is the instruction's encoding.
	Raw []byte
}

// Labels yields a br_table's targets in order, and then its default.
func (in Instr) Labels() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		r := reader{data: in.Raw, pos: 1}
		r.u32()
		for r.left() > 0 {
			if !yield(r.u32()) {
				return
			}
		}
	}
}

// AppendInstrs appends the instructions of a body that [Module.Check] passed.
func (f *Func) AppendInstrs(instrs []Instr) []Instr {
	for r := (reader{data: f.Body}); r.left() > 0; {
		instrs = append(instrs, r.instr())
	}
	return instrs
}

// instr accepts only encodings that wazero splits at the same places. Were
// the two to disagree, a module could hide a loop from the meter.
func (r *reader) instr() Instr {
	start := r.pos
	in := Instr{Op: r.opcode()}
	switch in.Op.info().immediate {
	case unknownOp:
		r.unknownOpcode(in.Op)
	case nothing:
	case blockType:
		in.Value = r.blockType()
	case oneIndex:
		in.Index = r.u32()
	case twoIndexes:
		in.Index = r.u32()
		r.u32()
	case labels:
		r.each("branch targets", r.left(), func() { r.u32() })
		in.Index = r.u32()
	case memoryArg:
		r.memoryArg()
	case memoryArgAndLane:
		r.memoryArg()
		r.byte()
	case memoryIndex:
		r.onlyMemory()
	case twoMemoryIndexes:
		r.onlyMemory()
		r.onlyMemory()
	case indexAndMemory:
		in.Index = r.u32()
		r.onlyMemory()
	case int32Value:
		in.Value = r.signed(32)
	case int64Value:
		in.Value = r.signed(64)
	case oneByte:
		r.byte()
	case fourBytes:
		r.bytes(4)
	case eightBytes:
		r.bytes(8)
	case sixteenBytes:
		r.bytes(16)
	case selectType:
		if r.byte() != 1 {
			r.failf("a select must name exactly one type")
		}
		r.valueType()
	case referenceType:
		if r.left() > 0 && r.peek() < 0x40 { // the index of a type
			r.unsupported(featureGC)
		}
		r.refType()
	}
	in.Raw = r.data[start:r.pos]
	return in
}

func (r *reader) opcode() Op {
	op := Op(r.byte())
	if op != prefixMisc && op != prefixVector {
		return op
	}
	start := r.pos
	code := r.u32()
	switch {
	case code > 0xff && op == prefixVector:
		r.unsupported("relaxed SIMD")
	case code > 0xff:
		r.failf("0x%02x 0x%x is not an instruction", op, code)
	case op == prefixVector && r.pos-start != 1+int(code>>7):
		// wazero reads one byte here, and would run the padding as code.
		r.failf("a vector opcode is not in its shortest encoding")
	}
	return op<<8 | Op(byte(code))
}

func (r *reader) unknownOpcode(op Op) {
	switch op {
	case 0x06, 0x07, 0x08, 0x09, 0x0a, 0x18, 0x19, 0x1f:
		r.unsupported(featureExceptions)
	case 0x12, 0x13:
		r.unsupported("tail calls")
	case 0x14, 0x15, 0xd3, 0xd4, 0xd5, 0xd6, 0xfb:
		r.unsupported(featureGC)
	case 0xfe:
		r.unsupported(featureThreads)
	default:
		r.failf("0x%02x is not an instruction", op)
	}
}

func (r *reader) blockType() int64 {
	start := r.pos
	value := r.signed(33)
	if value < 0 && r.err == nil {
		if r.pos = start; value == Void && r.data[start] == 0x40 {
			r.byte()
		} else {
			r.valueType()
		}
	}
	return value
}

func (r *reader) memoryArg() {
	if alignment := r.u32(); alignment&0x40 != 0 {
		r.unsupported(featureMultiMemory)
	}
	r.u32()
}

func (r *reader) onlyMemory() {
	if r.byte() != 0 {
		r.unsupported(featureMultiMemory)
	}
}
