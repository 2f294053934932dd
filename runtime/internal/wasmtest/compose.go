package wasmtest

import (
	"fmt"
	"slices"

	"github.com/airlock/airlock/runtime/internal/wasm"
)

// The globals of a composed module. One for each of [valueTypes] follows them.
const (
	// hashGlobal takes in every value that the program computes.
	hashGlobal = iota
	// This one is left for a test's own use.
	_
	// turnsGlobal counts calls and backward jumps down, so that most programs end.
	turnsGlobal
	firstFreeGlobal
)

// choices are a fuzzer's bytes. Once they run out, each choice is the first and simplest.
type choices []byte

func (c *choices) below(n int) int {
	if len(*c) == 0 {
		return 0
	}
	choice := int((*c)[0]) % n
	*c = (*c)[1:]
	return choice
}

func (c *choices) oneIn(n int) bool { return c.below(n) == n-1 }

func pick[T any](c *choices, options ...T) T { return options[c.below(len(options))] }

// Compose makes a valid module of any bytes, whose exports run for a while and
// then mostly return. Similar bytes give similar modules. It imports functions
// from "host", and leaves its global 1, a mutable i32, unused.
func Compose(data []byte) *Module {
	const mostBytes = 4 << 10
	c, m := new(choices(data[:min(len(data), mostBytes)])), New().Global(firstFreeGlobal, true)
	m.composeTypes(c)
	imported := c.below(3)
	for i := range imported {
		m.Imports = append(m.Imports, wasm.Import{Module: "host", Name: fmt.Sprint(i), Index: uint32(i)})
	}
	for range imported + 1 + c.below(4) {
		m.Funcs = append(m.Funcs, wasm.Func{Type: uint32(c.below(len(m.Types)))})
	}
	plan := coder{module: m, callable: len(m.Funcs), touchesTables: c.oneIn(3), habit: quirk(c.below(int(quirks)))}
	m.composeState(c)
	plan.slots = m.composeTables(c)
	for i := range 1 + c.below(3) {
		m.Exports = append(m.Exports, wasm.Export{Name: fmt.Sprint("run", i), Index: uint32(len(m.Funcs))})
		m.Funcs = append(m.Funcs, wasm.Func{Type: uint32(c.below(len(m.Types)))})
	}
	if c.oneIn(8) {
		m.Start = new(uint32(len(m.Funcs)))
		m.Funcs = append(m.Funcs, wasm.Func{})
	}
	// Each function has its share of the bytes, so that a change to one leaves the others alone.
	share := len(*c) / (len(m.Funcs) - imported)
	for i := imported; i < len(m.Funcs); i++ {
		coder := plan
		coder.choices, *c = new((*c)[:share]), (*c)[share:]
		coder.function(i)
	}
	return m
}

// composeTypes may make two that are alike, as call_indirect must take them to be.
func (m *Module) composeTypes(c *choices) {
	some := func(most int) (types []byte) {
		for range c.below(most + 1) {
			types = append(types, pick(c, valueTypes...))
		}
		return types
	}
	mostResults := pick(c, 1, 3)
	for range 1 + c.below(4) {
		m.Types = append(m.Types, wasm.FuncType{Params: some(pick(c, 2, 2, 12)), Results: some(mostResults)})
	}
}

func (m *Module) composeState(c *choices) {
	for _, t := range valueTypes {
		m.Globals = append(m.Globals, wasm.Global{Type: t, Mutable: true, Init: Constant(kinds[t].zero)})
	}
	for i := range m.Globals {
		m.Exports = append(m.Exports, wasm.Export{Name: fmt.Sprint("global", i), Kind: wasm.KindGlobal, Index: uint32(i)})
	}
	m.Memories[0].Max, m.Memories[0].HasMax = 3, !c.oneIn(4)
	m.Data = []wasm.Data{{Mode: wasm.Passive, Bytes: slices.Repeat([]byte("passive"), 100)}}
	for i := range c.below(3) {
		offset := Constant(fmt.Sprint("i32.const ", c.below(32)))
		m.Data = append(m.Data, wasm.Data{Offset: offset, Bytes: fmt.Append(nil, "active segment ", i)})
	}
	m.DataCount = new(uint32(len(m.Data)))
}

// composeTables returns the function at each slot of the first table, or -1.
func (m *Module) composeTables(c *choices) (slots []int) {
	size := 2 + c.below(8)
	slots = slices.Repeat([]int{-1}, size)
	for range pick(c, 1, 1, 1, 2) {
		m.Tables = append(m.Tables, wasm.Table{Type: wasm.FuncRef, Bounds: wasm.Bounds{Min: uint32(size)}})
	}
	// This segment also declares each function for ref.func.
	m.Elements = []wasm.Element{{Mode: wasm.Passive, Type: wasm.FuncRef}}
	for i := range m.Funcs {
		m.Elements[0].Items = append(m.Elements[0].Items, wasm.Instr{Op: wasm.OpRefFunc, Index: uint32(i)})
	}
	for range 1 + c.below(3) {
		from := c.below(size)
		element := wasm.Element{Type: wasm.FuncRef, Offset: Constant(fmt.Sprint("i32.const ", from))}
		for slot, end := from, size-c.below(size-from); slot < end; slot++ {
			item := Constant("ref.null")
			if slots[slot] = -1; !c.oneIn(8) {
				slots[slot] = c.below(len(m.Funcs))
				item = m.Elements[0].Items[slots[slot]]
			}
			element.Items = append(element.Items, item)
		}
		m.Elements = append(m.Elements, element)
	}
	return slots
}
