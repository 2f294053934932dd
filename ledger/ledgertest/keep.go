package ledgertest

import (
	"math"
	"strconv"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/ledger"
)

var keepChecks = checks{
	"parents at every level can report after their children spent all": func(b books) {
		for name, c := range map[string]struct {
			limits abi.Limits
			drain  func(account string) int64
			total  int64
		}{
			"tokens": {abi.Limits{Tokens: 100_000}, b.spendAll, 100_000},
			"cost":   {abi.Limits{Cost: 0.24}, b.spendAll, 120_000},
			"fuel":   {abi.Limits{Fuel: 100_000}, b.burnAll, 100_000},
			"calls":  {abi.Limits{ModelCalls: 20}, b.callAll, 20},
		} {
			b.open(name, c.limits)
			b.delegate(name, "b", "c")
			b.delegate(name+".b", "d")
			b.delegate(name+".c", "leaf")
			b.delegate(name+".b.d", "leaf")
			total := c.drain(name + ".b.d.leaf")
			equal(b, name+": the leaves had at least half", total >= c.total/2, true)
			// None of them closes, so each must find its part beside the others' spending.
			for _, parent := range []string{".b.d", ".b", ".c", ""} {
				part := c.drain(name + parent)
				equal(b, name+parent+" had a part", part >= c.total/50 && part > 0, true)
				total += part
			}
			// Each of the five may be left with half the price of a token.
			equal(b, name+": all was spent", c.total-5 <= total && total <= c.total, true)
		}
	},
	"an overrun says what is kept back": func(b books) {
		b.open("a", abi.Limits{Tokens: 1000, Fuel: 1000})
		b.delegate("a", "b")
		for _, err := range []error{errorOf(b.try("a.b", "call", 950, 1)), errorOf(b.ledger.TakeFuel(b.ctx, "a.b", 999, 999))} {
			if err == nil || !strings.Contains(err.Error(), "kept back") {
				b.Errorf("got %v, want an overrun that names what is kept back", err)
			}
		}
	},
	"a parent keeps at most a window, once, until it closes": func(b books) {
		b.open("team", abi.Limits{Tokens: 100_000})
		b.open("team.a", abi.Limits{Window: 500})
		b.delegate("team.a", "b")
		b.delegate("team.a", "c")
		equal(b, "left for a child", b.balance("team.a.b").Left.Tokens, 99_500)
		equal(b, "left for the parent", b.balance("team.a").Left.Tokens, 100_000)
		for _, account := range []string{"team.a.b", "team.a.c", "team.a"} {
			b.close(account)
		}
		equal(b, "left afterwards", b.balance("team").Left.Tokens, 100_000)
	},
	"a parent's calls use the common part first": func(b books) {
		b.open("a", abi.Limits{Tokens: 1000})
		b.delegate("a", "b")
		kept := 1000 - b.balance("a.b").Left.Tokens
		b.spend("a", 100, 100)
		b.spendAll("a.b")
		equal(b, "the report", b.spendAll("a"), kept)
	},
	"a parent's call beside a child's takes nothing from other parents": func(b books) {
		b.open("a", abi.Limits{Tokens: 10_000})
		b.open("a.b", abi.Limits{})
		b.open("a.c", abi.Limits{})
		b.delegate("a.b", "leaf")
		b.delegate("a.c", "leaf")
		common := b.reserve("a.b.leaf", "call", 0, math.MaxInt64)
		keptByB, keptByC := b.balance("a.b").Left.Tokens-common, b.balance("a.c").Left.Tokens-common
		b.spend("a.b", 0, keptByB)
		b.must(b.settle("a.b.leaf", "call", 0, common))
		equal(b, "the other parent's report", b.spendAll("a.c"), keptByC)
	},
	"a call reserved before a new parent does not cost an older one": func(b books) {
		b.open("a", abi.Limits{Tokens: 1000})
		b.delegate("a", "b", "c")
		common := b.reserve("a.b", "call", 0, math.MaxInt64)
		b.delegate("a.c", "leaf")
		b.must(b.settle("a.b", "call", 0, common))
		equal(b, "the root's report", b.spendAll("a"), 1000-common)
	},
	"an over-report takes from the newest parents under its limit": func(b books) {
		b.open("a", abi.Limits{})
		b.open("a.b", abi.Limits{Tokens: 10_000})
		b.open("a.beside", abi.Limits{Tokens: 1000})
		b.open("a.b.leaf", abi.Limits{})
		var keeps []int64
		for _, parent := range []string{"a.b.0", "a.b.1", "a.b.2", "a.b.3"} {
			before := b.balance("a.b.leaf").Left.Tokens
			b.open(parent, abi.Limits{})
			b.must(b.ledger.Count(b.ctx, parent, "child", ledger.Children, 1))
			keeps = append(keeps, before-b.balance("a.b.leaf").Left.Tokens)
		}
		b.delegate("a.beside", "leaf")
		b.close("a.b.2")
		b.must(b.settle("a.b.leaf", "call", 0, b.reserve("a.b.leaf", "call", 0, math.MaxInt64)+keeps[3]+5))
		for parent, want := range map[string]int64{"a.b.0": keeps[0], "a.b.1": keeps[1] - 5, "a.b.3": abi.None, "a.beside.leaf": 800} {
			equal(b, parent, b.balance(parent).Left.Tokens, want)
		}
	},
	"many parents leave their children enough, and each can report": func(b books) {
		const parents = 64
		b.open("a", abi.Limits{Tokens: 1_000_000, Cost: 10, Fuel: 1e9})
		for i := range parents {
			b.open("a."+strconv.Itoa(i), abi.Limits{})
			b.delegate("a."+strconv.Itoa(i), "leaf")
		}
		if left := b.balance("a.0.leaf").Left; left.Tokens < 250_000 || left.Cost < 2.5 || left.Fuel < 2.5e8 {
			b.Errorf("the children have only %+v, want a quarter of each limit", left)
		}
		b.spendAll("a.0.leaf")
		for i := range parents {
			equal(b, "a report", b.spend("a."+strconv.Itoa(i), 500, 500), 1000)
		}
	},
}

func (b books) burnAll(account string) int64 {
	b.Helper()
	taken, err := b.ledger.TakeFuel(b.ctx, account, 1<<40, 1<<40)
	b.overrun(err, abi.FuelExhausted, "fuel")
	return taken
}

func (b books) callAll(account string) int64 {
	b.Helper()
	calls := max(b.balance(account).Left.ModelCalls, 0)
	for range calls {
		b.spend(account, 1, 1)
	}
	b.overrun(errorOf(b.try(account, "one more", 1, 1)), abi.CallsExceeded, "model-calls")
	return calls
}
