package display

import (
	"cmp"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/airlock/airlock/abi"
)

// tree draws at most limit rows. Running agents come first, then those that
// failed, then those that found something.
func tree(root *agent, limit int, look look) []string {
	shown, total := map[*agent]bool{root: true}, 1
	root.walk(func(*agent) { total++ })
	if total > limit {
		limit--
	}
	for _, wanted := range []abi.Status{"", abi.Failed, abi.NeedsInput, abi.Done, abi.Empty} {
		root.walk(func(a *agent) {
			if a.status == wanted && shown[a.parent] && len(shown) < limit {
				shown[a] = true
			}
		})
	}
	lines := look.draw(root.rows(shown, "", ""))
	if total > len(shown) {
		lines = append(lines, look.paint(faint, runewidth.Truncate("   "+describeHidden(root, shown), look.width, "…")))
	}
	return lines
}

func describeHidden(root *agent, shown map[*agent]bool) string {
	counts := map[abi.Status]int64{}
	root.walk(func(a *agent) {
		if !shown[a] {
			counts[a.status]++
		}
	})
	var parts []string
	for _, status := range []abi.Status{"", abi.Failed, abi.NeedsInput, abi.Done, abi.Empty} {
		if counts[status] > 0 {
			parts = append(parts, Number(counts[status])+" "+cmp.Or(string(status), "running"))
		}
	}
	return "and " + strings.Join(parts, ", ")
}

func (a *agent) walk(visit func(*agent)) {
	for _, child := range a.children {
		visit(child)
		child.walk(visit)
	}
}

func (a *agent) rows(shown map[*agent]bool, branch, indent string) []row {
	rows := []row{{a, branch}}
	var children []*agent
	for _, child := range a.children {
		if shown[child] {
			children = append(children, child)
		}
	}
	for i, child := range children {
		if i < len(children)-1 {
			rows = append(rows, child.rows(shown, indent+"├─ ", indent+"│  ")...)
		} else {
			rows = append(rows, child.rows(shown, indent+"└─ ", indent+"   ")...)
		}
	}
	return rows
}
