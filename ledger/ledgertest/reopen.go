package ledgertest

import (
	"context"
	"errors"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/ledger"
)

var reopenChecks = checks{
	"a new attempt closes what was left open": func(b books) {
		b.open("team", abi.Limits{Tokens: 10_000})
		b.open("team.a", abi.Limits{Tokens: 1000})
		b.delegate("team.a", "b", "c")
		b.delegate("team.a.b", "d")
		b.spend("team.a.c", 1, 2)
		b.reserve("team.a", "call", 10, 20)
		b.reserve("team.a.b.d", "call", 100, 200)
		resumed := ledger.Account{ID: "team.a", Parent: "team", Limits: abi.Limits{Tokens: 500}, Spent: abi.Usage{TotalTokens: 333}, Attempt: 1}
		for range 2 {
			b.must(b.ledger.Open(b.ctx, resumed))
		}
		for _, closed := range []string{"team.a.b", "team.a.c", "team.a.b.d"} {
			b.isUnknown(closed)
		}
		team := b.balance("team")
		equal(b, "total, estimated and left", [3]int64{team.Usage.TotalTokens, team.Usage.EstimatedTokens, team.Left.Tokens}, [3]int64{333, 330, 9667})
		equal(b, "a call with an old id", b.reserve("team.a", "call", 0, 1000), 167)
		equal(b, "the bill", b.close("team.a").TotalTokens, 500)
		equal(b, "the team's bill", b.close("team").TotalTokens, 500)
	},
	"a new attempt of a root counts afresh": func(b books) {
		b.open("a", abi.Limits{ToolCalls: 1})
		b.must(b.ledger.Count(b.ctx, "a", "tool", ledger.ToolCalls, 1))
		b.takeFuel("a", 9, 9)
		b.must(b.reopen("a", 1, 0))
		b.must(b.ledger.Count(b.ctx, "a", "tool", ledger.ToolCalls, 2))
		equal(b, "the bill", b.close("a"), abi.Usage{ToolCalls: 2})
	},
	"a new attempt under a wrong parent changes nothing": func(b books) {
		b.open("a", abi.Limits{})
		b.open("a.b", abi.Limits{})
		for _, parent := range []string{"missing", "a", "a.b"} {
			b.fault(parent, b.ledger.Open(b.ctx, ledger.Account{ID: "a", Parent: parent, Attempt: 1}))
		}
		b.close("a.b")
		b.close("a")
	},
	"a takeover keeps the children, the keep and the counts": func(b books) {
		b.open("a", abi.Limits{Tokens: 1000})
		b.must(b.ledger.Count(b.ctx, "a", "child", ledger.Children, 1))
		b.open("a.b", abi.Limits{})
		b.reserve("a.b", "call", 10, 20)
		b.takeFuel("a.b", 7, 7)
		b.takeFuel("a", 100, 100)
		b.reserve("a", "call", 40, 60)
		b.must(b.reopen("a", 0, 1))
		b.must(b.ledger.Count(b.ctx, "a", "child", ledger.Children, 1))
		b.takeFuel("a", 1, 1)
		b.must(b.reopen("a", 0, 1))
		b.must(b.settle("a.b", "call", 10, 0))
		equal(b, "left for the child", b.balance("a.b").Left.Tokens, 690)
		b.close("a.b")
		bill := b.close("a")
		equal(b, "total, estimated, fuel and children", [4]int64{bill.TotalTokens, bill.EstimatedTokens, bill.Fuel, bill.Children}, [4]int64{110, 100, 8, 1})
	},
	"a call that is made again after a takeover is charged and committed": func(b books) {
		b.open("a", abi.Limits{})
		b.reserve("a", "lost", 10, 20)
		b.reserve("a", "refused", 10, 20)
		b.must(b.settle("a", "refused", 0, 0))
		b.must(b.reopen("a", 0, 1))
		equal(b, "the dead worker's call is unknown", errors.Is(b.settle("a", "lost", 1, 1), ledger.ErrUnknown), true)
		commits := 0
		for _, id := range []string{"lost", "refused"} {
			equal(b, "the cap", b.reserve("a", id, 10, 50), 50)
			b.must(b.ledger.Settle(b.ctx, "a", ledger.Use{ID: id, Prompt: 100}, func(context.Context) error { commits++; return nil }))
		}
		equal(b, "commits", commits, 2)
		equal(b, "the bill", b.close("a").TotalTokens, 230)
	},
	"an earlier attempt or takeover is refused": func(b books) {
		b.must(b.reopen("a", 2, 2))
		b.must(b.reopen("a", 2, 4))
		b.reserve("a", "call", 10, 20)
		b.fault("an earlier attempt", b.reopen("a", 1, 9))
		b.fault("an earlier takeover", b.reopen("a", 2, 3))
		equal(b, "tokens", b.balance("a").Usage.TotalTokens, 0)
		b.must(b.reopen("a", 3, 0))
	},
}

func (b books) reopen(id string, attempt, takeover int) error {
	return b.ledger.Open(b.ctx, ledger.Account{ID: id, Parent: parentOf(id), Attempt: attempt, Takeover: takeover})
}
