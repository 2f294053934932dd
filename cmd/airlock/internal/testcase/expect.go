package testcase

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/schema"
)

// Expect is what must hold of a result.
type Expect struct {
	Status             abi.Status      `json:"status"`
	Reason             abi.Reason      `json:"reason"`
	ConclusionContains Texts           `json:"conclusion_contains"`
	Output             json.RawMessage `json:"output"`
	Schema             json.RawMessage `json:"schema"`
	MaxTokens          *int64          `json:"max_tokens"`
}

// Texts is one string or a list of them.
type Texts []string

// UnmarshalJSON refuses an empty text, which everything contains.
func (t *Texts) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	if json.Unmarshal(data, (*[]string)(t)) != nil || len(*t) == 0 || slices.Contains(*t, "") {
		return errors.New("conclusion_contains and prompt_contains take a text that is not empty, or a list of such")
	}
	return nil
}

func (e Expect) validate() error {
	switch {
	case !slices.Contains([]abi.Status{"", abi.Done, abi.Empty, abi.NeedsInput, abi.Failed}, e.Status):
		return fmt.Errorf("status %.40q is not done, empty, needs_input or failed", e.Status)
	case e.Reason != "" && cmp.Or(e.Status, abi.Failed) != abi.Failed:
		return errors.New("only the status failed has a reason")
	case e.MaxTokens != nil && *e.MaxTokens < 0:
		return errors.New("max_tokens is negative")
	case string(e.Schema) == "null":
		return errors.New("schema is null")
	case e.Schema == nil:
		return nil
	}
	if _, err := schema.Check(e.Schema, json.RawMessage("null")); err != nil {
		return fmt.Errorf("schema: %w", err)
	}
	return nil
}

// Check lists the ways in which a result is not what the case expects.
func (c Case) Check(result abi.Result) (problems []string) {
	e := c.Expect
	note := func(format string, args ...any) { problems = append(problems, fmt.Sprintf(format, args...)) }
	got := string(result.Status)
	if result.Failure != nil {
		got += " (" + result.Failure.Error() + ")"
	}
	switch {
	case e.Reason != "" && (result.Failure == nil || result.Failure.Reason != e.Reason):
		note("expected a failure with the reason %.40s, and the status is %s", e.Reason, got)
	case e.Status != "" && result.Status != e.Status:
		note("expected the status %s, and it is %s", e.Status, got)
	// A recording says itself how the run is to end.
	case e.Status == "" && e.Reason == "" && c.Recording == "" && !result.OK:
		note("expected the status done or empty, and it is %s", got)
	}
	for _, text := range e.ConclusionContains {
		if !strings.Contains(result.Conclusion, text) {
			note("expected the conclusion to contain %.200q, and it is %.500q", text, result.Conclusion)
		}
	}
	if problem := e.checkOutput(result.Output); problem != "" {
		note("%s", problem)
	}
	if used := result.Usage.TotalTokens; e.MaxTokens != nil && used > *e.MaxTokens {
		note("expected at most %d tokens, and the run took %d", *e.MaxTokens, used)
	}
	return problems
}

func (e Expect) checkOutput(output json.RawMessage) string {
	switch {
	case len(output) == 0 && (e.Output != nil || e.Schema != nil):
		return "expected an output, and the result has none"
	case e.Output != nil && !sameJSON(e.Output, output):
		return fmt.Sprintf("expected the output %.500s, and it is %.500s", compact(e.Output), compact(output))
	case e.Schema != nil:
		// The schema passed when the case was read.
		if problem, _ := schema.Check(e.Schema, output); problem != "" {
			return "the output does not fit the schema: " + problem
		}
	}
	return ""
}

func compact(value json.RawMessage) string {
	var text bytes.Buffer
	_ = json.Compact(&text, value)
	return text.String()
}

// sameJSON ignores white space, the order of keys and the spelling of numbers.
func sameJSON(a, b json.RawMessage) bool {
	decode := func(data json.RawMessage) (value any) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		_ = decoder.Decode(&value)
		return value
	}
	return sameValue(decode(a), decode(b))
}

func sameValue(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, isObject := b.(map[string]any)
		return isObject && maps.EqualFunc(a, b, sameValue)
	case []any:
		b, isList := b.([]any)
		return isList && slices.EqualFunc(a, b, sameValue)
	case json.Number:
		b, isNumber := b.(json.Number)
		return isNumber && sameNumber(a, b)
	}
	return a == b
}

// sameNumber compares whole numbers by their digits, since a float cannot tell long ids apart.
func sameNumber(a, b json.Number) bool {
	x, errA := a.Float64()
	y, errB := b.Float64()
	return a == b || strings.ContainsAny(string(a+b), ".eE") && errA == nil && errB == nil && x == y
}
