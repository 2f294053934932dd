package match

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/internal/limittest"
)

func TestLimits(t *testing.T) {
	try := func(command string) any { return limittest.Outcome(Check(command, usual, root)) }
	limittest.Edge(t, "bash.command", func(n int) any {
		return limittest.Outcome(Check(limittest.Text(n), scopeOf([]string{""}), root))
	}, "too_large", "the limit is 98304")
	limittest.Edge(t, "bash.parsed", func(n int) any { return try(limittest.Padded("ls …", n)) }, "denied", "more than 16384 bytes")
	limittest.Edge(t, "bash.commands", func(n int) any { return try(strings.Repeat("ls a;", n)) }, "denied", "more than 128 commands")
	limittest.Edge(t, "bash.nesting", func(n int) any {
		return try(strings.Repeat("( ", n) + "ls a" + strings.Repeat(" )", n))
	}, "denied", "nesting more than 16 deep")
}
