package workspace

import (
	"io"
	"strings"
	"unicode/utf8"
)

const (
	// searchCost is charged for starting a search.
	searchCost = 16
	// maxDirectCost bounds a search that cannot be interrupted.
	maxDirectCost = 1 << 20
)

// A match is where an expression was found.
type match struct {
	start    position
	lastLine int
}

// next finds the first match from c on, and moves c to where the search goes on.
func (e *expression) next(c *cursor) (match, bool) {
	if e.midway != nil {
		return e.nextAcrossLines(c)
	}
	for !c.atEnd() && c.doc.meter.add(searchCost) {
		start := *c
		var span []int
		if line, whole := strings.CutSuffix(firstLine(c.chunk), "\n"); whole && len(line)*e.weight <= maxDirectCost {
			if c.doc.meter.add(len(line) * e.weight) {
				span = e.FindStringIndex(line)
			}
			c.advance(len(line) + 1)
		} else {
			span = e.FindReaderIndex(&runeReader{cursor: start, weight: e.weight, oneLine: true})
			c.seek(position{c.line + 1, 1})
		}
		if span != nil {
			start.advance(span[0])
			return match{start.position, start.line}, true
		}
	}
	return match{}, false
}

func (e *expression) nextAcrossLines(c *cursor) (match, bool) {
	if c.atEnd() || !c.doc.meter.add(searchCost) {
		return match{}, false
	}
	reader := &runeReader{cursor: *c, weight: e.weight, replay: c.before != 0}
	start, end := *c, *c
	if reader.replay {
		span := e.midway.FindReaderIndex(reader)
		if span == nil {
			return match{}, false
		}
		// The span counts the replayed byte, and starts one character early.
		if span[0] > 0 {
			start.advance(span[0] - 1)
			start.advanceRune()
		}
		end.advance(span[1] - 1)
	} else {
		span := e.FindReaderIndex(reader)
		if span == nil {
			return match{}, false
		}
		start.advance(span[0])
		end.advance(span[1])
	}
	if start.column == 1 && start.atEnd() {
		// No line follows the last line ending.
		return match{}, false
	}
	found := match{start.position, end.line}
	if *c = end; end.position == start.position {
		c.advanceRune()
	} else if end.column == 1 {
		found.lastLine--
	}
	return found, true
}

// A runeReader feeds a search that may be long, so that it takes no memory and
// stops with the meter.
type runeReader struct {
	cursor  cursor
	weight  int
	oneLine bool
	// replay asks for the byte before the cursor to come first.
	replay bool
}

func (r *runeReader) ReadRune() (rune, int, error) {
	c := &r.cursor
	if r.replay {
		r.replay = false
		return rune(c.before), 1, nil
	}
	if c.atEnd() || r.oneLine && c.chunk[0] == '\n' || !c.doc.meter.add(r.weight) {
		return 0, 0, io.EOF
	}
	char, width := utf8.DecodeRuneInString(c.chunk)
	c.chunk = c.chunk[width:]
	return char, width, nil
}
