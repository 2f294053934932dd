// Package ledgertest checks that an implementation of [ledger.Ledger] keeps
// the interface's promises.
package ledgertest

import (
	"maps"
	"slices"
	"testing"

	"github.com/airlock/airlock/ledger"
)

type checks = map[string]func(books)

// Run runs each check as a subtest, on an empty ledger from newLedger.
func Run(t *testing.T, newLedger func(*testing.T) ledger.Ledger) {
	group := func(name string, all checks) {
		t.Run(name, func(t *testing.T) {
			for _, name := range slices.Sorted(maps.Keys(all)) {
				t.Run(name, func(t *testing.T) { all[name](newBooks(t, newLedger(t))) })
			}
		})
	}
	group("accounts", accountChecks)
	group("opening again", reopenChecks)
	group("reserving", reserveChecks)
	group("settling", settleChecks)
	group("counting", countChecks)
	group("keeping back", keepChecks)
	group("waiting", waitChecks)
}
