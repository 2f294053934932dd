package meter

import (
	"slices"

	"github.com/airlock/airlock/runtime/internal/wasm"
)

// The fuel schedule is defined on the original code, and keeps one invariant:
// everything from the current instruction to the function's end is paid for.
// So entering a function costs its length, forward branches are free, and
// going back costs at least the distance.
const (
	// Bulk memory operations cost a unit for every 8 bytes, and those on tables
	// a unit for every entry.
	bytesPerUnitLog2 = 3
	// A bulk operation of at most this constant size is part of its function's length.
	smallBulk = 256
	// A jump through a dispatch also runs its local.get and br_table again.
	reselect = 2
)

// A step is what the schedule says about one instruction.
type step struct {
	// cost is due on entering a loop's body, or before a branch.
	cost int64
	// shortcut, when direct is set, is the label that a branch ends up at. For
	// the selector of a dispatch, it is the label that 0 leads to.
	shortcut uint32
	direct   bool
}

// A dispatch is the way Go compiles a function's control flow: one loop that
// starts with a br_table on a local, out of a nest of blocks. Every jump sets
// that local to a constant and restarts the loop. Charging the loop's length
// for each would make the cost of a jump depend on the size of its function,
// so the schedule follows each jump to its real target.
type dispatch struct {
	local  uint32
	labels []uint32
	blocks int
	// ends holds the position of each block's end so far, innermost first.
	ends  []int64
	jumps map[int]step
}

type scope struct {
	at       int
	position int64
	isLoop   bool
	// dispatch is nil once any branch to the loop is not a plain jump.
	dispatch *dispatch
	// member is the dispatch of which this is one of the blocks.
	member *dispatch
}

type scheduler struct {
	instrs   []wasm.Instr
	steps    []step
	open     []scope
	position int64
}

// schedule returns a function's length, and a step for each instruction.
func schedule(m *wasm.Module, instrs []wasm.Instr) (length int64, steps []step) {
	s := scheduler{instrs: instrs, steps: make([]step, len(instrs)), open: []scope{{}}}
	for at, in := range instrs {
		s.position += weight(m, instrs, at)
		switch in.Op {
		case wasm.OpBlock, wasm.OpLoop, wasm.OpIf:
			s.enter(at)
		case wasm.OpEnd:
			s.leave()
		case wasm.OpBr:
			if target := s.target(in.Index); target.dispatch != nil && !s.jump(target, at) {
				target.dispatch = nil
			}
		case wasm.OpBrIf:
			s.target(in.Index).dispatch = nil
		case wasm.OpBrTable:
			for label := range in.Labels() {
				s.target(label).dispatch = nil
			}
		}
	}
	return s.position, s.steps
}

func weight(m *wasm.Module, instrs []wasm.Instr, at int) int64 {
	switch in := instrs[at]; in.Op {
	case wasm.OpCall, wasm.OpCallIndirect:
		params, results := m.Arity(in)
		return 1 + params + results
	case wasm.OpMemoryInit, wasm.OpMemoryCopy, wasm.OpMemoryFill:
		if hasSmallSize(instrs, at) {
			return 1 + instrs[at-1].Value>>bytesPerUnitLog2
		}
	}
	return 1
}

func hasSmallSize(instrs []wasm.Instr, at int) bool {
	return at > 0 && instrs[at-1].Op == wasm.OpI32Const && uint64(instrs[at-1].Value) <= smallBulk
}

func (s *scheduler) target(label uint32) *scope { return &s.open[len(s.open)-1-int(label)] }

func (s *scheduler) enter(at int) {
	entered := scope{at: at, position: s.position, isLoop: s.instrs[at].Op == wasm.OpLoop}
	if entered.isLoop {
		entered.dispatch = findDispatch(s.instrs[at:])
	} else if outer := s.target(0); outer.at == at-1 && s.instrs[at].Op == wasm.OpBlock {
		entered.member = outer.member
		if outer.isLoop {
			entered.member = outer.dispatch
		}
	}
	s.open = append(s.open, entered)
}

func (s *scheduler) leave() {
	switch left := s.target(0); {
	case left.member != nil:
		left.member.ends = append(left.member.ends, s.position)
	case left.dispatch != nil:
		for at, jump := range left.dispatch.jumps {
			s.steps[at] = jump
		}
		if d := left.dispatch; int(d.labels[0]) < d.blocks {
			s.steps[left.at+1+d.blocks] = step{direct: true, shortcut: d.labels[0]}
		}
	case left.isLoop:
		s.steps[left.at].cost = s.position - left.position
	}
	s.open = s.open[:len(s.open)-1]
}

// findDispatch recognises "loop block… local.get br_table". The code always
// has an end left, which keeps these indexes in range.
func findDispatch(code []wasm.Instr) *dispatch {
	blocks := 0
	for code[1+blocks].Op == wasm.OpBlock && code[1+blocks].Value == wasm.Void {
		blocks++
	}
	selector := code[1+blocks]
	if code[0].Value != wasm.Void || blocks == 0 || selector.Op != wasm.OpLocalGet || code[2+blocks].Op != wasm.OpBrTable {
		return nil
	}
	return &dispatch{
		local: selector.Index, blocks: blocks, jumps: map[int]step{},
		labels: slices.Collect(code[2+blocks].Labels()),
	}
}

// jump records a br to a dispatch loop, and reports whether its target is known.
func (s *scheduler) jump(loop *scope, at int) bool {
	d, constant, set := loop.dispatch, s.instrs[at-2], s.instrs[at-1]
	if constant.Op != wasm.OpI32Const || set.Op != wasm.OpLocalSet || set.Index != d.local {
		return false
	}
	block := int(d.labels[min(uint32(constant.Value), uint32(len(d.labels)-1))])
	if block >= d.blocks {
		return false
	}
	s.position += reselect
	if block < len(d.ends) {
		d.jumps[at] = step{cost: s.position - d.ends[block]}
	} else {
		d.jumps[at] = step{direct: true, shortcut: s.instrs[at].Index - uint32(d.blocks-block)}
	}
	return true
}
