package engine

import (
	"testing"

	"github.com/airlock/airlock/internal/limittest"
)

func TestLimits(t *testing.T) {
	limittest.Pin(t, "runtime.cached", maxCached)
	printed := func(n int) *tail {
		var output tail
		output.write([]byte(limittest.Text(n)))
		return &output
	}
	limittest.Edge(t, "gate.output", func(n int) any { return printed(n).String() }, "[earlier output dropped]")
	limittest.Edge(t, "gate.last-words", func(n int) any { return printed(n).lastWords() }, "x…")
}
