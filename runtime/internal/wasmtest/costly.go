package wasmtest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/runtime/internal/wasm"
)

// Costly holds kinds of valid module that strain wazero's compiler, each
// growing with n. All but those named "module-…" have one large function.
var Costly = map[string]func(n int) *Module{
	"locals-by-joins":   func(n int) *Module { return localsByJoins(n, n) },
	"many-locals-joins": func(n int) *Module { return localsByJoins(10_000, n) },
	"few-locals-joins":  func(n int) *Module { return localsByJoins(20, n) },
	"locals-by-loops":   func(n int) *Module { return withLocals(n, Repeat(n, "loop"+bump(0))+Repeat(n, exitIf+"end")) },
	"locals-by-exits":   func(n int) *Module { return withLocals(n, "block"+Repeat(n, bump(0)+exitIf)+"end") },
	"locals-by-table":   func(n int) *Module { return withLocals(n, switchOf(n, "local.get 0 local.set #")) },
	"locals-by-calls":   func(n int) *Module { return withLocals(n, Repeat(n, "call 0")) },
	"many-locals":       func(n int) *Module { return withLocals(n, "call 0") },
	"shifting-locals":   func(n int) *Module { return shiftingLocals(n, 1) },
	"shifting-by-jumps": func(n int) *Module { return shiftingLocals(100, n) },
	"few-locals-exits":  func(n int) *Module { return withLocals(20, "block"+Repeat(n, exitIf)+"end") },
	"few-locals-loops":  func(n int) *Module { return withLocals(20, Repeat(n, "loop"+bump(0))+Repeat(n, exitIf+"end")) },
	"temporaries": func(n int) *Module {
		return New().Run(n, Repeat(n, "local.get 0 i32.load 0 local.tee # if end")+"local.get 0")
	},
	"distant-reads": func(n int) *Module { return run(Repeat(n/50, "block end") + Repeat(n, "local.get 0 drop")) },
	"arithmetic":    repeated("local.get 0 local.get 0 i32.mul local.set 0"),
	"divisions":     repeated("local.get 0 local.get 0 i32.div_s local.set 0"),
	"loads":         func(n int) *Module { return run("local.get 0" + Repeat(n, "i32.load 0") + "local.set 0") },
	"conversions":   chain("i64.load 0", "f64.reinterpret_i64 i64.trunc_f64_u", "i64.store 0"),
	"vectors":       chain("v128.load 0", "i32x4.trunc_sat_f64x2_u_zero", "v128.store 0"),
	"isolated":      chain("v128.load 0", "i8x16.popcnt", "v128.store 0"),
	"isolated-by-locals": func(n int) *Module {
		return withLocals(n, "local.get 0 local.get 0 v128.load 0"+Repeat(n, "i8x16.popcnt")+"v128.store 0")
	},
	"float-selects":      selects(wasm.F64, "i64.load 0 f64.reinterpret_i64", "i64.trunc_f64_u i64.store 0"),
	"vector-selects":     selects(wasm.V128, "v128.load 0", "v128.store 0"),
	"calls":              repeated("call 0"),
	"indirect-calls":     repeated("local.get 0 call_indirect 0 0"),
	"fills":              repeated("local.get 0 local.get 0 local.get 0 memory.fill"),
	"copies":             repeated("local.get 0 local.get 0 local.get 0 memory.copy"),
	"table-gets":         repeated("local.get 0 local.get 0 table.get 0 table.set 0"),
	"blocks":             repeated("block end"),
	"ifs":                repeated("local.get 0 if" + bump(0) + "end"),
	"loops":              repeated("loop" + bump(0) + exitIf + "end"),
	"returns":            repeated("local.get 0 local.get 0 br_if 0 drop"),
	"nested-blocks":      nested("block", exitIf+"end"),
	"nested-ifs":         nested("local.get 0 if", bump(0)+"end"),
	"nested-loops":       nested("loop", exitIf+"end"),
	"exits-to-one-label": func(n int) *Module { return run("block" + Repeat(n, bump(0)+exitIf) + "end") },
	"jumps-to-one-loop":  func(n int) *Module { return run("loop" + Repeat(n, bump(0)+exitIf) + "end") },
	"table-to-one-label": func(n int) *Module {
		return run("block local.get 0 br_table " + fmt.Sprint(n) + Repeat(n+1, "0") + "end")
	},
	"table-to-each-label": func(n int) *Module { return run(switchOf(n, bump(0))) },
	"go-dispatch":         goDispatch,
	"many-addresses":      func(n int) *Module { return run(touch(50*n) + Repeat(n, "block end")) },
	"addresses-by-joins":  func(n int) *Module { return run(touch(n) + Repeat(n, "local.get 0 if end")) },
	"addresses-by-blocks": func(n int) *Module { return run(touch(n) + Repeat(n, "block end")) },
	"addresses-by-calls":  func(n int) *Module { return run(touch(n) + Repeat(n, "call 0")) },
	"addresses-by-exits":  func(n int) *Module { return run(touch(n) + "block" + Repeat(n, exitIf) + "end") },
	"tall-stack":          func(n int) *Module { return run(onStack(n, "call 0")) },
	"stack-by-joins":      func(n int) *Module { return run(onStack(n, Repeat(n, "local.get 0 if call 0 end"))) },
	"wide-calls":          wide("call 1"),
	"wide-blocks":         wide("block.type 2" + exitIf + "end"),
	"wide-loops":          wide("loop.type 2 call 1" + exitIf + "end"),
	"wide-arguments":      wideArguments,
	"globals-by-calls":    func(n int) *Module { return run(Repeat(n, "call 0")).Global(n, true) },
	"globals-by-joins":    func(n int) *Module { return globalsByJoins(n, true) },
	"constants-by-joins":  func(n int) *Module { return globalsByJoins(n, false) },
	"references-by-joins": referencesByJoins,

	"module-functions":     func(n int) *Module { return copies(n, New().Func(0, 0, "")) },
	"module-callers":       func(n int) *Module { return copies(n, New().Func(0, 0, "call 0")) },
	"module-globals":       func(n int) *Module { return copies(n, New().Global(10_000, false).Func(0, 0, "")) },
	"module-locals":        func(n int) *Module { return copies(n, New().Func(0, 50_000, "")) },
	"module-wide":          func(n int) *Module { return copies(n, New().Type(1000, 0).Func(2, 0, "")) },
	"module-joins":         func(n int) *Module { return copies(n, localsByJoins(200, 200)) },
	"module-wide-calls":    func(n int) *Module { return copies(n, wide("call 1")(20)) },
	"module-loads":         func(n int) *Module { return copies(n, run("local.get 0"+Repeat(5000, "i32.load 0")+"local.set 0")) },
	"module-references":    manyReferences,
	"module-types":         func(n int) *Module { return manyTypes(n, 5) },
	"module-wide-types":    func(n int) *Module { return manyTypes(n, 1000) },
	"module-types-by-code": func(n int) *Module { return copies(n, manyTypes(9_000, 5).Func(0, 0, "call 0")) },
}

const exitIf = " local.get 0 br_if 0 "

func bump(local int) string {
	return fmt.Sprintf(" local.get %d i32.const 1 i32.add local.set %[1]d ", local)
}

// run puts body in function 1, after a function that does nothing.
func run(body string) *Module { return New().Func(0, 0, "").Table(1).Run(0, body+" local.get 0") }

func repeated(text string) func(int) *Module {
	return func(n int) *Module { return run(Repeat(n, text)) }
}

func nested(open, shut string) func(int) *Module {
	return func(n int) *Module { return run(Repeat(n, open) + Repeat(n, shut)) }
}

func chain(load, step, store string) func(int) *Module {
	return func(n int) *Module { return run("local.get 0 local.get 0 " + load + Repeat(n, step) + store) }
}

// selects takes its operands from locals, which score the least.
func selects(kind byte, load, store string) func(int) *Module {
	return func(n int) *Module {
		m := New().Run(0, "local.get 0 local.get 0 "+load+" local.tee 1"+Repeat(n, "local.get 1 local.get 0 select")+store+" local.get 0")
		m.Funcs[0].Locals = []byte{1, 1, kind}
		return m
	}
}

// withLocals keeps n locals alive across body.
func withLocals(n int, body string) *Module {
	return New().Func(0, 0, "").Run(n,
		Repeat(n, "local.get 0 i32.load # local.set #")+body+Repeat(n, "local.get 0 local.get # i32.store #")+"local.get 0")
}

// localsByJoins changes every local on one path only, so that each differs at every join.
func localsByJoins(locals, joins int) *Module {
	return withLocals(locals, Repeat(joins, "local.get 0 if")+Repeat(locals, "local.get # i32.eqz local.set #")+Repeat(joins, "end call 0"))
}

// shiftingLocals has each local take the next one's value, round a loop. They
// all stay zero, which the compiler finds out for one local in each pass.
func shiftingLocals(locals, jumps int) *Module {
	var shift strings.Builder
	for i := 1; i < locals; i++ {
		fmt.Fprintf(&shift, " local.get %d local.set %d", i+1, i)
	}
	return New().Run(locals, "loop"+shift.String()+Repeat(jumps, exitIf)+"end local.get 1")
}

func switchOf(n int, arm string) string {
	return Repeat(n+1, "block") + fmt.Sprint("local.get 0 br_table ", n) + Repeat(n+1, "#") + Repeat(n, "end "+arm) + "end"
}

func goDispatch(n int) *Module {
	arms := make([]string, n)
	for i := range arms {
		arms[i] = fmt.Sprintf("end local.get 1 if i32.const %d local.set 0 br %d end %s", i*7%n, n-i, bump(1+i%8))
	}
	table := fmt.Sprint("local.get 0 br_table ", n-1) + Repeat(n, "#")
	return withLocals(10, "loop"+Repeat(n, "block")+table+strings.Join(arms, "")+"end")
}

// touch checks n addresses, which the compiler then remembers to be in bounds.
func touch(n int) string { return Repeat(n, "i32.const # i32.load 0 drop") }

// onStack keeps n values on the operand stack across body.
func onStack(n int, body string) string {
	return Repeat(n, "local.get 0 i32.load #") + body + Repeat(n, " local.get 0 i32.add local.set 0")
}

func wide(step string) func(int) *Module {
	return func(n int) *Module {
		return New().Type(1000, 1000).Func(0, 0, "").Func(2, 0, Repeat(1000, "local.get #")).Run(0, onStack(1000, Repeat(n, step))+"local.get 0")
	}
}

func wideArguments(n int) *Module {
	return New().Type(1000, 0).Type(0, 1000).Func(2, 0, "").Func(3, 0, "unreachable").Run(0, Repeat(n, "call 1 call 0")+"local.get 0")
}

func globalsByJoins(n int, mutable bool) *Module {
	use := Repeat(n, "local.get 0 global.get # i32.store #")
	return run(use+Repeat(n, "local.get 0 if call 0 end")+use).Global(n, mutable)
}

func referencesByJoins(n int) *Module {
	use := Repeat(n, "local.get 0 ref.func # table.set 0")
	return copies(n, New().Func(0, 0, "")).Table(n).Run(0, use+Repeat(n, "local.get 0 if call 0 end")+use+"local.get 0")
}

func manyReferences(n int) *Module {
	m := New()
	for i := range n {
		m.Func(0, 0, fmt.Sprint("ref.func ", i, " drop"))
	}
	return m.Table(n)
}

func manyTypes(n, arity int) *Module {
	m := run("")
	for i := range n {
		params := m.Type(arity, arity).Types[len(m.Types)-1].Params
		for j := range params {
			params[j] -= byte(i & 3)
			i >>= 2
		}
	}
	return m
}

// copies repeats a module's last function, so that there are n of it.
func copies(n int, m *Module) *Module {
	m.Funcs = append(m.Funcs, slices.Repeat(m.Funcs[len(m.Funcs)-1:], n-1)...)
	return m
}
