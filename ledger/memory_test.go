package ledger_test

import (
	"testing"

	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/ledger/ledgertest"
)

func TestMemoryConforms(t *testing.T) {
	ledgertest.Run(t, func(*testing.T) ledger.Ledger { return ledger.NewMemory() })
}
