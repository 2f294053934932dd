package soak

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/ledger"
)

// everyRun is the account that all runs are charged to. It has limits, so that parents keep part of it back.
var everyRun = ledger.Account{ID: "soak", Limits: abi.Limits{Tokens: 1e15, Fuel: 1e18, ModelCalls: 1e12}}

// books are a ledger, and what the results say that it should hold.
type books struct {
	ledger.Ledger
	open atomic.Int64

	mu     sync.Mutex
	billed abi.Usage
}

func newBooks(t *testing.T) *books {
	b := &books{Ledger: ledger.NewMemory()}
	must(t, b.Ledger.Open(t.Context(), everyRun))
	return b
}

func (b *books) Open(ctx context.Context, account ledger.Account) error {
	b.open.Add(1)
	return b.Ledger.Open(ctx, account)
}

func (b *books) Close(ctx context.Context, account string) (abi.Usage, error) {
	bill, err := b.Ledger.Close(ctx, account)
	if err == nil {
		b.open.Add(-1)
	}
	return bill, err
}

func (b *books) add(bill abi.Usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.billed = b.billed.Plus(bill)
}

func (b *books) audit(t *testing.T) {
	if open := b.open.Load(); open != 0 {
		t.Errorf("%d accounts are still open", open)
	}
	balance, err := b.Balance(t.Context(), everyRun.ID)
	must(t, err)
	if got, want := sums(balance.Usage), sums(b.billed); got != want {
		t.Errorf("the ledger has %+v, and the results add up to %+v", got, want)
	}
	limits, spent, left := everyRun.Limits, balance.Usage, balance.Left
	if left.Tokens != limits.Tokens-spent.TotalTokens || left.Fuel != limits.Fuel-spent.Fuel || left.ModelCalls != limits.ModelCalls-spent.ModelCalls {
		t.Errorf("part of the budget is still held: %+v is spent, and %+v is left", spent, left)
	}
}

// sums leaves out the peaks, and dollars, whose sum depends on its order.
func sums(u abi.Usage) abi.Usage {
	u.PeakMemory, u.PeakWindow, u.CostUSD = 0, 0, 0
	return u
}

// A tally counts how each kind ended.
type tally struct {
	mu     sync.Mutex
	counts map[[2]string]int
}

func (t *tally) add(kind, ending string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[[2]string]int{}
	}
	t.counts[[2]string{kind, ending}]++
}

func (t *tally) String() string {
	endings := map[string][]string{}
	for key, count := range t.counts {
		endings[key[0]] = append(endings[key[0]], fmt.Sprint(key[1], " ", count))
	}
	var text strings.Builder
	for _, kind := range slices.Sorted(maps.Keys(endings)) {
		slices.Sort(endings[kind])
		fmt.Fprintf(&text, "%-40s %s\n", kind, strings.Join(endings[kind], ", "))
	}
	return text.String()
}
