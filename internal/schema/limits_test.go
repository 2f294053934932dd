package schema

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/airlock/airlock/internal/limittest"
)

func TestLimits(t *testing.T) {
	compile := func(schema string) any { return limittest.Outcome(Compile(json.RawMessage(schema))) }
	limittest.Edge(t, "schema.size", func(n int) any { return compile(limittest.Padded(`{"title":"…"}`, n)) }, "the most is 64KiB")
	limittest.Edge(t, "schema.depth", func(n int) any {
		return compile(strings.Repeat(`{"not":`, n) + "{}" + strings.Repeat("}", n))
	}, "more than 128 deep")
	limittest.Edge(t, "schema.pattern", func(n int) any {
		// A literal is one step, and one more for each two letters.
		return compile(`{"pattern":"` + limittest.Text(2*(n-1)) + `"}`)
	}, "pattern is too large")

	schema := `{"allOf":[` + limittest.List("{}", 100) + `]}`
	_, empty := check(t, schema, `""`)
	_, one := check(t, schema, `"x"`)
	// The value's own bytes are paid for too, but are no steps.
	perLetter, fixed := int(one-empty)-1, int(empty)-len(`""`)
	longest := (limittest.Figure(t, "schema.work") - fixed) / perLetter
	limittest.Lowered(t, "schema.work", maxWork, func(excess int) any {
		problem, _ := check(t, schema, `"`+limittest.Text(longest+excess)+`"`)
		return problem
	}, "would take too long")
}
