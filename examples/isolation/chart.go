package main

import (
	"fmt"
	"html"
	"strings"
)

// The chart's measures, in pixels.
const (
	margin      = 16
	titleWidth  = 240
	columnWidth = 165
	longestBar  = 95
	rowHeight   = 22
)

// The chart has a ground of its own, so it can be read even where the page's
// colours are not those that the system prefers.
const chartStyle = `<style>
text { font: 13px sans-serif; fill: #1f2328 } .head { font-weight: bold }
.ground { fill: #ffffff } .bar { fill: #0969da } .base { fill: #bc4c00 }
@media (prefers-color-scheme: dark) {
text { fill: #e6edf3 } .ground { fill: #0d1117 } .bar { fill: #58a6ff } .base { fill: #f0883e }
}
</style>
`

// A column's bars share one scale in all trials: full is a row's figure for the longest.
type column struct {
	title        string
	figure, full func(row) int64
}

func columnsOf(trials []*trial) []column {
	var peak, billed int64
	for _, t := range trials {
		for _, r := range t.rows {
			peak, billed = max(peak, r.Usage.PeakWindow, r.ChildPeak), max(billed, r.Usage.TotalTokens)
		}
	}
	return []column{
		{"Parent peak", func(r row) int64 { return r.Usage.PeakWindow }, func(row) int64 { return peak }},
		{"Child peak", func(r row) int64 { return r.ChildPeak }, func(row) int64 { return peak }},
		{"Tokens billed", func(r row) int64 { return r.Usage.TotalTokens }, func(row) int64 { return billed }},
		{"Answers present", func(r row) int64 { return int64(r.Present) }, func(r row) int64 { return int64(r.Questions) }},
	}
}

func chart(trials []*trial) string {
	var body strings.Builder
	label := func(x, y int, class, text string) {
		fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\" class=%q>%s</text>\n", x, y, class, html.EscapeString(text))
	}
	columns, y := columnsOf(trials), 0
	left := func(column int) int { return margin + titleWidth + column*columnWidth }
	for _, t := range trials {
		y += rowHeight * 3 / 2
		label(margin, y, "head", t.title)
		y += rowHeight
		for i, c := range columns {
			label(left(i), y, "head", c.title)
		}
		for _, r := range t.rows {
			y += rowHeight
			label(margin, y, "arm", r.title())
			class := "bar"
			if r.Arm == baseline {
				class = "base"
			}
			for i, c := range columns {
				length := int(longestBar * c.figure(r) / max(c.full(r), 1))
				fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"14\" class=%q/>\n", left(i), y-12, max(length, 1), class)
				label(left(i)+length+6, y, "figure", grouped(c.figure(r)))
			}
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>Peak windows, tokens billed and answers present, for each arm of the isolation experiment</title>
%s<rect width="100%%" height="100%%" rx="6" class="ground"/>
%s</svg>
`, left(len(columns)), y+margin, chartStyle, &body)
}
