package display

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/airlock/airlock/abi"
)

// JSON writes a result as JSON that is also safe to show on a terminal.
func JSON(w io.Writer, result abi.Result) error {
	var encoded, safe bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(result); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r != '\n' && isActive(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := safe.WriteTo(w)
	return err
}

// Result writes a result as text.
func Result(w io.Writer, result abi.Result) error {
	var sections []string
	add := func(text string) {
		if text = strings.TrimRight(text, "\n"); text != "" {
			sections = append(sections, Clean(text)+"\n")
		}
	}
	switch {
	case result.Conclusion != "":
		add(result.Conclusion)
	case len(result.Output) > 0:
		add(string(result.Output))
	case result.Status == abi.Empty:
		add("Nothing was found.")
	}
	add(list("Evidence", describeEvidence(result.Evidence)))
	add(list("Assumptions", result.Assumptions))
	add(list("Uncertainties", result.Uncertainties))
	add(list("Questions", result.Questions))
	if result.Truncated {
		add("This result rests on input or output that was cut.")
	}
	if result.Failure != nil {
		add(describeFailure(result.Failure))
	}
	_, err := io.WriteString(w, strings.Join(sections, "\n"))
	return err
}

func list(title string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString(title + ":")
	for _, item := range items {
		text.WriteString("\n  " + line(item))
	}
	return text.String()
}

// describeEvidence puts the host's verdict first, where a guest's text cannot fake it.
func describeEvidence(evidence []abi.Evidence) (lines []string) {
	for _, item := range evidence {
		verdict, place := "[not verified]", item.Source
		if item.Verified {
			verdict = "[verified]"
		}
		if item.Line > 0 {
			place += fmt.Sprintf(":%d", item.Line)
		}
		lines = append(lines, fmt.Sprintf("%s %s “%s”", verdict, place, item.Quote))
	}
	return lines
}

func describeFailure(failure *abi.Failure) string {
	text := fmt.Sprintf("Failed (%s): %s", failure.Reason, line(failure.Message))
	switch failure.Setting {
	case "":
		return text
	case "api-key":
		return text + "\nThe setting to change is OPENAI_API_KEY."
	}
	return text + "\nThe setting to change is --" + failure.Setting + "."
}

// Bill writes one line on what a run took.
func Bill(w io.Writer, result abi.Result, elapsed time.Duration) {
	usage := result.Usage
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
	Notice(w, "%s", strings.Join(parts, " · "))
}
