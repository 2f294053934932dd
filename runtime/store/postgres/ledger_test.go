package postgres

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/ledger/ledgertest"
	"github.com/airlock/airlock/runtime/journal"
)

func TestLedgerConforms(t *testing.T) {
	s := openAt(t, postgrestest.URL(t))
	ledgertest.Run(t, func(t *testing.T) ledger.Ledger {
		succeeds(t, execute(t.Context(), s, `WITH entries AS (DELETE FROM ledger_entries) DELETE FROM ledger_accounts`))
		return s.newLedger()
	})
}

func onlyError[T any](_ T, err error) error { return err }

func usageIn(t testing.TB, books ledger.Ledger, id string) abi.Usage {
	t.Helper()
	balance, err := books.Balance(t.Context(), id)
	succeeds(t, err)
	return balance.Usage
}

// writesTo counts the transactions that have been committed.
func writesTo(t testing.TB, s *Store) int64 {
	return numberFrom(t, s, `SELECT coalesce(sum(serial), 0)::bigint / 2 FROM receipts`)
}

func TestSettlementAndItsCommitAreOneTransaction(t *testing.T) {
	s := openCounter(t, postgrestest.URL(t))
	ctx, books := t.Context(), s.Ledger()
	succeeds(t, books.Open(ctx, ledger.Account{ID: "team"}), books.Open(ctx, ledger.Account{ID: "a", Parent: "team"}),
		books.Open(ctx, ledger.Account{ID: "b", Parent: "a"}))
	for _, id := range []string{"kept", "overtaken"} {
		succeeds(t, onlyError(books.Reserve(ctx, "b", ledger.Call{ID: id, MaxCompletion: 100})))
	}
	tries := 0
	succeeds(t, books.Settle(ctx, "b", ledger.Use{ID: "kept", Completion: 7}, func(ctx context.Context) error {
		if tries++; tries == 1 {
			return errors.Join(execute(ctx, s, increment, ""), execute(ctx, s, `SELECT pg_terminate_backend(pg_backend_pid())`))
		}
		return execute(ctx, s, increment, "")
	}))
	err := books.Settle(ctx, "b", ledger.Use{ID: "overtaken"}, func(inside context.Context) error {
		return errors.Join(execute(inside, s, increment, ""), books.Open(ctx, ledger.Account{ID: "a", Parent: "team", Attempt: 1}))
	})
	wantCounter(t, s, 1)
	if tokens := usageIn(t, books, "team").TotalTokens; !errors.Is(err, ledger.ErrUnknown) || tokens != 107 || tries < 2 {
		t.Errorf("got %v and %d tokens after %d tries, want ErrUnknown and 107 after 2", err, tokens, tries)
	}
}

func TestSupersededClaimChangesNothingInTheLedger(t *testing.T) {
	s := openAt(t, postgrestest.URL(t))
	old, books := mustClaim(t, s, "run", "0", 1), s.Ledger()
	call := ledger.Call{ID: "call", MaxCompletion: 100}
	succeeds(t, books.Open(old, ledger.Account{ID: "a"}), onlyError(books.Reserve(old, "a", call)))
	newer := mustClaim(t, s, "run", "0", 2)
	succeeds(t, books.Open(newer, ledger.Account{ID: "a", Takeover: 1}), onlyError(books.Reserve(newer, "a", call)))
	for range 5 {
		succeeds(t, onlyError(books.TakeFuel(newer, "a", 1, 10)))
	}
	for method, err := range map[string]error{
		"Open":       books.Open(old, ledger.Account{ID: "a", Attempt: 9}),
		"Reserve":    onlyError(books.Reserve(old, "a", call)),
		"Settle":     books.Settle(old, "a", ledger.Use{ID: "call"}, func(context.Context) error { t.Error("it committed"); return nil }),
		"Count":      books.Count(old, "a", "tool", ledger.ToolCalls, 1),
		"TakeFuel":   onlyError(books.TakeFuel(old, "a", 1, 1)),
		"ReturnFuel": books.ReturnFuel(old, "a", 1),
		"Close":      onlyError(books.Close(old, "a")),
	} {
		if !errors.Is(err, journal.ErrSuperseded) {
			t.Errorf("%s: got %v, want ErrSuperseded", method, err)
		}
	}
	bill, err := books.Close(newer, "a")
	if want := (abi.Usage{TotalTokens: 200, CompletionTokens: 200, EstimatedTokens: 200, PeakWindow: 100, ModelCalls: 2, Fuel: 50}); err != nil || bill != want {
		t.Errorf("got the bill %+v, %v; want %+v", bill, err, want)
	}
}

func TestFuelTakesFewTransactionsAndIsBilledExactly(t *testing.T) {
	const slice, slices, limit = 1 << 20, 2000, 1 << 40
	s := openAt(t, postgrestest.URL(t))
	ctx, books := t.Context(), s.Ledger()
	succeeds(t, books.Open(ctx, ledger.Account{ID: "team", Limits: abi.Limits{Fuel: limit}}), books.Open(ctx, ledger.Account{ID: "a", Parent: "team"}))
	before, burnt := writesTo(t, s), int64(0)
	for range slices {
		taken, err := books.TakeFuel(ctx, "a", 1, slice)
		succeeds(t, err)
		burnt += taken
	}
	if writes := writesTo(t, s) - before; writes > slices/100 {
		t.Errorf("%d slices took %d transactions", slices, writes)
	}
	own := usageIn(t, books, "a").Fuel
	succeeds(t, onlyError(books.Reserve(ctx, "a", ledger.Call{ID: "call", MaxCompletion: 1})))
	if above := usageIn(t, books, "team").Fuel; own != burnt || above != burnt {
		t.Errorf("%d units were burnt, but the account shows %d, and during a model call the one above it %d", burnt, own, above)
	}
	for need, err := int64(slice), error(nil); !errors.Is(err, abi.FuelExhausted); need += need / 8 {
		succeeds(t, err)
		var taken int64
		taken, err = books.TakeFuel(ctx, "a", need, need)
		burnt += taken
	}
	if bill, err := books.Close(ctx, "a"); err != nil || burnt != limit || bill.Fuel != limit {
		t.Errorf("%d units were granted and %d billed, of %d: %v", burnt, bill.Fuel, int64(limit), err)
	}
}

func TestWaitingCallsCostTheSameHoweverManyWait(t *testing.T) {
	const waiters = 60
	url := postgrestest.URL(t)
	ctx, s, other := t.Context(), openAt(t, url), openAt(t, url)
	whole := ledger.Call{ID: "call", MaxCompletion: 1000}
	succeeds(t, other.Ledger().Open(ctx, ledger.Account{ID: "team", Limits: abi.Limits{Tokens: 1000}}), onlyError(other.Ledger().Reserve(ctx, "team", whole)))
	var all sync.WaitGroup
	for i := range waiters {
		all.Go(func() {
			id, books := strconv.Itoa(i), s.Ledger()
			err := errors.Join(books.Open(ctx, ledger.Account{ID: id, Parent: "team"}), onlyError(books.Reserve(ctx, id, whole)), books.Settle(ctx, id, ledger.Use{ID: "call"}, nil))
			if err != nil {
				t.Error(err)
			}
		})
	}
	awaitRow(t, s, `SELECT FROM ledger_accounts WHERE (state->>'has_waited')::boolean HAVING count(*) = `+strconv.Itoa(waiters))
	succeeds(t, other.Ledger().Settle(ctx, "team", ledger.Use{ID: "call"}, nil))
	all.Wait()
	if writes := writesTo(t, s); writes > 10*waiters {
		t.Errorf("%d waiting calls took %d transactions", waiters, writes)
	}
}

func TestForgottenRunLeavesOnlyItsCharge(t *testing.T) {
	s := openAt(t, postgrestest.URL(t))
	ctx, books := t.Context(), s.Ledger()
	for _, account := range []ledger.Account{
		{ID: "team"}, {ID: "run/0", Parent: "team", Attempt: 3}, {ID: "run/0.1", Parent: "run/0"},
		{ID: "run0/0", Parent: "team"}, {ID: "run-2/0", Parent: "team"},
	} {
		succeeds(t, books.Open(ctx, account), onlyError(books.Reserve(ctx, account.ID, ledger.Call{ID: "call", MaxCompletion: 100})))
	}
	mustClaim(t, s, "run", "0", 1)
	succeeds(t, s.write(ctx, func(ctx context.Context, _ *tx) error {
		return errors.Join(s.forgetRun(ctx, "run"), s.forgetRun(ctx, "unknown"))
	}))
	rows := numberFrom(t, s, `SELECT (SELECT count(*) FROM ledger_accounts) + (SELECT count(*) FROM ledger_entries) + (SELECT count(*) FROM claims)`)
	if tokens := usageIn(t, books, "team").TotalTokens; rows != 6 || tokens != 200 {
		t.Errorf("got %d rows and %d tokens, want 6 and 200", rows, tokens)
	}
	succeeds(t, onlyError(books.Close(ctx, "run0/0")), onlyError(books.Close(ctx, "run-2/0")), onlyError(books.Close(ctx, "team")))
}

func TestLedgerReadsNoRowsOfSiblingsOrOfSettledCalls(t *testing.T) {
	s := openAt(t, postgrestest.URL(t)+"&pool_max_conns=1")
	ctx, books := t.Context(), s.Ledger()
	// The server plans for tables that are nearly empty, as after a quiet night.
	succeeds(t, books.Open(ctx, ledger.Account{ID: "team", Limits: abi.Limits{Tokens: 1 << 30}}), execute(ctx, s, `ANALYZE ledger_accounts, ledger_entries`))
	rowsForRun := func(id string) (rows int64) {
		succeeds(t, s.write(ctx, func(ctx context.Context, tx *tx) error {
			const read = `SELECT sum(pg_stat_get_xact_tuples_returned(oid))::bigint FROM pg_class WHERE relname LIKE 'ledger%'`
			var before int64
			err := errors.Join(tx.row(ctx, read).Scan(&before),
				books.Open(ctx, ledger.Account{ID: id, Parent: "team"}), books.Count(ctx, id, "child", ledger.Children, 1),
				onlyError(books.Reserve(ctx, "team", ledger.Call{ID: id, MaxCompletion: 1})), books.Settle(ctx, "team", ledger.Use{ID: id}, nil),
				onlyError(books.Balance(ctx, id)), tx.row(ctx, read).Scan(&rows))
			rows -= before
			return err
		}))
		return rows
	}
	var rows []int64
	for run := range 100 {
		rows = append(rows, rowsForRun(strconv.Itoa(run)))
	}
	if early, late := rows[10], rows[99]; early == 0 || late > 2*early {
		t.Errorf("a run read %d rows beside 10 others, and %d beside 99", early, late)
	}
}
