package display

import (
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/airlock/airlock/abi"
)

const (
	// leastLabel is what a narrow window keeps for the label, at the cost of other columns.
	leastLabel = 16

	faint, red, green, yellow, cyan = "2", "31", "32", "33", "36"
)

// A look is how one frame is drawn.
type look struct {
	width, frame int
	colour       bool
}

func (l look) paint(style, text string) string {
	if !l.colour || text == "" {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

type row struct {
	*agent
	branch string
}

func (r row) headWidth() int { return runewidth.StringWidth(r.branch + "· " + r.name) }

// use is a parent's tokens against its budget, and any other agent's largest call against its window.
func (r row) use() (used, limit int64) {
	if len(r.children) > 0 {
		return r.tokens, r.limits.Tokens
	}
	return r.peak, r.limits.Window
}

// amount is short, so that its column keeps its width as the numbers grow.
func (r row) amount() string {
	used, limit := r.use()
	if limit == 0 {
		return compact(used)
	}
	return compact(used) + "/" + compact(limit)
}

func (r row) mark(frame int) (mark, style string) {
	switch r.status {
	case abi.Done:
		return "✓", green
	case abi.Empty:
		return "·", faint
	case abi.NeedsInput:
		return "?", yellow
	case abi.Failed:
		return "✗", red
	}
	return spinner(frame), cyan
}

// draw lines the rows up. As the window narrows it shortens the bars, and then drops the amounts.
func (l look) draw(rows []row) (lines []string) {
	head, cells, amount := 0, 10, len("999k/999k")
	for _, r := range rows {
		head, amount = max(head, r.headWidth()), max(amount, len(r.amount()))
	}
	room := func() int { return l.width - head - cells - amount - 4 }
	if room() < leastLabel {
		cells = 5
	}
	if room() < leastLabel {
		amount = -2
	}
	for _, r := range rows {
		mark, style := r.mark(l.frame)
		if room() < 2 {
			lines = append(lines, runewidth.Truncate(r.branch+mark+" "+r.name, l.width, "…"))
			continue
		}
		filled := filledCells(r, cells)
		text := l.paint(faint, r.branch) + l.paint(style, mark) + " " + r.name + strings.Repeat(" ", head-r.headWidth()+1) +
			l.paint(style, strings.Repeat("█", filled)) + l.paint(faint, strings.Repeat("░", cells-filled)) + " "
		if amount > 0 {
			text += runewidth.FillLeft(r.amount(), amount) + "  "
		}
		lines = append(lines, text+r.describe(room()))
	}
	return lines
}

func (r row) describe(width int) string {
	if r.status != abi.Failed {
		return r.label.fit(width)
	}
	if rest := width - len(r.outcome) - 2; rest >= leastLabel/2 {
		return r.outcome + ": " + r.label.fit(rest)
	}
	return r.label.fit(width)
}

func filledCells(r row, cells int) int {
	used, limit := r.use()
	if limit <= 0 || used <= 0 {
		return 0
	}
	return max(int(min(float64(used)/float64(limit), 1)*float64(cells)+0.5), 1)
}

func spinner(frame int) string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	return string(frames[frame%len(frames)])
}
