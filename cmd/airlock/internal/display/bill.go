package display

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// Bill writes one line on what a run took, and another if it can go on.
func Bill(w io.Writer, o Outcome, elapsed time.Duration) {
	result, usage := o.Result, o.Usage
	tokens := counted(usage.TotalTokens, "token", "tokens")
	var notes []string
	for _, part := range []struct {
		tokens int64
		kind   string
	}{{usage.CachedTokens, "cached"}, {usage.EstimatedTokens, "estimated"}, {usage.UnreservedTokens, "beyond what was reserved"}} {
		if part.tokens > 0 {
			notes = append(notes, Number(part.tokens)+" "+part.kind)
		}
	}
	if len(notes) > 0 {
		tokens += " (" + strings.Join(notes, ", ") + ")"
	}
	parts := []string{string(result.Status), tokens}
	if usage.CostUSD > 0 {
		parts = append(parts, fmt.Sprintf("$%.6f", usage.CostUSD))
	}
	parts = append(parts,
		counted(usage.ModelCalls, "model call", "model calls"), counted(usage.ToolCalls, "tool call", "tool calls"),
		counted(usage.Children, "child", "children"), elapsed.Round(10*time.Millisecond).String())
	if usage.ModelCalls > 0 {
		parts = append(parts, line(result.Model))
	}
	if o.Recorded {
		parts = append(parts, "run "+result.RunID)
	}
	if Notice(w, "%s", strings.Join(parts, " · ")); o.Recorded {
		nextStep(w, result, o.StoreFlag)
	}
}
