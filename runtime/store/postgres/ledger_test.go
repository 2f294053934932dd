package postgres

import (
	"testing"

	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/ledger/ledgertest"
	"github.com/airlock/airlock/runtime/store/postgres/postgrestest"
)

func TestLedgerConforms(t *testing.T) {
	s := openAt(t, postgrestest.URL(t))
	ledgertest.Run(t, func(t *testing.T) ledger.Ledger {
		if err := execute(t.Context(), s, `WITH entries AS (DELETE FROM ledger_entries) DELETE FROM ledger_accounts`); err != nil {
			t.Fatal(err)
		}
		return ledger.NewStored(ledgerRows{s})
	})
}
