package loop

import (
	"testing"

	"github.com/airlock/airlock/internal/limittest"
)

func TestLimits(t *testing.T) {
	limittest.Pin(t, "loop.turns", defaultMaxTurns)
	limittest.Edge(t, "loop.sheet", func(n int) any { return bounded([]string{"a", limittest.Text(n - 1)}) }, "Earlier items are left out")
}
