package evidence

import (
	"sort"
	"strings"
	"unicode"

	"github.com/airlock/airlock/host"
)

// A Locator finds quotations in one source as [Shelf.Verify] does, and says where they stand.
type Locator struct {
	raw  string
	flat passage
	// lineStarts has an offset into raw for each line.
	lineStarts []int
	// shifts, once they are needed, hold each word that has moved against the one before.
	shifts []shift
}

// A shift is where a word starts in the flat text, and in the source.
type shift struct{ flat, raw int }

// A Place is a range of a source's bytes, and the line on which it starts, or 0.
type Place struct{ Start, End, Line int }

// In reads a source once, for all the quotes. The locator serves until the next call.
func (q *Quotes) In(source host.Source) *Locator {
	l := &Locator{raw: source.Text, flat: q.flatten(source, len(q.all))}
	offset := 0
	for line := range strings.Lines(l.raw) {
		l.lineStarts, offset = append(l.lineStarts, offset), offset+len(line)
	}
	return l
}

// Find prefers the occurrence on the claimed line.
func (l *Locator) Find(quote string, claimed int) (Place, bool) {
	if quote = respaced(quote); quote == "" {
		return Place{}, false
	}
	at, line, found := l.flat.find(quote, claimed)
	if !found {
		return Place{}, false
	}
	return Place{l.rawOffset(at), l.rawOffset(at+len(quote)-1) + 1, line}, true
}

// StartOfLine returns the offset of a line, if the source has one of that number.
func (l *Locator) StartOfLine(line int) (offset int, found bool) {
	if index := line - l.flat.firstLine; l.flat.firstLine != 0 && index >= 0 && index < len(l.lineStarts) {
		return l.lineStarts[index], true
	}
	return 0, false
}

// rawOffset takes the offset of a byte of the flat text that is no space.
func (l *Locator) rawOffset(flat int) int {
	if l.shifts == nil {
		l.shifts = shiftsIn(l.raw)
	}
	last := l.shifts[sort.Search(len(l.shifts), func(i int) bool { return l.shifts[i].flat > flat })-1]
	return last.raw + flat - last.flat
}

func shiftsIn(raw string) []shift {
	shifts := []shift{{}}
	var at shift
	for word := range strings.FieldsSeq(raw) {
		at.raw = len(raw) - len(strings.TrimLeftFunc(raw[at.raw:], unicode.IsSpace))
		if last := shifts[len(shifts)-1]; at.raw-at.flat != last.raw-last.flat {
			shifts = append(shifts, at)
		}
		at = shift{at.flat + len(word) + 1, at.raw + len(word)}
	}
	return shifts
}
