package evidence

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/airlock/airlock/host"
)

// A Locator finds quotations in one source as [Shelf.Verify] does, and says where they stand.
type Locator struct {
	raw  string
	flat passage
}

// A Place is a range of a source's bytes, and the line on which it starts, or 0.
type Place struct{ Start, End, Line int }

// NewLocator reads the source once, for any number of quotations.
func NewLocator(source host.Source) Locator { return Locator{source.Text, flatten(source)} }

// Find prefers the occurrence on the claimed line.
func (l Locator) Find(quote string, claimed int) (Place, bool) {
	quote = strings.Join(strings.Fields(quote), " ")
	line, found := l.flat.find(quote, claimed)
	if !found || quote == "" {
		return Place{}, false
	}
	from := 0
	if line > 0 {
		from = l.flat.lineStarts[line-l.flat.firstLine]
	}
	at := from + strings.Index(l.flat.text[from:], quote)
	return Place{l.rawOffset(at), l.rawOffset(at+len(quote)-1) + 1, line}, true
}

// rawOffset takes the offset of a byte of the flat text that is no space.
func (l Locator) rawOffset(flat int) int {
	left := flat - strings.Count(l.flat.text[:flat], " ")
	for at := 0; ; {
		r, size := utf8.DecodeRuneInString(l.raw[at:])
		if !unicode.IsSpace(r) {
			if left < size {
				return at + left
			}
			left -= size
		}
		at += size
	}
}
