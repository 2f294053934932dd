package display

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
)

// Severities run from the mildest.
var Severities = []string{"low", "medium", "high", "critical"}

// FindingsSchema is the output that --fail-on asks for, unless there is another schema.
const FindingsSchema = `{"type":"object","required":["findings"],"properties":{"findings":{"type":"array",
"description":"Every finding. Empty if there is none.","items":{"type":"object","required":["severity","title"],"properties":{
"severity":{"type":"string","enum":["low","medium","high","critical"]},"title":{"type":"string"},
"file":{"type":"string"},"line":{"type":"integer"},"detail":{"type":"string","description":"What goes wrong, and the fix."}}}}}}`

// A Finding is an item of the list "findings" in a result's output.
type Finding struct {
	Severity, Title, File, Detail string
	Line                          int
}

// FindingsOf reports false if the output has no such list.
func FindingsOf(result abi.Result) (findings []Finding, listed bool) {
	// Maps, because a struct would let "Findings" stand in for the key that a schema checked.
	var output map[string]json.RawMessage
	var items []any
	if json.Unmarshal(result.Output, &output) != nil || json.Unmarshal(output["findings"], &items) != nil || items == nil {
		return nil, false
	}
	for _, item := range items {
		fields, _ := item.(map[string]any)
		text := func(name string) string { value, _ := fields[name].(string); return value }
		number, _ := fields["line"].(float64)
		finding := Finding{strings.ToLower(text("severity")), text("title"), text("file"), text("detail"), int(number)}
		if finding.Title == "" {
			encoded, _ := json.Marshal(item)
			finding.Title = string(encoded)
		}
		findings = append(findings, finding)
	}
	return findings, true
}

// AtLeast takes a severity that it does not know for the worst.
func (f Finding) AtLeast(severity string) bool {
	rank := slices.Index(Severities, f.Severity)
	return rank < 0 || rank >= slices.Index(Severities, severity)
}

func (f Finding) String() string {
	text := fmt.Sprintf("[%s] %s %s", f.Severity, place(f.File, f.Line), f.Title)
	if f.Detail != "" {
		text += " — " + f.Detail
	}
	return text
}

func place(source string, line int) string {
	if line > 0 {
		return fmt.Sprintf("%s:%d", source, line)
	}
	return source
}
