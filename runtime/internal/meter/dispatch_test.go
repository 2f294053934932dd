package meter_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

// A program has a selector in each of the locals 0 and 1. It hashes its path
// into global 0, and counts its jumps in local 2 so that it always ends.
type program struct {
	*rand.Rand
	strings.Builder
	// open has an entry for each label in scope: a dispatch's selector, or noSelector.
	open []int
	// One departure can turn a dispatch into a plain loop and so hide the
	// others. A program therefore has only one kind.
	odd departure
}

const noSelector = -1

// A departure is a way to differ from what Go emits.
type departure uint64

const (
	codeBeforeBlocks departure = iota + 1
	tableLeavesLoop
	anyLabel
	otherLocal
	computedTarget
	otherBranch
	departures
)

func (p *program) emit(format string, args ...any) { _, _ = fmt.Fprintf(p, " "+format, args...) }

func (p *program) departs(kind departure) bool { return p.odd == kind && p.IntN(4) == 0 }

func (p *program) enter(kind string, selector int) {
	p.emit("%s", kind)
	p.open = append(p.open, selector)
}

func (p *program) leave() {
	p.emit("end")
	p.open = p.open[:len(p.open)-1]
}

// condition is true about half the time, until the jumps run out.
func (p *program) condition() {
	p.emit("local.get 2 i32.const 1 i32.add local.tee 2 i32.const 200 i32.lt_u")
	p.emit("global.get 0 i32.const %d i32.shr_u i32.and", p.IntN(16))
}

func (p *program) dispatch() {
	selector, blocks, targets := p.IntN(2), 1+p.IntN(5), 1+p.IntN(6)
	// Each restart of the loop needs a condition, so its table may not lead straight to a loop.
	p.enter("block", noSelector)
	p.enter("loop", selector)
	if p.departs(codeBeforeBlocks) {
		p.emit("nop")
	}
	for range blocks {
		p.enter("block", noSelector)
	}
	p.emit("local.get %d br_table %d", selector, targets-1)
	for range targets {
		if p.departs(tableLeavesLoop) {
			p.emit("%d", blocks+1)
		} else {
			p.emit("%d", p.IntN(blocks))
		}
	}
	for range blocks {
		p.leave()
		p.statements()
	}
	p.leave()
	p.leave()
}

func (p *program) statements() {
	for range p.IntN(4) {
		p.emit("global.get 0 i32.const 31 i32.mul i32.const %d i32.add global.set 0", p.Int32())
		switch choice := p.IntN(20); {
		case choice < 12:
			p.jump()
		case choice < 14 && len(p.open) < 12:
			p.dispatch()
		case choice < 16 && len(p.open) < 12:
			p.enter("loop", noSelector)
			p.statements()
			p.condition()
			p.emit("br_if 0")
			p.leave()
		case choice == 16:
			p.emit("global.get 0 call 0 global.set 0")
		case choice == 17:
			p.condition()
			p.emit("if global.get 0 return end")
		}
	}
}

func (p *program) jump() {
	p.condition()
	p.enter("if", noSelector)
	label := p.IntN(len(p.open))
	for !p.departs(anyLabel) && p.open[len(p.open)-1-label] == noSelector {
		label = p.IntN(len(p.open))
	}
	selector := max(p.open[len(p.open)-1-label], 0)
	if p.departs(otherLocal) {
		selector = 1 - selector
	}
	if p.departs(computedTarget) {
		p.emit("global.get 0 i32.const 3 i32.and local.set %d", selector)
	} else {
		// Both ends of this range select the table's default.
		p.emit("i32.const %d local.set %d", p.IntN(8)-1, selector)
	}
	branch := "br"
	if p.departs(otherBranch) {
		branch = []string{"i32.const 1 br_if", "global.get 0 i32.const 1 i32.and br_table 1 0"}[p.IntN(2)]
	}
	p.emit("%s %d", branch, label)
	p.leave()
}

func generate(seed uint64) *wasmtest.Module {
	p := &program{Rand: rand.New(rand.NewPCG(seed, 0)), odd: departure(seed) % departures}
	p.emit("i32.const %d global.set 0", p.Int32())
	// Several turns, each from another arm, reach most of the jumps. A single
	// turn leaves less fuel paid in advance to hide an undercharge.
	p.emit("loop local.get 3 local.set 0 local.get 3 local.set 1")
	p.dispatch()
	p.emit("local.get 3 i32.const 1 i32.add local.tee 3 i32.const %d i32.lt_u br_if 0 end", []int{1, 8, 8}[seed%3])
	p.emit("global.get 0 local.get 0 i32.add local.get 1 i32.sub")
	return wasmtest.New().Global(1, true).Func(1, 0, "local.get 0 i32.const 7 i32.add").Run(3, p.String())
}

// withCounter makes a module count each instruction that it runs in global 1,
// but for those that only mark where a block starts or ends.
func withCounter(m *wasmtest.Module) *wasmtest.Module {
	count := wasmtest.Assemble("global.get 1 i32.const 1 i32.add global.set 1")
	for i, f := range m.Funcs {
		m.Funcs[i].Body = nil
		for _, in := range f.AppendInstrs(nil) {
			if in.Op != wasm.OpBlock && in.Op != wasm.OpLoop && in.Op != wasm.OpEnd {
				m.Funcs[i].Body = append(m.Funcs[i].Body, count...)
			}
			m.Funcs[i].Body = append(m.Funcs[i].Body, in.Raw...)
		}
	}
	m.Exports = append(m.Exports, wasm.Export{Name: "executed", Kind: wasm.KindGlobal, Index: 1})
	return m.Global(1, true)
}

func TestDispatchKeepsMeaningAndIsPaidFor(t *testing.T) {
	for seed := range uint64(700) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			plain := newMachine(t, wazero.NewRuntimeConfigInterpreter(), nil)
			counting, err := plain.instantiate(withCounter(generate(seed)).Encode())
			if err != nil {
				t.Fatal(err)
			}
			want, err := plain.call(counting, "run", 0)
			if err != nil {
				t.Fatal(err)
			}
			metered := newMachine(t, wazero.NewRuntimeConfig(), &limits{slice: 20, fuel: 1 << 24, stack: 1 << 20})
			if got, err := metered.run(t, generate(seed), 0); err != nil || got != uint32(want[0]) {
				t.Fatalf("got %d, %v; want %d", got, err, uint32(want[0]))
			}
			if executed := int64(counting.ExportedGlobal("executed").Get()); metered.fuel() < executed {
				t.Errorf("%d units were charged for %d instructions", metered.fuel(), executed)
			}
		})
	}
}
