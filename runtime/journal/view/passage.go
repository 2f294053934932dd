package view

import (
	"strings"
	"unicode/utf8"
)

// A passage has so much of its source on each side of a quote.
const (
	marginLines = 3
	marginBytes = 600
)

// A Passage is an unbroken stretch of a source: Before, Match and then After.
type Passage struct {
	// Path, Record and Frame say who read it, and when. Record is an index into
	// that agent's records. An attachment of the brief has no frame.
	Path   string `json:"path"`
	Record int    `json:"record"`
	Frame  *int   `json:"frame,omitempty"`
	// Line is the line on which Before starts, or 0 if lines do not apply.
	Line   int    `json:"line,omitempty"`
	Before string `json:"before"`
	// Match is the quote as the source spells it. It is empty if the quote is not
	// there, and After then starts on the line that the evidence names.
	Match string `json:"match"`
	After string `json:"after"`
	// CutBefore and CutAfter say that it starts or ends within a line.
	CutBefore bool `json:"cut_before,omitempty"`
	CutAfter  bool `json:"cut_after,omitempty"`
}

func (r reading) around(start, end int) *Passage {
	text := r.Text
	from, to := start, end
	for lines := 0; from > 0 && start-from < marginBytes; from-- {
		if text[from-1] == '\n' {
			if lines++; lines > marginLines {
				break
			}
		}
	}
	for lines := 0; to < len(text) && to-end < marginBytes; to++ {
		if text[to] == '\n' {
			if lines++; lines > marginLines {
				break
			}
		}
	}
	for from < start && !utf8.RuneStart(text[from]) {
		from++
	}
	for to > end && to < len(text) && !utf8.RuneStart(text[to]) {
		to--
	}
	passage := &Passage{
		Path: r.agent, Record: r.record, Frame: r.frame,
		Before: strings.Clone(text[from:start]), Match: strings.Clone(text[start:end]), After: strings.Clone(text[end:to]),
		CutBefore: from > 0 && text[from-1] != '\n', CutAfter: to < len(text) && text[to] != '\n',
	}
	if r.Line > 0 {
		passage.Line = r.Line + strings.Count(text[:from], "\n")
	}
	return passage
}
