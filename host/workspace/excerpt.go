package workspace

import (
	"fmt"
	"strings"
)

const (
	// maxShownLineBytes keeps one minified file from filling every page.
	maxShownLineBytes = 2000
	// leadColumns is how much of a clipped line is shown before its match.
	leadColumns = 200
)

// An excerpt shows the matching lines of one file, with their context.
type excerpt struct {
	*search
	name path
	at   *bookmark
	// lines trails the search, and reads what is shown.
	lines cursor
	// passage holds the latest run of whole lines, which starts at line first.
	passage strings.Builder
	first   int
	// last is the latest line on this page, or 0.
	last int
}

// showLines goes on from at, and keeps it up to date for the next page.
func (s *search) showLines(doc *document, name path, at *bookmark) error {
	e := &excerpt{search: s, name: name, at: at, lines: doc.start()}
	defer e.endPassage()
	before, after := s.args.context()
	c := doc.start()
	c.seek(at.search)
	for {
		if err := e.showThrough(at.matched, ':', 1); err != nil {
			return err
		}
		found, ok := s.expression.next(&c)
		if at.matched > 0 {
			end := at.matched + after
			if ok {
				end = min(end, found.start.line-1)
			}
			if err := e.showThrough(end, '-', 1); err != nil {
				return err
			}
		}
		if !ok {
			return nil
		}
		at.shown = max(at.shown, found.start.line-1-before)
		if err := e.showThrough(found.start.line-1, '-', 1); err != nil {
			return err
		}
		if err := e.showThrough(found.start.line, ':', found.start.column); err != nil {
			return err
		}
		at.search, at.matched = c.position, found.lastLine
	}
}

// showThrough shows the lines up to end that have not been dealt with. Of a
// long line, it shows the part around the column focus.
func (e *excerpt) showThrough(end int, separator rune, focus int) error {
	for ; e.at.shown < end && e.meter.add(searchCost); e.at.shown++ {
		e.lines.seek(position{e.at.shown + 1, 1})
		if e.lines.line <= e.at.shown || e.lines.atEnd() {
			break
		}
		if !e.passOver() && !e.show(separator, focus) {
			return errPageFull
		}
	}
	return nil
}

func (e *excerpt) show(separator rune, focus int) bool {
	line, start := e.lines.line, e.lines
	text, whole := e.lines.takeLine(maxShownLineBytes)
	clipped := ""
	if !whole {
		e.lines = start
		e.lines.seek(position{line, focus - leadColumns})
		column := e.lines.column
		text, _ = e.lines.takeLine(maxShownLineBytes)
		clipped = fmt.Sprintf(" [Part of a long line, from column %d. Read with offset %d gives all of it.]", column, line)
	}
	if !e.page.add(e.label(line, separator) + strings.TrimSuffix(text, "\n") + clipped + "\n") {
		return false
	}
	e.meter.add(len(text))
	if !whole || line != e.last+1 {
		e.endPassage()
	}
	if e.passage.Len() == 0 {
		e.first = line
	}
	e.passage.WriteString(text)
	if e.last = line; !whole {
		e.endPassage()
	}
	return true
}

// label is what precedes a line's text, in the form that grep gives it.
func (e *excerpt) label(line int, separator rune) string {
	label := e.name.display() + string(separator)
	if e.args.LineNumbers == nil || *e.args.LineNumbers {
		label += fmt.Sprintf("%d%c", line, separator)
	}
	if before, after := e.args.context(); before+after > 0 && e.page.entries > 0 && (e.last == 0 || line != e.last+1) {
		return "--\n" + label
	}
	return label
}

func (e *excerpt) endPassage() {
	if e.passage.Len() > 0 {
		e.sources = append(e.sources, e.lines.doc.original.sources(e.name, e.first, e.passage.String())...)
		e.passage.Reset()
	}
}
