package postgres

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/ledger"
)

// Each call goes to a new ledger over the database, so all that it knows has been stored.
func TestLedgersAgreeOnRandomCalls(t *testing.T) {
	s := openAt(t, postgrestest.URL(t))
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	for seed := range uint64(4) {
		random, inMemory := rand.New(rand.NewPCG(seed, 0)), ledger.NewMemory()
		for step := range 300 {
			id := strconv.FormatUint(seed, 10) + []string{"", ".a", ".b", ".a.c", ".a.d"}[random.IntN(5)]
			call := randomLedgerCall(random, id, step)
			want, wantErr := call(impatient, inMemory)
			if errors.Is(wantErr, context.Canceled) {
				continue // it would wait
			}
			stored := s.newLedger()
			got, err := call(t.Context(), stored)
			if got != want || errors.Is(err, ledger.ErrUnknown) != errors.Is(wantErr, ledger.ErrUnknown) ||
				!errors.Is(err, ledger.ErrUnknown) && fmt.Sprint(err) != fmt.Sprint(wantErr) {
				t.Fatalf("seed %d, step %d: got %+v, %v; want %+v, %v", seed, step, got, err, want, wantErr)
			}
			balance, _ := stored.Balance(t.Context(), id)
			if want, _ := inMemory.Balance(t.Context(), id); balance != want {
				t.Fatalf("seed %d, step %d: got the balance %+v, want %+v", seed, step, balance, want)
			}
		}
	}
}

func randomLedgerCall(random *rand.Rand, id string, step int) func(context.Context, ledger.Ledger) (any, error) {
	kind, key, n, m := random.IntN(16), strconv.Itoa(step/20+random.IntN(2)), random.Int64N(600), 1+random.Int64N(600)
	return func(ctx context.Context, books ledger.Ledger) (any, error) {
		switch kind {
		case 0, 1, 2, 3:
			limits := abi.Limits{Tokens: n % 3 * 1500, Cost: float64(m%2) / 100, Fuel: n % 2 * 2000, Window: m % 3 * 500, ModelCalls: m % 4 * 5}
			return nil, books.Open(ctx, ledger.Account{ID: id, Parent: id[:max(strings.LastIndex(id, "."), 0)], Limits: limits, Attempt: step / 100, Takeover: step / 40})
		case 4, 5, 6, 7:
			return books.Reserve(ctx, id, ledger.Call{ID: key, Prompt: n / 4, MaxCompletion: m, Price: &ledger.Price{Input: 1.1, Output: 7, CachedInput: abi.None}, Retry: n%5 == 0, Embedding: n%7 == 0})
		case 8, 9, 10:
			return nil, books.Settle(ctx, id, ledger.Use{ID: key, Prompt: n, Completion: m, Cached: n % 50, Estimated: m%3 == 0}, nil)
		case 11, 12:
			return nil, books.Count(ctx, id, key, ledger.Counted(n%2), m%3)
		case 13:
			return books.TakeFuel(ctx, id, n, n+m)
		case 14:
			return nil, books.ReturnFuel(ctx, id, n)
		}
		return books.Close(ctx, id)
	}
}
