package wasm

// An origin is what wazero's compiler may know of where a value comes from.
type origin byte

const (
	perhapsZero origin = iota // it may be the constant 0
	masked                    // it may be the result of an and
	neither
)

// Masks follows the results of i32.and and i64.and through straight code. wazero
// looks no further back than that when it fuses one with a comparison.
type Masks struct {
	stack []origin
	// setIn holds, for each local that was last given such a result, the stretch that did so.
	setIn   map[uint32]int
	stretch int
}

// Step takes each instruction of valid code in turn. It reports those
// that may ask whether the result of an and is less or greater than 0.
func (m *Masks) Step(in Instr) (comparesWithZero bool) {
	switch op := in.Op; {
	case op == OpBlock, op == opNop:
	case op <= OpCallIndirect:
		m.stack = m.stack[:0]
		m.stretch++
	case op == OpLocalGet:
		if stretch, found := m.setIn[in.Index]; found && stretch == m.stretch {
			m.push(masked)
		} else {
			m.push(perhapsZero)
		}
	case op == OpLocalSet:
		m.set(in.Index, m.pop(1))
	case op == opLocalTee:
		m.push(m.pop(1))
		m.set(in.Index, m.stack[len(m.stack)-1])
	case (op == OpI32Const || op == OpI64Const) && in.Value == 0, op == OpGlobalGet: // wazero remembers what was set
		m.push(perhapsZero)
	case op == 0x71, op == 0x83: // and
		m.pop(2)
		m.push(masked)
	case op >= 0x74 && op <= 0x76, op >= 0x86 && op <= 0x88: // wazero drops a shift by 0
		m.pop(1)
	case op >= 0x48 && op <= 0x4f, op >= 0x53 && op <= 0x5a: // lt, gt, le and ge
		right, left := m.pop(1), m.pop(1)
		m.push(neither)
		return min(left, right) == perhapsZero && max(left, right) == masked
	default:
		taken := -int(op.info().growth)
		if _, makes := op.result(); makes {
			m.pop(taken + 1)
			m.push(neither)
		} else {
			m.pop(taken)
		}
	}
	return false
}

func (m *Masks) push(o origin) { m.stack = append(m.stack, o) }

// pop returns the last that it takes. What lay on the stack before this stretch is not known.
func (m *Masks) pop(count int) (o origin) {
	for range count {
		if o = perhapsZero; len(m.stack) > 0 {
			o, m.stack = m.stack[len(m.stack)-1], m.stack[:len(m.stack)-1]
		}
	}
	return o
}

func (m *Masks) set(local uint32, o origin) {
	if o != masked {
		delete(m.setIn, local)
		return
	}
	if m.setIn == nil {
		m.setIn = map[uint32]int{}
	}
	m.setIn[local] = m.stretch
}
