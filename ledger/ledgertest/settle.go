package ledgertest

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/ledger"
)

var settleChecks = checks{
	"the use replaces the reservation": func(b books) {
		b.open("a", abi.Limits{Tokens: 1000})
		b.reserve("a", "call", 100, 900)
		equal(b, "tokens while reserved", b.balance("a").Usage.TotalTokens, 0)
		b.must(b.ledger.Settle(b.ctx, "a", ledger.Use{ID: "call", Prompt: 90, Completion: 10, Estimated: true}, nil))
		equal(b, "usage", b.balance("a").Usage, abi.Usage{
			TotalTokens: 100, PromptTokens: 90, CompletionTokens: 10, EstimatedTokens: 100, CostUSD: 0.00011, PeakWindow: 100, ModelCalls: 1,
		})
		equal(b, "the rest", b.spendAll("a"), 900)
	},
	"only the account's own reservation is settled": func(b books) {
		b.open("a", abi.Limits{})
		b.open("a.b", abi.Limits{})
		b.reserve("a.b", "call", 1, 1)
		err := b.ledger.Settle(b.ctx, "a", ledger.Use{ID: "call"}, func(context.Context) error { return errors.New("committed") })
		equal(b, "it is unknown", errors.Is(err, ledger.ErrUnknown), true)
	},
	"cached tokens have their own price": func(b books) {
		for name, c := range map[string]struct{ cached, want float64 }{
			"cheaper": {0.25, 0.00065}, "unset": {0, 0.0017}, "free": {abi.None, 0.0005},
		} {
			b.open(name, abi.Limits{})
			call := ledger.Call{ID: "call", Prompt: 800, MaxCompletion: 25, Price: &ledger.Price{Input: 2, Output: 4, CachedInput: c.cached}}
			b.must(errorOf(b.ledger.Reserve(b.ctx, name, call)))
			b.must(b.ledger.Settle(b.ctx, name, ledger.Use{ID: "call", Prompt: 800, Cached: 600, Completion: 25}, nil))
			bill := b.close(name)
			equal(b, name, bill.CostUSD, c.want)
			equal(b, "tokens and cached", [2]int64{bill.TotalTokens, bill.CachedTokens}, [2]int64{825, 600})
		}
	},
	"settling again charges and commits nothing, even at once": func(b books) {
		b.open("a", abi.Limits{})
		b.reserve("a", "call", 10, 20)
		var commits atomic.Int64
		var callers sync.WaitGroup
		for range 16 {
			callers.Go(func() {
				equal(b, "the error", b.ledger.Settle(b.ctx, "a", ledger.Use{ID: "call", Prompt: 10, Completion: 5}, func(context.Context) error {
					commits.Add(1)
					runtime.Gosched()
					return nil
				}), nil)
			})
		}
		callers.Wait()
		b.must(b.settle("a", "call", 99, 99))
		equal(b, "commits", commits.Load(), 1)
		equal(b, "the bill", b.close("a").TotalTokens, 15)
	},
	"a failed commit leaves the reservation": func(b books) {
		b.open("a", abi.Limits{})
		b.reserve("a", "retried", 10, 20)
		b.reserve("a", "abandoned", 100, 200)
		broken := errors.New("the disk is full")
		for _, id := range []string{"retried", "abandoned"} {
			err := b.ledger.Settle(b.ctx, "a", ledger.Use{ID: id, Prompt: 1}, func(context.Context) error { return broken })
			equal(b, "the commit's error is returned", errors.Is(err, broken), true)
		}
		equal(b, "tokens", b.balance("a").Usage.TotalTokens, 0)
		b.must(b.settle("a", "retried", 10, 5))
		equal(b, "the bill", b.close("a").TotalTokens, 315)
	},
	"closing does not come between a commit and its settlement": func(b books) {
		b.open("a", abi.Limits{})
		b.reserve("a", "call", 10, 200)
		bill := make(chan abi.Usage, 1)
		b.must(b.ledger.Settle(b.ctx, "a", ledger.Use{ID: "call", Prompt: 10, Completion: 5}, func(context.Context) error {
			go func() {
				usage, _ := b.ledger.Close(b.ctx, "a")
				bill <- usage
			}()
			runtime.Gosched()
			return nil
		}))
		equal(b, "the bill", (<-bill).TotalTokens, 15)
	},
	"a use beyond the reservation is charged and shown": func(b books) {
		b.open("a", abi.Limits{Tokens: 100})
		b.open("a.b", abi.Limits{})
		b.reserve("a.b", "call", 10, 20)
		b.must(b.settle("a.b", "call", 40, 60))
		usage := b.balance("a").Usage
		equal(b, "total and unreserved", [2]int64{usage.TotalTokens, usage.UnreservedTokens}, [2]int64{100, 70})
	},
	"a use beyond a limit is charged, committed and an overrun": func(b books) {
		for setting, c := range map[string]struct {
			limits abi.Limits
			reason abi.Reason
		}{
			"tokens": {abi.Limits{Tokens: 99}, abi.TokensExceeded},
			"cost":   {abi.Limits{Cost: 0.000159}, abi.CostExceeded},
			"window": {abi.Limits{Window: 99}, abi.WindowExceeded},
		} {
			b.open(setting, c.limits)
			child := setting + ".b"
			b.open(child, abi.Limits{})
			b.reserve(child, "call", 10, 20)
			commits := 0
			for range 2 {
				b.overrun(b.ledger.Settle(b.ctx, child, ledger.Use{ID: "call", Prompt: 40, Completion: 60}, func(context.Context) error {
					commits++
					return nil
				}), c.reason, setting)
			}
			equal(b, "commits", commits, 1)
			equal(b, "tokens", b.balance(setting).Usage.TotalTokens, 100)
		}
	},
	"an absurd report never pays anything back": func(b books) {
		b.open("a", abi.Limits{Tokens: 1000})
		for _, id := range []string{"negative", "overcached", "endless"} {
			b.reserve("a", id, 10, 20)
		}
		b.must(b.settle("a", "negative", -500, -500))
		b.must(b.ledger.Settle(b.ctx, "a", ledger.Use{ID: "overcached", Prompt: 10, Cached: 999}, nil))
		equal(b, "usage", b.balance("a").Usage, abi.Usage{TotalTokens: 10, PromptTokens: 10, CachedTokens: 10, CostUSD: 0.00001, PeakWindow: 10, ModelCalls: 3})
		b.overrun(b.settle("a", "endless", math.MaxInt64, math.MaxInt64), abi.TokensExceeded, "tokens")
		equal(b, "left", b.balance("a").Left.Tokens, abi.None)
	},
}
