package memrow

import (
	"testing"

	"github.com/airlock/airlock/internal/limittest"
)

func TestLimitOfARunsShare(t *testing.T) {
	limittest.Pin(t, "store.memory-share", Share(0))
	if share := Share(256 << 20); share != 32<<20 {
		t.Errorf("the share of 256 MiB is %d", share)
	}
}
