package display

import (
	"fmt"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/airlock/airlock/abi"
)

const barCells = 10

// tree draws at most limit rows. Running agents come first, then those that
// failed, then those that found something.
func tree(root *agent, limit, frame int) []string {
	shown, total := map[*agent]bool{root: true}, 1
	for _, wanted := range []abi.Status{"", abi.Failed, abi.NeedsInput, abi.Done, abi.Empty} {
		total = 1
		root.walk(func(a *agent) {
			if total++; a.status == wanted && shown[a.parent] && len(shown) < limit-1 {
				shown[a] = true
			}
		})
	}
	rows := root.rows(shown, "", "", frame)
	if hidden := total - len(shown); hidden > 0 {
		rows = append(rows, fmt.Sprintf("   and %d more", hidden))
	}
	return rows
}

func (a *agent) walk(visit func(*agent)) {
	for _, child := range a.children {
		visit(child)
		child.walk(visit)
	}
}

func (a *agent) rows(shown map[*agent]bool, branch, indent string, frame int) []string {
	rows := []string{a.row(branch, frame)}
	var children []*agent
	for _, child := range a.children {
		if shown[child] {
			children = append(children, child)
		}
	}
	for i, child := range children {
		if i < len(children)-1 {
			rows = append(rows, child.rows(shown, indent+"├─ ", indent+"│  ", frame)...)
		} else {
			rows = append(rows, child.rows(shown, indent+"└─ ", indent+"   ", frame)...)
		}
	}
	return rows
}

// row shows a parent's tokens against its budget, and any other agent's largest call against its window.
func (a *agent) row(branch string, frame int) string {
	used, limit := a.peak, a.limits.Window
	if len(a.children) > 0 {
		used, limit = a.tokens, a.limits.Tokens
	}
	amount := Number(used)
	if limit != 0 {
		amount += "/" + Number(limit)
	}
	mark, label := spinner(frame), a.label
	switch a.status {
	case abi.Done:
		mark = "✓"
	case abi.Empty:
		mark = "·"
	case abi.NeedsInput:
		mark = "?"
	case abi.Failed:
		mark, label = "✗", a.outcome+": "+label
	}
	return fmt.Sprintf("%s %s %16s  %s", runewidth.FillRight(branch+mark+" "+a.name, 16), bar(used, limit), amount, label)
}

func bar(used, limit int64) string {
	filled := 0
	if limit > 0 && used > 0 {
		filled = min(max(int(float64(used)/float64(limit)*barCells+0.5), 1), barCells)
	}
	return strings.Repeat("█", filled) + strings.Repeat("░", barCells-filled)
}

func spinner(frame int) string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	return string(frames[frame%len(frames)])
}
