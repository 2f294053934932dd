package ledgertest

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/ledger"
)

var waitChecks = checks{
	"a call waits for a reservation and then has its whole cap": func(b books) {
		for name, limits := range map[string]abi.Limits{"tokens": {Tokens: 1000}, "cost": {Cost: 0.002}} {
			b.open(name, limits)
			for _, child := range []string{".b", ".c", ".c.d"} {
				b.open(name+child, abi.Limits{})
			}
			b.reserve(name+".b", "held", 100, 700)
			waiter := b.startWaiting(b.ctx, name+".c.d", 100, 700)
			b.must(b.settle(name+".b", "held", 100, 10))
			equal(b, name, <-waiter, answer{granted: 700})
		}
	},
	"a waiting call is clamped by what was then settled": func(b books) {
		b.holdMost()
		waiter := b.startWaiting(b.ctx, "a.waiter", 100, 700)
		b.must(b.settle("a.holder", "held", 100, 500))
		equal(b, "the answer", <-waiter, answer{granted: 300})
	},
	"a waiting call fails once settled spend leaves no room": func(b books) {
		b.holdMost()
		waiter := b.startWaiting(b.ctx, "a.waiter", 300, 700)
		b.must(b.settle("a.holder", "held", 100, 700))
		b.overrun((<-waiter).err, abi.TokensExceeded, "tokens")
	},
	"a call waits through a settlement that frees too little": func(b books) {
		b.holdMost()
		waiter := b.startWaiting(b.ctx, "a.waiter", 100, 700)
		equal(b, "a small call that fits meanwhile", b.spend("a", 10, 20), 30)
		b.stillWaits(waiter)
		b.must(b.settle("a.holder", "held", 0, 0))
		equal(b, "the answer", <-waiter, answer{granted: 700})
	},
	"a failed commit frees nothing": func(b books) {
		b.holdMost()
		waiter := b.startWaiting(b.ctx, "a.waiter", 100, 700)
		b.fault("settling", b.ledger.Settle(b.ctx, "a.holder", ledger.Use{ID: "held"}, func(context.Context) error { return errors.New("no") }))
		b.stillWaits(waiter)
		b.close("a.holder")
		equal(b, "the answer after the holder closed", <-waiter, answer{granted: 100})
	},
	"a cancel ends the wait and leaves no trace": func(b books) {
		b.holdMost()
		ctx, cancel := context.WithCancelCause(b.ctx)
		waiter := b.startWaiting(ctx, "a.waiter", 100, 700)
		cause := errors.New("the user left")
		cancel(cause)
		equal(b, "the error is the cause", errors.Is((<-waiter).err, cause), true)
		b.must(b.settle("a.holder", "held", 0, 0))
		equal(b, "the waiter's bill", b.close("a.waiter"), abi.Usage{})
		equal(b, "the rest", b.spendAll("a"), 1000)
	},
	"closing an account ends its wait": func(b books) {
		b.holdMost()
		waiter := b.startWaiting(b.ctx, "a.waiter", 100, 700)
		b.close("a.waiter")
		equal(b, "the account is unknown", errors.Is((<-waiter).err, ledger.ErrUnknown), true)
	},
	"one settlement lets in every call that then fits": func(b books) {
		b.holdMost()
		var waiters []<-chan answer
		for i := range 3 {
			b.open("a."+strconv.Itoa(i), abi.Limits{})
			waiters = append(waiters, b.startWaiting(b.ctx, "a."+strconv.Itoa(i), 0, 300))
		}
		b.must(b.settle("a.holder", "held", 0, 0))
		for _, waiter := range waiters {
			equal(b, "an answer", <-waiter, answer{granted: 300})
		}
	},
	"calls leave the line from any place in it": func(b books) {
		b.holdMost()
		b.open("a.cancelled", abi.Limits{})
		b.open("a.closed", abi.Limits{})
		ctx, cancel := context.WithCancel(b.ctx)
		first := b.startWaiting(ctx, "a.cancelled", 0, 300)
		second, third := b.startWaiting(b.ctx, "a.closed", 0, 300), b.startWaiting(b.ctx, "a.waiter", 0, 300)
		b.close("a.closed")
		equal(b, "the second is unknown", errors.Is((<-second).err, ledger.ErrUnknown), true)
		cancel()
		equal(b, "the first is cancelled", errors.Is((<-first).err, context.Canceled), true)
		b.must(b.settle("a.holder", "held", 0, 0))
		equal(b, "the third", <-third, answer{granted: 300})
	},
	"a call waits under one limit and then another": func(b books) {
		b.open("a", abi.Limits{Tokens: 1000})
		b.open("a.b", abi.Limits{Tokens: 500})
		b.reserve("a.b", "near", 0, 200)
		b.reserve("a", "far", 0, 800)
		waiter := b.startWaiting(b.ctx, "a.b", 0, 400)
		b.must(b.settle("a.b", "near", 0, 0))
		b.stillWaits(waiter)
		b.must(b.settle("a", "far", 0, 0))
		equal(b, "the answer", <-waiter, answer{granted: 400})
	},
	"a takeover ends the wait for a dead worker's call": func(b books) {
		b.holdMost()
		waiter := b.startWaiting(b.ctx, "a.waiter", 100, 700)
		b.must(b.reopen("a.holder", 0, 1))
		equal(b, "the answer", <-waiter, answer{granted: 100})
	},
	"a waiting call holds nothing on the way to the root": func(b books) {
		b.open("a", abi.Limits{Tokens: 1000})
		b.open("a.b", abi.Limits{Tokens: 500})
		b.reserve("a.b", "held", 0, 400)
		waiter := b.startWaiting(b.ctx, "a.b", 0, 400)
		equal(b, "a call above", b.spend("a", 0, 600), 600)
		b.must(b.settle("a.b", "held", 0, 0))
		equal(b, "the answer", <-waiter, answer{granted: 400})
	},
}

type answer struct {
	granted int64
	err     error
}

// holdMost reserves 800 of a root's 1,000 tokens for one of two children.
func (b books) holdMost() {
	b.Helper()
	b.open("a", abi.Limits{Tokens: 1000})
	b.open("a.holder", abi.Limits{})
	b.open("a.waiter", abi.Limits{})
	b.reserve("a.holder", "held", 100, 700)
}

func (b books) startWaiting(ctx context.Context, account string, prompt, most int64) <-chan answer {
	b.Helper()
	waiter := make(chan answer, 1)
	go func() {
		granted, err := b.ledger.Reserve(ctx, account, ledger.Call{ID: "waiting", Prompt: prompt, MaxCompletion: most, Price: price})
		waiter <- answer{granted, err}
	}()
	b.stillWaits(waiter)
	return waiter
}

// stillWaits can miss a wrong answer on a slow machine, but never fails a right one.
func (b books) stillWaits(waiter <-chan answer) {
	b.Helper()
	select {
	case got := <-waiter:
		b.Fatalf("the call did not wait: it got a cap of %d and the error %v", got.granted, got.err)
	case <-time.After(20 * time.Millisecond):
	}
}
