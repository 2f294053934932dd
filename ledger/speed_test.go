package ledger_test

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/ledger"
)

// BenchmarkRunsUnderOneAccount has runs open at once under a budget with room for one
// call at a time, so that nearly all wait. The time for a run should not grow with their number.
func BenchmarkRunsUnderOneAccount(b *testing.B) {
	for _, runs := range []int{20, 2000} {
		b.Run(fmt.Sprint(runs, " runs"), func(b *testing.B) {
			ctx, books := b.Context(), ledger.NewMemory()
			check := func(errs ...error) {
				if err := errors.Join(errs...); err != nil {
					b.Error(err)
				}
			}
			check(books.Open(ctx, ledger.Account{ID: "tenant", Limits: abi.Limits{Tokens: 1 << 30}}))
			for b.Loop() {
				var reserving, all sync.WaitGroup
				reserving.Add(runs)
				for i := range runs {
					all.Go(func() {
						id := strconv.Itoa(i)
						check(books.Open(ctx, ledger.Account{ID: id, Parent: "tenant"}), books.Count(ctx, id, "child", ledger.Children, 1))
						reserving.Done()
						_, err := books.Reserve(ctx, id, ledger.Call{ID: "call", MaxCompletion: 1 << 30})
						reserving.Wait()
						runtime.Gosched() // the model is at work
						check(err, books.Settle(ctx, id, ledger.Use{ID: "call"}, nil))
						_, err = books.Close(ctx, id)
						check(err)
					})
				}
				all.Wait()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*runs), "ns/run")
		})
	}
}
