package display

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/airlock/airlock/runtime"
)

// Approval asks about a call. It shows every argument whole, each line behind a
// bar so that none can pass for the question.
func Approval(w io.Writer, approval runtime.Approval) {
	var text strings.Builder
	var args map[string]json.RawMessage
	_ = json.Unmarshal(approval.Args, &args)
	names := slices.Sorted(maps.Keys(args))
	// The shortest come last, where a long text cannot scroll them away.
	slices.SortStableFunc(names, func(a, b string) int { return len(args[b]) - len(args[a]) })
	fmt.Fprintf(&text, "\nairlock: %s wants to use %s:\n", line(approval.Agent), line(approval.Tool))
	var recap []string
	for _, name := range names {
		value := string(args[name])
		_ = json.Unmarshal(args[name], &value)
		fmt.Fprintf(&text, "  │ %s: %s\n", line(name), strings.ReplaceAll(visible(Clean(value)), "\n", "\n  │   "))
		if lines := strings.Count(value, "\n") + 1; lines > 4 || len(value) > 300 {
			recap = append(recap, fmt.Sprintf("  %s is long (%s), and starts: %s\n", clip(name, 20), counted(int64(lines), "line", "lines"), clip(value, 200)))
		}
	}
	// Blank lines or spaces could push the start of a command off the screen.
	text.WriteString(strings.Join(recap, ""))
	fmt.Fprintf(&text, "Allow this call of %s (%s bytes of arguments)? [y/N] ", line(approval.Tool), Number(int64(len(approval.Args))))
	_, _ = io.WriteString(w, text.String())
}
