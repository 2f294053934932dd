package wasm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/airlock/airlock/abi"
)

// ComplexitySetting names the setting that bounds a function's complexity.
const ComplexitySetting = "max-complexity"

// A module may be as complex as a few functions at the limit, and as one more
// for each bytesPerShare of its code, so that a small file is never slow to load.
const (
	fewestShares  = 2
	mostShares    = 64
	bytesPerShare = 96 << 10
)

// Check decodes every function, checks its indexes and nesting, and sets its
// Shape. It refuses a module that would take too much to compile.
func (m *Module) Check(maxComplexity int64) error {
	mutableGlobals, passesVectors := m.mutableGlobals(), m.passesVectors()
	var total, codeBytes int64
	m.IndirectTypes = map[uint32]bool{}
	scan := scanner{module: m}
	for i := m.Imported(KindFunc); i < len(m.Funcs); i++ {
		f := &m.Funcs[i]
		if f.Shape = scan.function(f, maxComplexity); scan.err != nil {
			if failure, ok := errors.AsType[*abi.Failure](scan.err); ok {
				failure.Message = fmt.Sprintf("function %d: %s", i, failure.Message)
			}
			return scan.err
		}
		f.Shape.Vectors = f.Shape.Vectors || f.declaresVectors || passesVectors
		complexity := f.Shape.complexity(mutableGlobals)
		if complexity > maxComplexity {
			return abi.Failf(abi.InvalidModule,
				"function %d is too complex to compile safely: %d values, %d joins and %d instructions score %d, and the limit is %d",
				i, f.Shape.values(), f.Shape.joins(), f.Shape.Instructions, complexity, maxComplexity,
			).Over(ComplexitySetting, maxComplexity, 0, complexity)
		}
		total += complexity
		codeBytes += int64(len(f.Body))
	}
	total += m.overhead(scan.references)
	shares := min(fewestShares+codeBytes/bytesPerShare, mostShares)
	if share := (total + shares - 1) / shares; share > maxComplexity {
		return abi.Failf(abi.InvalidModule,
			"the module is too complex to compile safely: it scores %d in all, and the limit for %s of code is %d times %d",
			total, abi.Size(codeBytes), shares, maxComplexity,
		).Over(ComplexitySetting, maxComplexity, 0, share)
	}
	return nil
}

func (m *Module) mutableGlobals() (count int64) {
	for _, global := range m.Globals {
		if global.Mutable {
			count++
		}
	}
	return count
}

// passesVectors reports whether a function can hold a vector that it did not compute.
func (m *Module) passesVectors() bool {
	return slices.ContainsFunc(m.Globals, func(g Global) bool { return g.Type == V128 }) ||
		slices.ContainsFunc(m.Types, func(t FuncType) bool { return slices.Contains(t.Params, V128) || slices.Contains(t.Results, V128) })
}

// Arity returns how many values a call or a block takes and leaves.
func (m *Module) Arity(in Instr) (params, results int64) {
	t := m.signatureOf(in)
	return int64(len(t.Params)), int64(len(t.Results))
}

func (m *Module) signatureOf(in Instr) FuncType {
	switch {
	case in.Op == OpCall:
		return m.Signature(in.Index)
	case in.Op == OpCallIndirect:
		return m.Types[in.Index]
	case in.Value >= 0:
		return m.Types[in.Value]
	case in.Value != Void:
		return FuncType{Results: in.Raw[1:]}
	}
	return FuncType{}
}
