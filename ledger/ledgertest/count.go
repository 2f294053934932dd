package ledgertest

import (
	"math"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/ledger"
)

var countChecks = checks{
	"a count is all or none, and made once": func(b books) {
		for setting, what := range map[string]ledger.Counted{"tool-calls": ledger.ToolCalls, "children": ledger.Children} {
			b.open(setting, abi.Limits{ToolCalls: 5, Children: 5})
			child := setting + ".b"
			b.open(child, abi.Limits{})
			for range 2 {
				b.must(b.ledger.Count(b.ctx, setting, "first", what, 3))
			}
			failure := b.overrun(b.ledger.Count(b.ctx, child, "first", what, 3), abi.CallsExceeded, setting)
			equal(b, "limit, used, requested", figures(failure), [3]float64{5, 3, 3})
			b.overrun(b.ledger.Count(b.ctx, child, "endless", what, math.MaxInt64), abi.CallsExceeded, setting)
			b.must(b.ledger.Count(b.ctx, child, "first", what, 2))
			b.must(b.ledger.Count(b.ctx, child, "first", what, 2))
			usage := b.balance(setting).Usage
			equal(b, setting, usage.ToolCalls+usage.Children, 5)
		}
	},
	"a negative count pays nothing back": func(b books) {
		b.open("a", abi.Limits{ToolCalls: 5})
		_ = b.ledger.Count(b.ctx, "a", "tools", ledger.ToolCalls, -3)
		equal(b, "left", b.balance("a").Left.ToolCalls, 5)
	},
	"fuel lies between need and want": func(b books) {
		b.open("a", abi.Limits{Fuel: 1_000_000})
		var total int64
		for _, ask := range [][2]int64{{0, 0}, {1, 100}, {5000, 5000}, {10, math.MaxInt64}} {
			taken := b.takeFuel("a", ask[0], ask[1])
			equal(b, "it is in range", ask[0] <= taken && taken <= ask[1], true)
			total += taken
		}
		equal(b, "fuel", b.balance("a").Usage.Fuel, total)
	},
	"a greedy instance leaves fuel for its siblings": func(b books) {
		b.open("a", abi.Limits{Fuel: 1_000_000})
		b.delegate("a", "b", "c")
		b.takeFuel("a.b", 1, math.MaxInt64)
		equal(b, "the sibling's fuel", b.takeFuel("a.c", 500_000, 500_000), 500_000)
	},
	"an overrun of fuel charges what was left": func(b books) {
		b.open("a", abi.Limits{Fuel: 100})
		b.open("a.b", abi.Limits{})
		b.takeFuel("a", 70, 70)
		for _, left := range []int64{30, 0} {
			taken, err := b.ledger.TakeFuel(b.ctx, "a.b", 31, 500)
			equal(b, "the limit", b.overrun(err, abi.FuelExhausted, "fuel").Limit, 100)
			equal(b, "taken", taken, left)
		}
		equal(b, "fuel", b.balance("a").Usage.Fuel, 100)
	},
	"returned fuel can be taken again": func(b books) {
		b.open("a", abi.Limits{Fuel: 100})
		b.open("a.b", abi.Limits{})
		b.takeFuel("a.b", 100, 100)
		b.must(b.ledger.ReturnFuel(b.ctx, "a.b", 40))
		equal(b, "the child's bill", b.close("a.b").Fuel, 60)
		equal(b, "taken", b.takeFuel("a", 40, 90), 40)
	},
	"an account returns only fuel that it took": func(b books) {
		b.open("a", abi.Limits{})
		b.open("a.b", abi.Limits{})
		b.takeFuel("a", 5, 5)
		b.takeFuel("a.b", 100, 100)
		b.must(b.ledger.ReturnFuel(b.ctx, "a", 50))
		b.must(b.ledger.ReturnFuel(b.ctx, "a.b", -50))
		equal(b, "fuel", b.balance("a").Usage.Fuel, 100)
	},
}

func (b books) takeFuel(account string, need, want int64) int64 {
	b.Helper()
	taken, err := b.ledger.TakeFuel(b.ctx, account, need, want)
	b.must(err)
	return taken
}
