package memory

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A Graph shows which agent's writes reached which agent's context.
type Graph struct {
	Nodes []Node `json:"nodes"`
	Edges []Edge `json:"edges"`
}

// A Node is one agent of one run, or the operator.
type Node struct {
	ID string `json:"id"`
	Source
	// Writes counts its writes and proposals in the log, whether or not anyone read them.
	Writes int `json:"writes"`
}

// An Edge is a version of an entry that one node wrote and another was shown.
type Edge struct {
	From    string `json:"from"`
	To      string `json:"to"`
	Layer   Layer  `json:"layer"`
	Scope   Scope  `json:"scope"`
	Key     string `json:"key"`
	Version int64  `json:"version"`
	// Via is [OpRead] or [OpRecall].
	Via Op `json:"via"`
}

// GraphOf draws a log. A writer from outside the log is a node if its entry was read.
func GraphOf(log []Access) Graph {
	g := Graph{Nodes: []Node{}, Edges: []Edge{}}
	places, drawn := map[Source]int{}, map[Edge]bool{}
	node := func(source Source) *Node {
		if _, known := places[source]; !known {
			places[source] = len(g.Nodes)
			g.Nodes = append(g.Nodes, Node{ID: fmt.Sprintf("n%d", len(g.Nodes)+1), Source: source})
		}
		return &g.Nodes[places[source]]
	}
	for _, access := range log {
		switch access.Op {
		case OpWrite, OpPropose:
			node(access.By).Writes++
		case OpRead, OpRecall:
			reader := node(access.By).ID
			for _, ref := range access.Entries {
				if edge := (Edge{node(ref.Source).ID, reader, ref.Layer, ref.Scope, ref.Key, ref.Version, access.Op}); !drawn[edge] {
					drawn[edge], g.Edges = true, append(g.Edges, edge)
				}
			}
		}
	}
	return g
}

// maxKeysOnArrow keeps an arrow's label readable.
const maxKeysOnArrow = 5

// Mermaid writes a flowchart, with one arrow for all that passed between two
// nodes in the same way. A dotted arrow is a recall.
func (g Graph) Mermaid() string {
	var text strings.Builder
	text.WriteString("flowchart LR\n")
	for _, node := range g.Nodes {
		label := "the operator"
		if node.Source != (Source{}) {
			label = mermaidText(node.Agent) + "<br>" + mermaidText("run "+node.Run+" at "+node.Path)
		}
		fmt.Fprintf(&text, "  %s[\"%s\"]\n", node.ID, label)
	}
	var arrows []Edge
	keys := map[Edge][]string{}
	for _, edge := range g.Edges {
		arrow := Edge{From: edge.From, To: edge.To, Via: edge.Via}
		if keys[arrow] == nil {
			arrows = append(arrows, arrow)
		}
		keys[arrow] = append(keys[arrow], fmt.Sprintf("%s v%d", mermaidText(edge.Key), edge.Version))
	}
	for _, arrow := range arrows {
		line, label := "-->", slices.Clone(first(keys[arrow], maxKeysOnArrow))
		if more := len(keys[arrow]) - len(label); more > 0 {
			label = append(label, fmt.Sprintf("and %d more", more))
		}
		if arrow.Via == OpRecall {
			line = "-.->"
		}
		fmt.Fprintf(&text, "  %s %s|\"%s\"| %s\n", arrow.From, line, strings.Join(label, "<br>"), arrow.To)
	}
	return text.String()
}

// mermaidText spells out all but letters and digits, since labels take HTML and Markdown.
func mermaidText(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" -./", r) {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, "#%d;", r)
		}
	}
	return escaped.String()
}
