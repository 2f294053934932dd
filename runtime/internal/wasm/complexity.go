package wasm

// Shape is what decides a function's cost to compile and the size of its frame.
type Shape struct {
	Instructions, Calls int64
	// Locals includes the parameters, and Tallest is the operand stack at its highest.
	Locals, Tallest int64
	// Kept counts the values that may have to wait outside the registers.
	Kept int64
	// Vectors says that some values may be 128 bits wide.
	Vectors bool

	// size weighs the instructions by the code that they compile to.
	size int64
	// inherited counts the locals that are read in another basic block than they were set in.
	inherited             int64
	blocks, edges, merges int64
	// mergedSets sums, over the places where ways meet, the local.sets on those ways.
	mergedSets int64
	hasLoop    bool

	// These are steps of the walks that [flow] follows.
	climbs, lookUps, edgeChains, addressCopies int64
}

// Merged bounds the values that arise where ways with different locals meet.
func (s Shape) Merged() int64 { return min(s.inherited*s.merges, s.mergedSets) }

func (s Shape) values() int64 { return s.inherited + s.Tallest }

func (s Shape) joins() int64 { return max(s.blocks, s.edges) }

// complexity bounds the work of wazero's compiler, in units of about 10µs or
// 1KiB. Each term is a pass of it, and BenchmarkCostly has the modules that
// the divisors were measured on.
func (s Shape) complexity(mutableGlobals int64) int64 {
	const implicitGlobals = 4 // memory's base and size, and the meter's two counters
	// The products can pass the range of an integer.
	values, joins := float64(s.values()), float64(s.joins())

	score := float64(s.size + s.Locals)
	score += values * joins                                                   // each block keeps each value
	score += float64(mutableGlobals+implicitGlobals) * float64(s.Calls+1) / 4 // each call loads each global again
	score += float64(mutableGlobals+implicitGlobals) * joins / 4
	score += float64(s.climbs) / 1024                                                // finding dominators and loops
	score += (float64(s.lookUps) + float64(s.inherited)*float64(s.edgeChains)) / 512 // finding definitions
	score += float64(s.addressCopies) / 32                                           // remembering checked addresses

	// A pass over the joins compares each value with each other. In a loop, one
	// pass can be needed for each value.
	passes := 2.0
	if s.hasLoop {
		passes += values / 2
	}
	score += passes * values * values * float64(s.edges) / 8192
	return int64(min(score, 1<<62))
}

// size is the weight of an instruction. One that can trap compiles to much
// more than one that cannot.
func (op Op) size() int64 {
	switch {
	case op >= OpMemoryInit && op <= OpTableFill, op == OpMemoryGrow, op == OpCallIndirect, op == OpLoop:
		return 16
	case op >= 0xa8 && op <= 0xab, op >= 0xae && op <= 0xb1, op >= 0xfc00 && op <= 0xfc07: // truncations
		return 10
	case op >= 0x6d && op <= 0x70, op >= 0x7f && op <= 0x82: // divisions and remainders
		return 5
	case op.accessesMemory(), op == opTableGet, op == OpTableSet:
		return 4
	case op == opSelect, op == opTypedSelect: // the meter makes up to 11 instructions of one
		return 4
	case op>>8 == prefixVector:
		return 3
	}
	return 1
}

// overhead is what a module costs beside its code, given how many ref.func it has.
func (m *Module) overhead(references int64) int64 {
	// wazero walks all types and globals for each function, however short. The
	// meter adds a global for each function that is referred to.
	funcs := int64(len(m.Funcs))
	walked := int64(len(m.Types)+len(m.Globals)) + min(references, funcs)
	score := funcs * (4 + walked/256)
	// It also compiles a way in from Go for each type.
	for _, t := range m.Types {
		score += 1 + int64(len(t.Params)+len(t.Results))/4
	}
	return score
}
