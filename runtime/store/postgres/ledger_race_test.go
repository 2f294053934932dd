package postgres

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/ledger"
)

// A budgetRace has children on several Stores spend one budget, and keeps books of its own.
type budgetRace struct {
	t      *testing.T
	stores []*Store
	budget int64
	// exposed is what is billed, and the worst case of what is in flight.
	exposed, billed, calls atomic.Int64
	// during runs in each model call, with the call's number.
	during func(call int64)
}

func (r *budgetRace) run(seed uint64, children int) {
	ctx, root, first := r.t.Context(), fmt.Sprint("root ", seed), r.stores[0]
	succeeds(r.t, execute(ctx, first, `UPDATE counter SET n = 0`), first.Ledger().Open(ctx, ledger.Account{ID: root, Limits: abi.Limits{Tokens: r.budget}}))
	var all sync.WaitGroup
	for i := range children {
		all.Go(func() {
			s, child := r.stores[i%len(r.stores)], ledger.Account{ID: root + "." + strconv.Itoa(i), Parent: root}
			err := errors.Join(s.Ledger().Open(ctx, child), r.spend(s, child.ID, rand.New(rand.NewPCG(seed, uint64(i)))), onlyError(s.Ledger().Close(ctx, child.ID)))
			if err != nil {
				r.t.Error(err)
			}
		})
	}
	all.Wait()
	bill, err := first.Ledger().Close(ctx, root)
	if err != nil || bill.TotalTokens != r.billed.Load() || bill.ModelCalls != r.calls.Load() || bill.EstimatedTokens != 0 {
		r.t.Errorf("got the bill %+v, %v; want %d tokens in %d calls", bill, err, r.billed.Load(), r.calls.Load())
	}
	wantCounter(r.t, first, r.calls.Load())
	if rows := numberFrom(r.t, first, `SELECT (SELECT count(*) FROM ledger_accounts) + (SELECT count(*) FROM ledger_entries)`); rows != 0 {
		r.t.Errorf("%d rows are left", rows)
	}
}

// spend makes calls until one is refused.
func (r *budgetRace) spend(s *Store, account string, random *rand.Rand) error {
	const smallestCap = 16
	for i := 0; ; i++ {
		call := ledger.Call{ID: strconv.Itoa(i), Prompt: random.Int64N(100), MaxCompletion: smallestCap + random.Int64N(r.budget/4)}
		granted, err := s.Ledger().Reserve(r.t.Context(), account, call)
		if errors.Is(err, abi.TokensExceeded) && r.billed.Load()+call.Prompt+smallestCap > r.budget {
			return nil
		} else if err != nil {
			return err
		}
		if exposed := r.exposed.Add(call.Prompt + granted); exposed > r.budget {
			return fmt.Errorf("%d tokens are billed or in flight, of %d", exposed, r.budget)
		}
		r.during(r.calls.Add(1))
		use := ledger.Use{ID: call.ID, Prompt: call.Prompt, Completion: min(granted, random.Int64N(100))}
		r.exposed.Add(use.Completion - granted)
		r.billed.Add(use.Prompt + use.Completion)
		if err := s.Ledger().Settle(r.t.Context(), account, use, func(ctx context.Context) error { return execute(ctx, s, increment, "") }); err != nil {
			return err
		}
	}
}

func TestStoresRacingForOneBudgetNeverOverspend(t *testing.T) {
	url := postgrestest.URL(t)
	stores := []*Store{openCounter(t, url), openAt(t, url), openAt(t, url)}
	for seed := range uint64(3) {
		(&budgetRace{t: t, stores: stores, budget: 8000, during: func(int64) {}}).run(seed, 30)
	}
}

func TestBudgetHoldsThroughRestarts(t *testing.T) {
	t.Parallel()
	server := postgrestest.NewServer(t)
	url := server.URL(t)
	var restarting sync.Mutex
	restarts := map[int64]postgrestest.Shutdown{20: postgrestest.Immediate, 60: postgrestest.Fast, 100: postgrestest.Immediate}
	race := &budgetRace{t: t, stores: []*Store{openCounter(t, url), openAt(t, url)}, budget: 16_000, during: func(call int64) {
		if how, due := restarts[call]; due {
			restarting.Lock()
			defer restarting.Unlock()
			server.Restart(t, how)
		}
	}}
	if race.run(0, 20); race.calls.Load() < 100 {
		t.Errorf("the budget was spent after %d calls, before the last restart", race.calls.Load())
	}
}

// BenchmarkReserveAndSettle has one caller, or 16, make calls in runs under one
// account, beside few open runs or many. The server waits for its disk.
func BenchmarkReserveAndSettle(b *testing.B) {
	server := postgrestest.NewServer(b, "fsync = on", "full_page_writes = on")
	for _, name := range []string{"memory", "postgres"} {
		for _, runs := range []int{16, 2000} {
			ctx, books := b.Context(), ledger.NewMemory()
			if name == "postgres" {
				books = openAt(b, server.URL(b)).Ledger()
			}
			succeeds(b, books.Open(ctx, ledger.Account{ID: "tenant", Limits: abi.Limits{Tokens: 1 << 50}}))
			for run := range runs {
				id := strconv.Itoa(run)
				succeeds(b, books.Open(ctx, ledger.Account{ID: id, Parent: "tenant"}), books.Count(ctx, id, "child", ledger.Children, 1))
			}
			var calls atomic.Int64
			for _, callers := range []int{1, 16} {
				b.Run(fmt.Sprintf("%s/%d runs/%d callers", name, runs, callers), func(b *testing.B) {
					var all sync.WaitGroup
					last := calls.Load() + int64(b.N)
					for caller := range callers {
						all.Go(func() {
							for n := calls.Add(1); n <= last; n = calls.Add(1) {
								run, id := strconv.Itoa(caller), strconv.FormatInt(n, 10)
								_, err := books.Reserve(ctx, run, ledger.Call{ID: id, Prompt: 100, MaxCompletion: 100})
								if err = errors.Join(err, books.Settle(ctx, run, ledger.Use{ID: id, Prompt: 100, Completion: 10}, nil)); err != nil {
									b.Error(err)
								}
							}
						})
					}
					all.Wait()
				})
			}
		}
	}
}
