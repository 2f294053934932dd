// Package ledgertest checks that an implementation of [ledger.Ledger] keeps
// the interface's promises.
package ledgertest

import (
	"maps"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/airlock/airlock/ledger"
)

type checks = map[string]func(books)

// Run runs each check as a subtest, on an empty ledger from newLedger.
//
// The checks under "waiting" call newLedger inside a [synctest] bubble, to know
// that a call is blocked. A goroutine that the ledger starts must therefore end
// in the test's cleanup, and not sit in a network read while the ledger is idle.
func Run(t *testing.T, newLedger func(*testing.T) ledger.Ledger) {
	plainly := func(t *testing.T, check func(*testing.T)) { check(t) }
	group := func(name string, all checks, within func(*testing.T, func(*testing.T))) {
		t.Run(name, func(t *testing.T) {
			for _, name := range slices.Sorted(maps.Keys(all)) {
				t.Run(name, func(t *testing.T) {
					within(t, func(t *testing.T) { all[name](newBooks(t, newLedger(t))) })
				})
			}
		})
	}
	group("accounts", accountChecks, plainly)
	group("reserving", reserveChecks, plainly)
	group("settling", settleChecks, plainly)
	group("counting", countChecks, plainly)
	group("keeping back", keepChecks, plainly)
	group("waiting", waitChecks, synctest.Test)
}
