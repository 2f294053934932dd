package wasm

import (
	"errors"
	"fmt"

	"github.com/airlock/airlock/abi"
)

// ComplexitySetting names the setting that bounds a function's complexity.
const ComplexitySetting = "max-complexity"

// A whole module may be as complex as this many functions at the limit.
const moduleComplexityFactor = 64

// Shape is what decides a function's cost to compile and the size of its frame.
type Shape struct {
	Instructions int64
	// Values counts parameters, locals and the operand stack at its highest.
	Values int64
	// Joins is the greater of the number of blocks and of branch targets.
	Joins int64
	Calls int64
}

// Merges bounds the number of values that meet at joins.
func (s Shape) Merges() int64 { return s.Values * s.Joins }

// complexity follows wazero's compiler, which tracks every mutable global as
// it does a local, and loads each one again after every call.
func (s Shape) complexity(mutableGlobals int64) int64 {
	const implicitGlobals = 4 // memory's base and size, and the meter's two counters
	return s.Merges() + (mutableGlobals+implicitGlobals)*(s.Joins+s.Calls+1) + s.Instructions + s.Values
}

// Check decodes every function, checks its indexes and nesting, and sets its
// Shape. It refuses a module that would take too much to compile.
func (m *Module) Check(maxComplexity int64) error {
	var mutableGlobals, total int64
	for _, global := range m.Globals {
		if global.Mutable {
			mutableGlobals++
		}
	}
	scan := scanner{module: m}
	for i := m.Imported(KindFunc); i < len(m.Funcs); i++ {
		f := &m.Funcs[i]
		if f.Shape = scan.function(f, maxComplexity); scan.err != nil {
			if failure, ok := errors.AsType[*abi.Failure](scan.err); ok {
				failure.Message = fmt.Sprintf("function %d: %s", i, failure.Message)
			}
			return scan.err
		}
		complexity := f.Shape.complexity(mutableGlobals)
		if complexity > maxComplexity {
			return abi.Failf(abi.InvalidModule,
				"function %d is too complex to compile safely: %d values, %d joins and %d instructions score %d, and the limit is %d",
				i, f.Shape.Values, f.Shape.Joins, f.Shape.Instructions, complexity, maxComplexity,
			).Over(ComplexitySetting, maxComplexity, 0, complexity)
		}
		// wazero also walks all globals, mutable or not, for each function.
		total += complexity + int64(len(m.Globals))
	}
	if share := total / moduleComplexityFactor; share > maxComplexity {
		return abi.Failf(abi.InvalidModule,
			"the module is too complex to compile safely: its functions score %d in all, and the limit is %d times %d",
			total, moduleComplexityFactor, maxComplexity,
		).Over(ComplexitySetting, maxComplexity, 0, share)
	}
	return nil
}

// Arity returns how many values a call or a block takes and leaves.
func (m *Module) Arity(in Instr) (params, results int64) {
	var t FuncType
	switch {
	case in.Op == OpCall:
		t = m.Signature(in.Index)
	case in.Op == OpCallIndirect:
		t = m.Types[in.Index]
	case in.Value >= 0:
		t = m.Types[in.Value]
	case in.Value != Void:
		return 0, 1
	}
	return int64(len(t.Params)), int64(len(t.Results))
}
