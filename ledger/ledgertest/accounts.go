package ledgertest

import (
	"errors"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/ledger"
)

var accountChecks = checks{
	"an account needs an id and an open parent": func(b books) {
		b.fault("no id", b.ledger.Open(b.ctx, ledger.Account{}))
		err := b.ledger.Open(b.ctx, ledger.Account{ID: "a.b", Parent: "a"})
		equal(b, "the parent is unknown", errors.Is(err, ledger.ErrUnknown), true)
		b.isUnknown("a.b")
	},
	"opening again changes nothing": func(b books) {
		b.open("a", abi.Limits{})
		b.open("a.b", abi.Limits{Tokens: 100})
		b.spend("a.b", 10, 20)
		b.open("a.b", abi.Limits{Tokens: 900})
		equal(b, "left", b.balance("a.b").Left.Tokens, 70)
		b.close("a.b")
		equal(b, "the bill", b.close("a").TotalTokens, 30)
	},
	"what was spent before a resume counts once at each level": func(b books) {
		earlier := abi.Usage{TotalTokens: 30, PromptTokens: 20, CompletionTokens: 10, CostUSD: 0.00004, ModelCalls: 1, ToolCalls: 2}
		b.must(b.ledger.Open(b.ctx, ledger.Account{ID: "a", Limits: abi.Limits{Tokens: 200}, Spent: earlier.Plus(earlier)}))
		b.must(b.ledger.Open(b.ctx, ledger.Account{ID: "a.b", Parent: "a", Limits: abi.Limits{Tokens: 100}, Spent: earlier}))
		equal(b, "the child's bill at first", b.balance("a.b").Usage, earlier)
		equal(b, "what the child can still spend", b.spendAll("a.b"), 70)
		equal(b, "the child's bill", b.close("a.b").TotalTokens, 100)
		bill := b.close("a")
		equal(b, "the parent's bill", [3]int64{bill.TotalTokens, bill.ModelCalls, bill.ToolCalls}, [3]int64{130, 3, 4})
	},
	"an embedding is charged, but under no window": func(b books) {
		b.open("a", abi.Limits{Window: 10, Tokens: 150})
		call := ledger.Call{ID: "first", Prompt: 100, MaxCompletion: 1, Embedding: true}
		b.must(errorOf(b.ledger.Reserve(b.ctx, "a", call)))
		b.must(b.settle("a", call.ID, 100, 0))
		call.ID = "second"
		b.overrun(errorOf(b.ledger.Reserve(b.ctx, "a", call)), abi.TokensExceeded, "tokens")
		equal(b, "the bill", b.close("a"), abi.Usage{TotalTokens: 100, PromptTokens: 100, ModelCalls: 1})
	},
	"a limit that is not set is no limit": func(b books) {
		b.open("a", abi.Limits{})
		b.delegate("a", "b")
		equal(b, "tokens", b.spend("a.b", 1<<30, 1<<30), 1<<31)
		b.must(b.ledger.Count(b.ctx, "a.b", "tools", ledger.ToolCalls, 1<<40))
		equal(b, "fuel", b.takeFuel("a.b", 1<<50, 1<<50), 1<<50)
		equal(b, "left", b.balance("a.b").Left, abi.Limits{})
	},
	"None allows nothing": func(b books) {
		for _, c := range []struct {
			limits  abi.Limits
			reason  abi.Reason
			setting string
		}{
			{abi.Limits{Window: abi.None}, abi.WindowExceeded, "window"},
			{abi.Limits{Tokens: abi.None}, abi.TokensExceeded, "tokens"},
			{abi.Limits{Cost: abi.None}, abi.CostExceeded, "cost"},
			{abi.Limits{ModelCalls: abi.None}, abi.CallsExceeded, "model-calls"},
			{abi.Limits{ToolCalls: abi.None}, abi.CallsExceeded, "tool-calls"},
			{abi.Limits{Children: abi.None}, abi.CallsExceeded, "children"},
			{abi.Limits{Fuel: abi.None}, abi.FuelExhausted, "fuel"},
		} {
			b.open(c.setting, c.limits)
			child := c.setting + ".child"
			b.open(child, abi.Limits{})
			equal(b, "left", b.balance(child).Left, c.limits)
			err := errors.Join(
				errorOf(b.try(child, "call", 0, 1)),
				b.ledger.Count(b.ctx, child, "tool", ledger.ToolCalls, 1),
				b.ledger.Count(b.ctx, child, "child", ledger.Children, 1),
				errorOf(b.ledger.TakeFuel(b.ctx, child, 1, 1)),
			)
			equal(b, "the limit", b.overrun(err, c.reason, c.setting).Limit, 0)
		}
	},
	"what is left is the least under any limit above": func(b books) {
		b.open("a", abi.Limits{Tokens: 100, Window: 500, ToolCalls: 9, Depth: 3, Memory: 1})
		b.open("a.b", abi.Limits{Tokens: 900, Window: 60, Cost: 1})
		b.open("a.b.c", abi.Limits{ModelCalls: 1})
		b.spend("a.b.c", 10, 20)
		equal(b, "left", b.balance("a.b.c").Left, abi.Limits{Tokens: 70, Window: 60, Cost: 0.99995, ToolCalls: 9, ModelCalls: abi.None})
	},
	"sums include descendants and peaks do not": func(b books) {
		b.open("a", abi.Limits{})
		b.delegate("a", "b")
		b.delegate("a.b", "c", "d")
		b.spend("a", 1, 2)
		b.spend("a.b.c", 100, 200)
		b.spend("a.b.c", 10, 20)
		b.takeFuel("a.b.d", 7, 7)
		b.must(b.ledger.Count(b.ctx, "a.b.d", "tools", ledger.ToolCalls, 4))
		equal(b, "the leaf's peak", b.close("a.b.c").PeakWindow, 300)
		b.close("a.b.d")
		equal(b, "the middle's peak", b.close("a.b").PeakWindow, 0)
		equal(b, "the bill", b.close("a"), abi.Usage{
			TotalTokens: 333, PromptTokens: 111, CompletionTokens: 222, CostUSD: 0.000555, PeakWindow: 3,
			ModelCalls: 3, ToolCalls: 4, Children: 3, Fuel: 7,
		})
	},
	"an account spans many runs": func(b books) {
		b.open("team", abi.Limits{Tokens: 1000})
		for range 3 {
			b.open("team.run", abi.Limits{Tokens: 300})
			b.spendAll("team.run")
			equal(b, "a run's bill", b.close("team.run").TotalTokens, 300)
		}
		b.open("team.run", abi.Limits{Tokens: 300})
		equal(b, "the last run", b.spendAll("team.run"), 100)
		b.overrun(errorOf(b.try("team.run", "more", 1, 1)), abi.TokensExceeded, "tokens")
	},
	"roots share nothing": func(b books) {
		b.open("a", abi.Limits{Tokens: 100})
		b.open("b", abi.Limits{Tokens: 100})
		b.reserve("a", "call", 0, 100)
		equal(b, "the other root's cap", b.reserve("b", "call", 30, 100), 70)
	},
	"closing needs the children closed": func(b books) {
		b.open("a", abi.Limits{})
		b.open("a.b", abi.Limits{})
		b.fault("closing early", errorOf(b.ledger.Close(b.ctx, "a")))
		b.close("a.b")
		b.close("a")
		b.isUnknown("a")
	},
	"closing charges open reservations in full": func(b books) {
		b.open("a", abi.Limits{Tokens: 100})
		b.open("a.b", abi.Limits{})
		b.reserve("a.b", "call", 10, 30)
		equal(b, "the bill", b.close("a.b"), abi.Usage{
			TotalTokens: 40, PromptTokens: 10, CompletionTokens: 30, EstimatedTokens: 40, CostUSD: 0.00007, PeakWindow: 40, ModelCalls: 1,
		})
		equal(b, "the rest", b.spendAll("a"), 60)
	},
}

func (b books) isUnknown(account string) {
	b.Helper()
	ctx := b.ctx
	for method, err := range map[string]error{
		"Reserve":    errorOf(b.try(account, "call", 1, 1)),
		"Settle":     b.settle(account, "call", 1, 1),
		"Count":      b.ledger.Count(ctx, account, "tool", ledger.ToolCalls, 1),
		"TakeFuel":   errorOf(b.ledger.TakeFuel(ctx, account, 1, 1)),
		"ReturnFuel": b.ledger.ReturnFuel(ctx, account, 1),
		"Balance":    errorOf(b.ledger.Balance(ctx, account)),
		"Close":      errorOf(b.ledger.Close(ctx, account)),
	} {
		if !errors.Is(err, ledger.ErrUnknown) {
			b.Errorf("%s on %q: got %v, want ErrUnknown", method, account, err)
		}
	}
}
