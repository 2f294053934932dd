package workspace

import (
	"math"
	"sort"
	"strings"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/textfile"
)

// A span is the lines from start up to end, counted from 0, which also stood
// together before any agent came. Spans that touch stay apart, or removing a
// line would let a quotation join its neighbours.
type span struct{ start, end int }

// spans are in order.
type spans []span

var everyLine = spans{{0, math.MaxInt}}

// originalLines returns the lines of a file that no agent wrote.
func (w *Workspace) originalLines(n *node) spans {
	switch changed := w.revisions[n.real.String()]; {
	case changed == nil && !w.changedSince.IsZero() && stampOf(n.info).latest() >= w.changedSince.UnixNano():
		return nil
	case changed == nil:
		return everyLine
	case changed.left == stampOf(n.info):
		return changed.original
	}
	// Something else has changed the file since, so the agent's lines may be anywhere.
	return nil
}

// survivors returns where the lines of s are, once before has become after.
func (s spans) survivors(before, after []byte) (left spans) {
	if len(s) == 0 {
		return nil
	}
	for runs := commonRuns(wholeLines(before), wholeLines(after)); len(runs) > 0 && len(s) > 0; {
		kept := runs[0]
		if start, end := max(s[0].start, kept.before), min(s[0].end, kept.before+kept.lines); start < end {
			left = append(left, span{start - kept.before + kept.after, end - kept.before + kept.after})
		}
		if s[0].end < kept.before+kept.lines {
			s = s[1:]
		} else {
			runs = runs[1:]
		}
	}
	return left
}

// wholeLines returns the lines that Read would show, each with an ending.
func wholeLines(content []byte) string {
	text, err := textfile.Decode(content)
	if err != nil || text == "" {
		return ""
	}
	return strings.TrimSuffix(text, "\n") + "\n"
}

// sources returns the parts of a passage that lie in s. Its first line is counted from 1.
func (s spans) sources(name path, first int, passage string) (found []host.Source) {
	lines := lineReader{rest: passage, line: first - 1}
	for _, original := range s[sort.Search(len(s), func(i int) bool { return s[i].end > lines.line }):] {
		lines.until(original.start)
		if lines.rest == "" {
			break
		}
		line := lines.line + 1
		found = append(found, host.Source{Name: name.String(), Line: line, Text: lines.until(original.end)})
	}
	return found
}

// A lineReader hands out a text by lines, counted from 0.
type lineReader struct {
	rest string
	line int
}

// until passes and returns the text before a line.
func (l *lineReader) until(line int) string {
	from := l.rest
	for ; l.line < line && l.rest != ""; l.line++ {
		l.rest = l.rest[len(firstLine(l.rest)):]
	}
	return from[:len(from)-len(l.rest)]
}
