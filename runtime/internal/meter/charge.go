package meter

import "github.com/airlock/airlock/runtime/internal/wasm"

// wazero lays out a branch that rejoins the code in the middle of it, where
// every pass must jump over it. So a refuel does not rejoin: it takes its charge
// back and starts a loop again, which moves it out of the way.

// chargeOnEntry takes a function's length from the fuel, and its weight from the stack.
func (r *rewriter) chargeOnEntry(code wasm.Code, cost, weight int64) wasm.Code {
	return r.chargeAtLoopStart(code.Valued(wasm.OpLoop, wasm.Void), cost, weight).Op(wasm.OpEnd)
}

// chargeInLoop follows the instruction that begins a loop.
func (r *rewriter) chargeInLoop(code wasm.Code, loop wasm.Instr, cost int64) wasm.Code {
	switch {
	case cost == 0:
		return code
	case loop.Value >= 0:
		// A loop with a type of its own may need values to start again.
		return r.refuelIfSpent(add(code, r.fuel, wasm.OpI64Sub, cost))
	}
	return r.chargeAtLoopStart(code, cost, 0)
}

func (r *rewriter) chargeAtLoopStart(code wasm.Code, cost, weight int64) wasm.Code {
	change := func(op wasm.Op) {
		code = add(add(code, r.fuel, op, cost), r.stack, op, weight)
	}
	change(wasm.OpI64Sub)
	if code = code.Indexed(wasm.OpGlobalGet, r.fuel); weight > 0 {
		code = code.Indexed(wasm.OpGlobalGet, r.stack).Op(wasm.OpI64Or)
	}
	code = notNegative(code).Valued(wasm.OpIf, wasm.Void).Op(wasm.OpElse).Indexed(wasm.OpCall, r.firstImport+refuel)
	change(wasm.OpI64Add)
	return code.Indexed(wasm.OpBr, 1).Op(wasm.OpEnd)
}

// chargeAndBranch has a cost only for the label of a dispatch, which takes no values.
func (r *rewriter) chargeAndBranch(code wasm.Code, cost int64, label uint32) wasm.Code {
	if cost > 0 {
		code = notNegative(add(code, r.fuel, wasm.OpI64Sub, cost).Indexed(wasm.OpGlobalGet, r.fuel))
		code = code.Indexed(wasm.OpBrIf, label).Indexed(wasm.OpCall, r.firstImport+refuel)
	}
	return code.Indexed(wasm.OpBr, label)
}

// chargeBySize is the body of a function that charges its argument, shifted
// right, and returns it.
func (r *rewriter) chargeBySize(shift int64) wasm.Code {
	code := wasm.Code{}.Indexed(wasm.OpGlobalGet, r.fuel).Indexed(wasm.OpLocalGet, 0).Op(wasm.OpI64ExtendU)
	code = code.Valued(wasm.OpI64Const, shift).Op(wasm.OpI64ShrU, wasm.OpI64Sub).Indexed(wasm.OpGlobalSet, r.fuel)
	return r.refuelIfSpent(code).Indexed(wasm.OpLocalGet, 0).Op(wasm.OpEnd)
}

func (r *rewriter) refuelIfSpent(code wasm.Code) wasm.Code {
	code = notNegative(code.Indexed(wasm.OpGlobalGet, r.fuel)).Valued(wasm.OpIf, wasm.Void).Op(wasm.OpElse)
	return code.Indexed(wasm.OpCall, r.firstImport+refuel).Op(wasm.OpEnd)
}

func notNegative(code wasm.Code) wasm.Code { return code.Valued(wasm.OpI64Const, 0).Op(wasm.OpI64GeS) }

// add changes a counter by amount, up or down as op says.
func add(code wasm.Code, counter uint32, op wasm.Op, amount int64) wasm.Code {
	if amount == 0 {
		return code
	}
	return code.Indexed(wasm.OpGlobalGet, counter).Valued(wasm.OpI64Const, amount).Op(op).Indexed(wasm.OpGlobalSet, counter)
}
