package ledgertest

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/ledger"
)

// price makes a prompt token one millionth of a dollar, and a completion token two.
var price = &ledger.Price{Input: 1, Output: 2}

// books is a ledger under test. An account's id holds its parent's: "a.b" is under "a".
type books struct {
	*testing.T
	ledger ledger.Ledger
	ctx    context.Context
}

// patience turns a call that wrongly waits for ever into a failed check.
const patience = 30 * time.Second

func newBooks(t *testing.T, subject ledger.Ledger) books {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return books{t, subject, ctx}
}

func (b books) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b books) open(id string, limits abi.Limits) {
	b.Helper()
	b.must(b.ledger.Open(b.ctx, ledger.Account{ID: id, Parent: parentOf(id), Limits: limits}))
}

func parentOf(id string) string { return id[:max(strings.LastIndexByte(id, '.'), 0)] }

// delegate counts a child against its parent, as the runtime does, and opens it.
func (b books) delegate(parent string, names ...string) {
	b.Helper()
	b.must(b.ledger.Count(b.ctx, parent, rand.Text(), ledger.Children, int64(len(names))))
	for _, name := range names {
		b.open(parent+"."+name, abi.Limits{})
	}
}

func (b books) try(account, id string, prompt, most int64) (int64, error) {
	return b.ledger.Reserve(b.ctx, account, ledger.Call{ID: id, Prompt: prompt, MaxCompletion: most, Price: price})
}

func (b books) reserve(account, id string, prompt, most int64) int64 {
	b.Helper()
	granted, err := b.try(account, id, prompt, most)
	b.must(err)
	return granted
}

func (b books) settle(account, id string, prompt, completion int64) error {
	return b.ledger.Settle(b.ctx, account, ledger.Use{ID: id, Prompt: prompt, Completion: completion}, nil)
}

// spend makes a call that uses its whole cap, and returns its tokens.
func (b books) spend(account string, prompt, most int64) int64 {
	b.Helper()
	id := rand.Text()
	granted := b.reserve(account, id, prompt, most)
	b.must(b.settle(account, id, prompt, granted))
	return prompt + granted
}

func (b books) spendAll(account string) int64 {
	b.Helper()
	return b.spend(account, 0, 1<<30)
}

func (b books) balance(account string) ledger.Balance {
	b.Helper()
	balance, err := b.ledger.Balance(b.ctx, account)
	b.must(err)
	return balance
}

func (b books) close(account string) abi.Usage {
	b.Helper()
	bill, err := b.ledger.Close(b.ctx, account)
	b.must(err)
	return bill
}

func (b books) overrun(err error, reason abi.Reason, setting string) abi.Failure {
	b.Helper()
	failure, ok := errors.AsType[*abi.Failure](err)
	if !ok || failure.Reason != reason || failure.Setting != setting || failure.Message == "" {
		b.Fatalf("got %v, want %s with the setting %q", err, reason, setting)
	}
	return *failure
}

func (b books) fault(what string, err error) {
	b.Helper()
	if _, overrun := errors.AsType[*abi.Failure](err); err == nil || overrun {
		b.Errorf("%s: got %v, want an error that is no overrun", what, err)
	}
}

func equal[T comparable](b books, what string, got, want T) {
	b.Helper()
	if got != want {
		b.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func figures(f abi.Failure) [3]float64 { return [3]float64{f.Limit, f.Used, f.Requested} }

func errorOf[T any](_ T, err error) error { return err }
