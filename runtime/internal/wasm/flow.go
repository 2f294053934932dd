package wasm

import "slices"

// flow follows the graph of basic blocks that wazero builds for a metered
// function, and adds up the walks over it that take more than linear time.
type flow struct {
	shape       Shape
	here        path
	unreachable bool

	// current numbers the basic blocks of the whole module, and first is its
	// value at the function's entry. So uses needs no clearing between functions.
	current, first int64
	uses           []localUse
	sets, accesses int64
}

// A path holds upper bounds on what lies behind a point in the code.
type path struct {
	// dominators counts the blocks that every way here passes.
	dominators int64
	// chain counts the blocks since two ways last met.
	chain int64
	// addresses counts the memory accesses that every way here passes.
	addresses int64
}

// localUse has the basic blocks in which a local was last set, and last read before any set.
type localUse struct{ set, inherited int64 }

// A label is a block, loop or if, as a target of branches.
type label struct {
	op Op
	// entry is the path before the construct, and is what an if without an else passes on.
	entry              path
	reachable, hasElse bool
	setsBefore         int64

	arrivals int64
	arrived  path
}

// The blocks that a fuel check or an inline loop puts in a path.
const detour = 3

func (f *flow) begin(locals int64) {
	f.current++
	*f = flow{shape: Shape{Locals: locals}, current: f.current, first: f.current, uses: f.uses}
	f.uses = slices.Grow(f.uses[:0], int(locals))[:locals]
}

// advance moves on by blocks that each have one predecessor.
func (f *flow) advance(blocks int64) {
	f.current++
	if f.unreachable {
		return
	}
	f.here.dominators += blocks
	f.here.chain += blocks
	f.shape.blocks++
	f.shape.climbs += blocks * f.here.dominators
	f.shape.addressCopies += blocks * f.here.addresses
}

func (f *flow) branch(to *label) {
	if f.unreachable {
		return
	}
	f.shape.edges++
	// wazero also looks through the earlier branches to the label, which is quicker.
	f.shape.climbs += f.here.dominators + to.arrivals/16
	f.shape.edgeChains += f.here.chain
	f.shape.addressCopies += f.here.addresses
	if to.arrivals++; to.arrivals == 1 {
		to.arrived = f.here
	} else {
		to.arrived = path{dominators: min(to.arrived.dominators, f.here.dominators), addresses: min(to.arrived.addresses, f.here.addresses)}
	}
}

func (f *flow) enter(op Op) label {
	l := label{op: op, entry: f.here, reachable: !f.unreachable, setsBefore: f.sets}
	switch op {
	case OpIf:
		f.advance(1)
	case OpLoop:
		f.shape.hasLoop = true
		f.advance(detour)
	}
	return l
}

// restart is the refuel that starts a loop again, which also puts one more block in the path.
func (f *flow) restart(loop *label) {
	f.advance(1)
	f.branch(loop)
}

func (f *flow) otherwise(l *label) {
	f.branch(l)
	f.here, f.unreachable, l.hasElse = l.entry, !l.reachable, true
	f.advance(1)
}

// leave ends a construct whose branches carry arity values.
func (f *flow) leave(l *label, arity int64) {
	if l.op == OpIf && !l.hasElse {
		f.otherwise(l)
	}
	f.branch(l)
	if l.arrivals > 1 || l.op == OpLoop {
		f.shape.merges++
		f.shape.mergedSets += f.sets - l.setsBefore
		f.shape.Kept += arity
	}
	if l.op != OpLoop {
		f.here, f.unreachable = l.arrived, l.arrivals == 0
	}
	f.advance(1)
}

func (f *flow) call() {
	f.shape.Calls++
	// A call only marks each address as stale, which is quicker than a copy.
	f.shape.addressCopies += f.here.addresses / 16
}

// bulk is an instruction that compiles to calls, and for a fill to a loop.
func (f *flow) bulk(op Op) {
	f.call()
	if op == OpMemoryFill || op == OpTableFill {
		f.advance(detour)
	}
}

// isolate is the empty block that the meter puts on each side of an instruction.
func (f *flow) isolate() {
	for range 2 {
		l := f.enter(OpBlock)
		f.leave(&l, 0)
	}
}

// lookUp is a search back along the chain for where a value was last defined.
func (f *flow) lookUp() { f.shape.lookUps += f.here.chain }

func (f *flow) global() {
	f.lookUp()
	f.shape.Kept++
}

func (f *flow) access() {
	f.lookUp()
	f.here.addresses++
	// A checked address is kept only if a second access uses it.
	f.accesses++
	f.shape.Kept += f.accesses & 1
}

func (f *flow) set(local uint32) {
	f.uses[local].set = f.current
	f.sets++
	f.shape.Kept++
}

// get tells apart the temporaries of unoptimised code, which are read only in
// the block that set them and so cost nothing at a join.
func (f *flow) get(local uint32) {
	use := &f.uses[local]
	if use.set == f.current {
		return
	}
	if f.lookUp(); use.inherited < f.first {
		f.shape.inherited++
	}
	use.inherited = f.current
}
