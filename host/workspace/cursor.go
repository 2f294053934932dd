package workspace

import (
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/airlock/airlock/internal/runes"
)

// A position is a line and a column, in characters. Both start at 1.
type position struct{ line, column int }

func (p position) precedes(q position) bool {
	return p.line < q.line || p.line == q.line && p.column < q.column
}

// A cursor moves forward through a document and counts its lines. A copy of
// one is a bookmark.
type cursor struct {
	doc *document
	position
	// before is the byte of text before the position, or 0 at the start.
	before byte
	// chunk is the text that is at hand, and next the file offset of the rest.
	chunk string
	next  int64
}

func (d *document) start() cursor { return cursor{doc: d, position: position{1, 1}} }

// atEnd reports whether the text is used up. If it is not, chunk holds some.
func (c *cursor) atEnd() bool {
	for c.chunk == "" && c.next < c.doc.size {
		c.chunk, c.next = c.doc.chunkAt(c.next)
	}
	return c.chunk == ""
}

func (c *cursor) atLineEnd() bool { return c.atEnd() || c.chunk[0] == '\n' }

// advance passes n bytes of text.
func (c *cursor) advance(n int) {
	for n > 0 && !c.atEnd() {
		passed := c.chunk[:min(n, len(c.chunk))]
		c.chunk, c.before, n = c.chunk[len(passed):], passed[len(passed)-1], n-len(passed)
		if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
			c.position = position{c.line + strings.Count(passed, "\n"), 1}
			passed = passed[last+1:]
		}
		c.column += utf8.RuneCountInString(passed)
	}
}

// seek moves to a later position. It stops short at the end of the text, or
// of a line that is not that long.
func (c *cursor) seek(to position) {
	starts := c.doc.starts
	i := sort.Search(len(starts), func(i int) bool { return to.precedes(starts[i].position) }) - 1
	if i >= 0 && c.precedes(starts[i].position) {
		*c = cursor{doc: c.doc, position: starts[i].position, before: starts[i].before, next: starts[i].offset}
	}
	for c.line < to.line && !c.atEnd() {
		c.advance(len(firstLine(c.chunk)))
	}
	for c.precedes(to) && !c.atLineEnd() {
		c.advanceRune()
	}
}

func (c *cursor) advanceRune() {
	if !c.atEnd() {
		_, width := utf8.DecodeRuneInString(c.chunk)
		c.advance(width)
	}
}

// takeLine passes and returns the rest of the line with its line ending, or
// as many whole characters of it as fit in limit bytes.
func (c *cursor) takeLine(limit int) (text string, whole bool) {
	var taken strings.Builder
	for line := c.line; c.line == line && !c.atEnd(); {
		part := firstLine(c.chunk)
		room := limit - taken.Len()
		// A line ending always fits, or it would be left for a page of its own.
		cut := len(strings.TrimSuffix(part, "\n")) > room
		if cut {
			part = part[:runes.Boundary(part, room)]
		}
		taken.WriteString(part)
		if c.advance(len(part)); cut {
			return taken.String(), false
		}
	}
	return taken.String(), true
}

// firstLine returns text up to and including its first line ending.
func firstLine(text string) string {
	if end := strings.IndexByte(text, '\n'); end >= 0 {
		return text[:end+1]
	}
	return text
}
