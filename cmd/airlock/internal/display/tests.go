package display

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/airlock/airlock/abi"
)

// A Verdict says how a case went.
type Verdict string

// A case is Broken if it could not be run.
const (
	Passed Verdict = "pass"
	Failed Verdict = "fail"
	Broken Verdict = "error"
)

// A CaseReport is the outcome of one test case.
type CaseReport struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Recorded    bool     `json:"recorded"`
	Verdict     Verdict  `json:"verdict"`
	Problems    []string `json:"problems"`
	// Printed is the end of the agent's standard output and error.
	Printed string     `json:"printed,omitempty"`
	Seconds float64    `json:"seconds"`
	Result  abi.Result `json:"result,omitzero"`
}

// Write gives the case a line, and says under it what went wrong.
func (c CaseReport) Write(to io.Writer) error {
	w := bufio.NewWriter(to)
	var kind, tokens string
	if c.Recorded {
		kind = "recorded"
	}
	if c.Result.Status != "" {
		tokens = counted(c.Result.Usage.TotalTokens, "token", "tokens")
	}
	facts := dotted(kind, statusOf(c.Result.Status, c.Result.Failure), tokens, secondsCell(c.Seconds))
	writeLines(w, strings.TrimSpace(fmt.Sprintf("%-5s  %s  %s", strings.ToUpper(string(c.Verdict)), line(c.Name), line(facts))))
	if c.Verdict == Passed {
		return w.Flush()
	}
	if c.Description != "" {
		writeLines(w, "  ("+clip(c.Description, remarkWidth)+")")
	}
	for _, problem := range c.Problems {
		// Not line, since the difference may be one of white space.
		writeLines(w, "  ↳ "+Clean(strings.ReplaceAll(problem, "\n", `\n`)))
	}
	writeQuoted(w, c.Printed)
	return w.Flush()
}

// A TestReport is the outcome of all cases.
type TestReport struct {
	Agent  string       `json:"agent"`
	OK     bool         `json:"ok"`
	Passed int          `json:"passed"`
	Failed int          `json:"failed"`
	Errors int          `json:"errors"`
	Cases  []CaseReport `json:"cases"`
}

// Add counts a case.
func (t *TestReport) Add(c CaseReport) {
	switch c.Verdict {
	case Passed:
		t.Passed++
	case Failed:
		t.Failed++
	default:
		t.Errors++
	}
	t.Cases = append(t.Cases, c)
	t.OK = t.Passed == len(t.Cases)
}

// WriteTotals ends the report.
func (t TestReport) WriteTotals(w io.Writer) error {
	totals := fmt.Sprintf("%d passed, %d failed", t.Passed, t.Failed)
	if t.Errors > 0 {
		totals += fmt.Sprintf(", %d could not be run", t.Errors)
	}
	_, err := fmt.Fprintf(w, "\n%s: %s.\n", line(t.Agent), totals)
	return err
}
