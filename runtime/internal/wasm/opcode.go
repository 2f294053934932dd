package wasm

// An Op is an opcode. One with a prefix byte has that byte as its high half.
type Op uint16

// The opcodes that the checker or the meter treat specially.
const (
	opUnreachable  Op = 0x00
	opNop          Op = 0x01
	OpBlock        Op = 0x02
	OpLoop         Op = 0x03
	OpIf           Op = 0x04
	OpElse         Op = 0x05
	OpEnd          Op = 0x0b
	OpBr           Op = 0x0c
	OpBrIf         Op = 0x0d
	OpBrTable      Op = 0x0e
	OpReturn       Op = 0x0f
	OpCall         Op = 0x10
	OpCallIndirect Op = 0x11
	opDrop         Op = 0x1a
	opSelect       Op = 0x1b
	opTypedSelect  Op = 0x1c
	OpLocalGet     Op = 0x20
	OpLocalSet     Op = 0x21
	opLocalTee     Op = 0x22
	OpGlobalGet    Op = 0x23
	OpGlobalSet    Op = 0x24
	opTableGet     Op = 0x25
	OpTableSet     Op = 0x26
	opMemorySize   Op = 0x3f
	OpMemoryGrow   Op = 0x40
	OpI32Const     Op = 0x41
	OpI64Const     Op = 0x42
	opF32Const     Op = 0x43
	opF64Const     Op = 0x44
	OpI32Eqz       Op = 0x45
	OpI64LtS       Op = 0x53
	OpI64GeS       Op = 0x59
	OpI32Sub       Op = 0x6b
	OpI64Add       Op = 0x7c
	OpI64Sub       Op = 0x7d
	OpI64Or        Op = 0x84
	OpI64ShrU      Op = 0x88
	OpI64ExtendU   Op = 0xad
	opRefNull      Op = 0xd0
	opRefIsNull    Op = 0xd1
	OpRefFunc      Op = 0xd2

	prefixMisc   Op = 0xfc
	OpMemoryInit Op = 0xfc08
	OpDataDrop   Op = 0xfc09
	OpMemoryCopy Op = 0xfc0a
	OpMemoryFill Op = 0xfc0b
	OpTableInit  Op = 0xfc0c
	OpElemDrop   Op = 0xfc0d
	OpTableCopy  Op = 0xfc0e
	OpTableGrow  Op = 0xfc0f
	opTableSize  Op = 0xfc10
	OpTableFill  Op = 0xfc11

	prefixVector Op = 0xfd
	opV128Const  Op = 0xfd0c
)

// immediate says what follows an opcode.
type immediate byte

const (
	unknownOp immediate = iota
	nothing
	blockType
	oneIndex
	twoIndexes
	labels
	memoryArg
	memoryArgAndLane
	memoryIndex
	twoMemoryIndexes
	indexAndMemory
	int32Value
	int64Value
	oneByte
	fourBytes
	eightBytes
	sixteenBytes
	selectType
	referenceType
)

type opInfo struct {
	immediate immediate
	// growth is the change in the operand stack's height. Calls and blocks add
	// that of their type.
	growth int8
}

// opTable has a row each for plain, miscellaneous and vector opcodes.
var opTable [3][256]opInfo

func (op Op) info() *opInfo {
	row := 0
	if op > 0xff {
		row = int(op>>8-prefixMisc) + 1
	}
	return &opTable[row][byte(op)]
}

func (op Op) accessesMemory() bool {
	return op.info().immediate == memoryArg || op.info().immediate == memoryArgAndLane
}

func define(immediate immediate, growth int8, ops ...Op) {
	for _, op := range ops {
		*op.info() = opInfo{immediate, growth}
	}
}

// spans expands pairs of first and last opcodes.
func spans(pairs ...Op) (ops []Op) {
	for i := 0; i < len(pairs); i += 2 {
		for op := pairs[i]; op <= pairs[i+1]; op++ {
			ops = append(ops, op)
		}
	}
	return ops
}

func init() {
	defineScalarOps()
	defineVectorOps()
}

func defineScalarOps() {
	define(nothing, 0, opUnreachable, opNop, OpElse, OpEnd, OpReturn, opRefIsNull)
	define(blockType, 0, OpBlock, OpLoop)
	define(blockType, -1, OpIf)
	define(labels, -1, OpBrTable)
	define(twoIndexes, -1, OpCallIndirect)
	define(oneIndex, 1, OpLocalGet, OpGlobalGet, OpRefFunc, opTableSize)
	define(oneIndex, 0, OpBr, OpCall, opLocalTee, opTableGet, OpDataDrop, OpElemDrop)
	define(oneIndex, -1, OpBrIf, OpLocalSet, OpGlobalSet, OpTableGrow)
	define(oneIndex, -2, OpTableSet)
	define(oneIndex, -3, OpTableFill)
	define(twoIndexes, -3, OpTableInit, OpTableCopy)
	define(nothing, -1, opDrop)
	define(nothing, -2, opSelect)
	define(selectType, -2, opTypedSelect)
	define(referenceType, 1, opRefNull)
	define(memoryArg, 0, spans(0x28, 0x35)...)  // loads
	define(memoryArg, -2, spans(0x36, 0x3e)...) // stores
	define(memoryIndex, 1, opMemorySize)
	define(memoryIndex, 0, OpMemoryGrow)
	define(memoryIndex, -3, OpMemoryFill)
	define(twoMemoryIndexes, -3, OpMemoryCopy)
	define(indexAndMemory, -3, OpMemoryInit)
	define(int32Value, 1, OpI32Const)
	define(int64Value, 1, OpI64Const)
	define(fourBytes, 1, opF32Const)
	define(eightBytes, 1, opF64Const)
	// Arithmetic takes two operands, except for what the next line redefines.
	define(nothing, -1, spans(0x45, 0xa6)...)
	define(nothing, 0, spans(0x45, 0x45, 0x50, 0x50, 0x67, 0x69, 0x79, 0x7b, 0x8b, 0x91, 0x99, 0x9f, 0xa7, 0xc4, 0xfc00, 0xfc07)...)
}

func defineVectorOps() {
	// Again two operands, except for what follows.
	define(nothing, -1, spans(0xfd00, 0xfdff)...)
	define(nothing, 0, spans(
		0xfd0f, 0xfd14, 0xfd4d, 0xfd4d, 0xfd53, 0xfd53, 0xfd5e, 0xfd64, 0xfd67, 0xfd6a, 0xfd74, 0xfd75,
		0xfd7a, 0xfd7a, 0xfd7c, 0xfd81, 0xfd83, 0xfd84, 0xfd87, 0xfd8a, 0xfd94, 0xfd94, 0xfda0, 0xfda1,
		0xfda3, 0xfda4, 0xfda7, 0xfdaa, 0xfdc0, 0xfdc1, 0xfdc3, 0xfdc4, 0xfdc7, 0xfdca, 0xfde0, 0xfde1,
		0xfde3, 0xfde3, 0xfdec, 0xfded, 0xfdef, 0xfdef, 0xfdf8, 0xfdff)...)
	define(nothing, -2, 0xfd52)                                                        // bitselect
	define(memoryArg, 0, spans(0xfd00, 0xfd0a, 0xfd5c, 0xfd5d)...)                     // loads
	define(memoryArg, -2, 0xfd0b)                                                      // store
	define(memoryArgAndLane, -1, spans(0xfd54, 0xfd57)...)                             // load a lane
	define(memoryArgAndLane, -2, spans(0xfd58, 0xfd5b)...)                             // store a lane
	define(oneByte, 0, 0xfd15, 0xfd16, 0xfd18, 0xfd19, 0xfd1b, 0xfd1d, 0xfd1f, 0xfd21) // extract a lane
	define(oneByte, -1, 0xfd17, 0xfd1a, 0xfd1c, 0xfd1e, 0xfd20, 0xfd22)                // replace a lane
	define(sixteenBytes, 1, opV128Const)
	define(sixteenBytes, -1, 0xfd0d) // shuffle
}
