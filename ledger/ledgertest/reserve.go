package ledgertest

import (
	"math"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/ledger"
)

var reserveChecks = checks{
	"the cap is clamped by the tightest limit on the path": func(b books) {
		for name, c := range map[string]struct {
			limits abi.Limits
			want   int64
		}{
			"nothing": {abi.Limits{Window: 9000, Tokens: 9000, Cost: 1}, 500},
			"exactly": {abi.Limits{Window: 600, Tokens: 600, Cost: 0.0011}, 500},
			"window":  {abi.Limits{Window: 300, Tokens: 400}, 200},
			"tokens":  {abi.Limits{Window: 400, Tokens: 300}, 200},
			"cost":    {abi.Limits{Tokens: 400, Cost: 0.000301}, 100},
		} {
			b.open(name, c.limits)
			b.open(name+".b", abi.Limits{Window: 1e6, Tokens: 1e6, Cost: 9})
			equal(b, name, b.reserve(name+".b", "call", 100, 500), c.want)
		}
	},
	"the cap is clamped by settled spend": func(b books) {
		b.open("a", abi.Limits{Tokens: 1000})
		b.reserve("a", "first", 100, 900)
		b.must(b.settle("a", "first", 100, 50))
		equal(b, "the cap", b.reserve("a", "second", 100, math.MaxInt64), 750)
	},
	"a prompt beyond the window fails": func(b books) {
		b.open("a", abi.Limits{Window: 1200})
		failure := b.overrun(errorOf(b.try("a", "call", 3400, 1)), abi.WindowExceeded, "window")
		equal(b, "limit, used, requested", figures(failure), [3]float64{1200, 0, 3401})
	},
	"a call beyond settled spend fails and is not charged": func(b books) {
		b.open("a", abi.Limits{Tokens: 100})
		b.open("a.b", abi.Limits{Tokens: 5000})
		b.spend("a", 30, 30)
		failure := b.overrun(errorOf(b.try("a.b", "call", 40, 1)), abi.TokensExceeded, "tokens")
		equal(b, "limit, used, requested", figures(failure), [3]float64{100, 60, 41})
		equal(b, "usage", b.balance("a.b").Usage, abi.Usage{})
		equal(b, "a smaller call with that id", b.reserve("a.b", "call", 39, 1), 1)
	},
	"an overrun of cost is in dollars": func(b books) {
		b.open("a", abi.Limits{Cost: 0.0001})
		b.spend("a", 20, 20)
		failure := b.overrun(errorOf(b.try("a", "call", 40, 1)), abi.CostExceeded, "cost")
		equal(b, "limit, used, requested", figures(failure), [3]float64{0.0001, 0.00006, 0.000042})
	},
	"no prompt is paid for a cap too small to use": func(b books) {
		b.open("a", abi.Limits{Tokens: 102})
		b.overrun(errorOf(b.try("a", "call", 100, 500)), abi.TokensExceeded, "tokens")
		equal(b, "a cap that the caller chose", b.reserve("a", "call", 100, 2), 2)
	},
	"limits are ceilings and reserve nothing": func(b books) {
		b.open("a", abi.Limits{Tokens: 100})
		b.open("a.b", abi.Limits{Tokens: 80})
		b.open("a.c", abi.Limits{Tokens: 80})
		equal(b, "the first", b.spendAll("a.c"), 80)
		equal(b, "the second", b.spendAll("a.b"), 20)
	},
	"reserving again holds nothing more": func(b books) {
		b.open("a", abi.Limits{Tokens: 100, ModelCalls: 2})
		for range 3 {
			equal(b, "the cap", b.reserve("a", "call", 10, 40), 40)
		}
		equal(b, "another call's cap", b.reserve("a", "other", 10, 40), 40)
		b.must(b.settle("a", "call", 10, 5))
		equal(b, "the cap after settling", b.reserve("a", "call", 10, 40), 40)
		equal(b, "the bill", b.close("a").TotalTokens, 65)
	},
	"a retry reserves anew but is the same model call": func(b books) {
		b.open("a", abi.Limits{Tokens: 100, ModelCalls: 1})
		b.spend("a", 10, 20)
		b.overrun(errorOf(b.try("a", "second", 10, 20)), abi.CallsExceeded, "model-calls")
		granted, err := b.ledger.Reserve(b.ctx, "a", ledger.Call{ID: "retry", Prompt: 10, MaxCompletion: 500, Retry: true})
		b.must(err)
		equal(b, "the retry's cap", granted, 60)
		equal(b, "model calls", b.close("a").ModelCalls, 1)
	},
	"an unpriced model fails only under a cost limit": func(b books) {
		unpriced := ledger.Call{ID: "call", Prompt: 10, MaxCompletion: 20}
		b.open("limited", abi.Limits{Cost: 5})
		b.open("limited.b", abi.Limits{})
		b.overrun(errorOf(b.ledger.Reserve(b.ctx, "limited.b", unpriced)), abi.CostExceeded, "cost")
		b.open("free", abi.Limits{})
		b.must(errorOf(b.ledger.Reserve(b.ctx, "free", unpriced)))
		equal(b, "the cost", b.close("free").CostUSD, 0)
	},
	"a free model needs no money": func(b books) {
		b.open("a", abi.Limits{Cost: abi.None})
		granted, err := b.ledger.Reserve(b.ctx, "a", ledger.Call{ID: "call", Prompt: 10, MaxCompletion: 20, Price: &ledger.Price{}})
		b.must(err)
		equal(b, "the cap", granted, 20)
	},
	"the dearer price of a prompt is reserved": func(b books) {
		b.open("a", abi.Limits{Cost: 0.0005})
		dear := &ledger.Price{Input: 1, CachedInput: 4, Output: 1}
		granted, err := b.ledger.Reserve(b.ctx, "a", ledger.Call{ID: "call", Prompt: 100, MaxCompletion: 500, Price: dear})
		b.must(err)
		equal(b, "the cap", granted, 100)
	},
	"a senseless call is refused": func(b books) {
		b.open("a", abi.Limits{Cost: 1})
		for name, call := range map[string]ledger.Call{
			"negative prompt": {Prompt: -1, MaxCompletion: 1, Price: price},
			"endless prompt":  {Prompt: math.MaxInt64, MaxCompletion: 1, Price: price},
			"no cap":          {Prompt: 1, Price: price},
			"negative price":  {Prompt: 1, MaxCompletion: 1, Price: &ledger.Price{Input: -5}},
			"NaN price":       {Prompt: 1, MaxCompletion: 1, Price: &ledger.Price{Output: math.NaN()}},
		} {
			call.ID = name
			b.fault(name, errorOf(b.ledger.Reserve(b.ctx, "a", call)))
		}
		b.must(b.ctx.Err())
		equal(b, "the bill", b.close("a"), abi.Usage{})
	},
}
