package wasmtest

import (
	"fmt"
	"slices"

	"github.com/airlock/airlock/runtime/internal/wasm"
)

// A coder writes one function of a composed module.
type coder struct {
	*choices
	module *Module
	// The functions from callable on are entries, which nothing calls.
	callable int
	slots    []int
	// A module that only calls through its table has it turned into code.
	touchesTables bool
	habit         quirk

	locals []byte
	open   []label
	depth  int
	code   []byte
}

type label struct {
	carries []byte
	// selector is the local that a dispatch loop switches on.
	selector   int
	isDispatch bool
}

const deepest = 7

// A quirk ends a call early, or turns a dispatch into a plain loop, and so hides
// the others. A module therefore has one quirk often, and the rest hardly ever.
type quirk int

const (
	unguarded quirk = iota + 1
	codeBeforeBlocks
	tableLeavesLoop
	otherSelector
	otherBranch
	anySlot
	anyAddress
	anySegment
	arithmeticTrap
	quirks
)

func (c *coder) has(q quirk) bool {
	if q == c.habit {
		return c.oneIn(4)
	}
	return c.oneIn(256)
}

func (c *coder) emit(words ...any) { c.code = append(c.code, Assemble(fmt.Sprintln(words...))...) }

func (c *coder) function(index int) {
	f, signature := &c.module.Funcs[index], c.module.Signature(uint32(index))
	c.locals, f.Locals = slices.Concat(signature.Params, valueTypes), []byte{byte(len(valueTypes))}
	for _, t := range valueTypes {
		f.Locals = append(f.Locals, 1, t)
	}
	c.open = []label{{carries: signature.Results}}
	if index >= c.callable {
		c.emit("i32.const 200 global.set", turnsGlobal)
	}
	for len(*c.choices) > 4*len(signature.Results) {
		c.statement()
	}
	for i, t := range c.locals {
		c.emit("local.get", i)
		c.absorb(t)
	}
	c.values(signature.Results...)
	c.leave()
	f.Body = c.code
}

func (c *coder) enter(l label, words ...any) {
	c.emit(words...)
	c.open = append(c.open, l)
}

func (c *coder) leave() {
	c.emit("end")
	c.open = c.open[:len(c.open)-1]
}

// guarded runs body most of the time, until the turns run out. A few programs go without, and meet a limit.
func (c *coder) guarded(body func()) {
	if c.has(unguarded) {
		body()
		return
	}
	c.condition()
	c.enter(label{}, "if")
	body()
	c.leave()
}

func (c *coder) condition() {
	c.emit("global.get", turnsGlobal, "i32.const 1 i32.sub global.set", turnsGlobal, "global.get", turnsGlobal, "i32.const 0 i32.gt_s")
	c.emit("global.get", hashGlobal, "global.get", turnsGlobal, "i32.add i32.const", 2+c.below(5), "i32.rem_u i32.eqz i32.eqz i32.and")
}

func (c *coder) statements() {
	for n := c.below(4); n > 0 && c.depth < deepest; n-- {
		c.statement()
	}
}

// statement leaves the operand stack as it is.
func (c *coder) statement() {
	c.depth++
	pick(c.choices, c.assign, c.assign, c.store, c.bulkMemory, c.changeTable, c.call, c.callIndirect,
		c.construct, c.construct, c.dispatch, c.branch, c.branch, c.branch)()
	c.depth--
}

// construct is a block, a loop or an if, of any type.
func (c *coder) construct() {
	index := c.below(len(c.module.Types))
	t := c.module.Types[index]
	body := func() {
		// Operands wait on the stack while the statements run.
		c.statements()
		c.absorb(t.Params...)
		c.values(t.Results...)
	}
	switch c.values(t.Params...); c.below(3) {
	case 0:
		c.enter(label{carries: t.Results}, "block.type", index)
	case 1:
		c.enter(label{carries: t.Params}, "loop.type", index)
		c.statements()
		c.condition()
		c.emit("br_if 0")
	default:
		c.value(wasm.I32)
		c.enter(label{carries: t.Results}, "i32.const 1 i32.and if.type", index)
		body()
		c.emit("else")
	}
	body()
	c.leave()
	c.absorb(t.Results...)
}

// dispatch is a function as Go compiles it, or something close to one.
func (c *coder) dispatch() {
	selector, blocks, targets := c.local(wasm.I32), 1+c.below(5), c.below(6)
	c.enter(label{}, "block")
	loop := len(c.open)
	c.enter(label{isDispatch: true, selector: selector}, "loop")
	if c.has(codeBeforeBlocks) {
		c.statements()
	}
	for range blocks {
		c.enter(label{}, "block")
	}
	c.emit("local.get", selector, "br_table", targets)
	for range targets + 1 {
		if c.has(tableLeavesLoop) {
			c.emit(blocks + 1)
		} else {
			c.emit(c.below(blocks))
		}
	}
	for range blocks {
		c.leave()
		if c.statements(); !c.oneIn(3) {
			c.jump(loop)
		}
	}
	c.leave()
	c.leave()
}

// distance turns a place in c.open into the label that names it.
func (c *coder) distance(place int) int { return len(c.open) - 1 - place }

func (c *coder) jump(place int) {
	c.guarded(func() {
		selector := c.open[place].selector
		if c.has(otherSelector) {
			selector = c.local(wasm.I32)
		}
		// Both ends of this range select the table's default.
		c.emit("i32.const", c.below(8)-1, "local.set", selector, "br", c.distance(place))
	})
}

func (c *coder) branch() {
	place := len(c.open) - 1 - c.below(len(c.open))
	target := c.open[place]
	switch kind := c.below(4); {
	case target.isDispatch && !c.has(otherBranch):
		c.jump(place)
	case place == 0 && !c.oneIn(4):
		// Frequent returns would leave most code unreached.
		c.assign()
	case kind == 0:
		c.values(target.carries...)
		c.condition()
		c.emit("br_if", c.distance(place))
		c.absorb(target.carries...)
	case kind == 1:
		c.guarded(func() { c.branchByTable(place) })
	default:
		c.guarded(func() {
			if c.values(target.carries...); place == 0 && kind == 2 {
				c.emit("return")
			} else {
				c.emit("br", c.distance(place))
			}
			if c.oneIn(4) {
				c.statements() // dead code
			}
		})
	}
}

func (c *coder) branchByTable(fallback int) {
	var alike []int
	for place, l := range c.open {
		if place == fallback || place > 0 && !l.isDispatch && slices.Equal(l.carries, c.open[fallback].carries) {
			alike = append(alike, place)
		}
	}
	c.values(c.open[fallback].carries...)
	targets := c.below(5)
	c.bounded(7)
	c.emit("br_table", targets)
	for range targets {
		c.emit(c.distance(pick(c.choices, alike...)))
	}
	c.emit(c.distance(fallback))
}

func (c *coder) call() {
	c.guarded(func() {
		callee := c.below(c.callable)
		t := c.module.Signature(uint32(callee))
		c.values(t.Params...)
		c.emit("call", callee)
		c.absorb(t.Results...)
	})
}

// callIndirect mostly names a slot that is filled, and its type.
func (c *coder) callIndirect() {
	slot, index, table := c.below(len(c.slots)), c.below(len(c.module.Types)), 0
	switch {
	case c.has(anySlot):
		slot, table = c.below(len(c.slots)+2)-1, c.below(len(c.module.Tables))
	case c.slots[slot] < 0:
		return
	default:
		index = int(c.module.Funcs[c.slots[slot]].Type)
	}
	c.guarded(func() {
		if c.touchesTables && c.oneIn(4) {
			callee := c.below(c.callable)
			index = int(c.module.Funcs[callee].Type)
			c.emit("i32.const", slot, "ref.func", callee, "table.set", table)
		}
		c.values(c.module.Types[index].Params...)
		c.emit("i32.const", slot, "call_indirect", index, table)
		c.absorb(c.module.Types[index].Results...)
	})
}
