package evidence

import (
	"slices"
	"strings"

	"github.com/airlock/airlock/host"
)

// A passage is a source with each run of white space as one space.
type passage struct {
	text      string
	firstLine int
	// lineStarts has an offset into text for each line.
	lineStarts []int
	quotes     *Quotes
}

func respaced(quote string) string { return strings.Join(strings.Fields(quote), " ") }

// flatten readies a source to be searched for so many of the quotes. The passage before it can be searched no more.
func (q *Quotes) flatten(source host.Source, sought int) passage {
	var text strings.Builder
	text.Grow(len(source.Text) + 1)
	flat := passage{firstLine: source.Line, quotes: q}
	for line := range strings.Lines(source.Text) {
		flat.lineStarts = append(flat.lineStarts, text.Len())
		for word := range strings.FieldsSeq(line) {
			text.WriteString(word)
			text.WriteByte(' ')
		}
	}
	flat.text = text.String()
	q.read(flat.text, sought)
	return flat
}

// find returns the offset and the line at which quote starts: the claimed line if that is true, else the first.
func (p passage) find(quote string, claimed int) (offset, line int, found bool) {
	first := p.quotes.index(quote)
	if first < 0 || p.firstLine == 0 {
		return first, 0, first >= 0
	}
	line = p.lineAt(first)
	if index := claimed - p.firstLine; claimed > max(line, 0) && index >= 0 && index < len(p.lineStarts) {
		start, end := p.lineStarts[index], len(p.text)
		if index+1 < len(p.lineStarts) {
			end = min(end, p.lineStarts[index+1]+len(quote)-1)
		}
		if at := strings.Index(p.text[start:end], quote); at >= 0 {
			return start + at, claimed, true
		}
	}
	return first, line, true
}

func (p passage) lineAt(offset int) int {
	after, _ := slices.BinarySearch(p.lineStarts, offset+1)
	return p.firstLine + after - 1
}
