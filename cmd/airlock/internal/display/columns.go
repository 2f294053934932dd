package display

import (
	"bufio"
	"fmt"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"
)

// A sheet is a table whose rows can have notes under them. Its cells are clean already.
type sheet struct {
	// numeric has a character for each column: '>' for one that lines up on the right.
	numeric string
	rows    []sheetRow
}

type sheetRow struct{ cells, notes []string }

func (s *sheet) add(cells ...string) { s.rows = append(s.rows, sheetRow{cells: cells}) }

// note adds a line under the last row. Its mark is one that no cell begins with.
func (s *sheet) note(indent, format string, args ...any) {
	last := &s.rows[len(s.rows)-1]
	last.notes = append(last.notes, indent+"↳ "+line(fmt.Sprintf(format, args...)))
}

// write leaves out the columns that have only a heading.
func (s *sheet) write(w *bufio.Writer) {
	widths := make([]int, len(s.numeric))
	for _, row := range s.rows[1:] {
		for i, cell := range row.cells {
			if cell != "" {
				widths[i] = max(widths[i], runewidth.StringWidth(cell), len(s.rows[0].cells[i]))
			}
		}
	}
	for _, row := range s.rows {
		var cells []string
		for i, cell := range row.cells {
			switch {
			case widths[i] == 0:
			case s.numeric[i] == '>':
				cells = append(cells, runewidth.FillLeft(cell, widths[i]))
			default:
				cells = append(cells, runewidth.FillRight(cell, widths[i]))
			}
		}
		writeLines(w, strings.TrimRight(strings.Join(cells, "  "), " "))
		writeLines(w, row.notes...)
	}
}

// writeLines leaves errors to the writer's Flush.
func writeLines(w *bufio.Writer, lines ...string) {
	for _, text := range lines {
		_, _ = w.WriteString(text)
		_ = w.WriteByte('\n')
	}
}

// writeQuoted puts a bar before each line, so that a text cannot pass for the headings around it.
func writeQuoted(w *bufio.Writer, text string) {
	for one := range strings.Lines(text) {
		writeLines(w, "  │ "+strings.TrimSuffix(Clean(one), "\n"))
	}
}

func numberCell(n int64) string {
	if n == 0 {
		return ""
	}
	return Number(n)
}

func dollarsCell(cost float64) string {
	if cost == 0 {
		return ""
	}
	return fmt.Sprintf("$%.6f", cost)
}

func secondsCell(seconds float64) string {
	elapsed := time.Duration(seconds * float64(time.Second))
	switch {
	case elapsed < time.Millisecond:
		return ""
	case elapsed < time.Second:
		return elapsed.Round(time.Millisecond).String()
	}
	return elapsed.Round(100 * time.Millisecond).String()
}

// dotted joins the parts that are not empty.
func dotted(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, " · ")
}
