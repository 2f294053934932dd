// Package evidence checks an agent's quotations against what it was shown.
package evidence

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// A Shelf holds the passages that an agent and its descendants have read. The
// zero value is empty.
type Shelf struct {
	order  []host.Source
	known  map[host.Source]bool
	byName map[string][]host.Source
}

// Size is about what a shelf takes to hold the sources, in bytes.
func Size(sources ...host.Source) (size int64) {
	const overhead = 192
	for _, source := range sources {
		size += int64(len(source.Name)+len(source.Text)) + overhead
	}
	return size
}

// Add shelves the sources, and returns the [Size] of those that were there already.
func (s *Shelf) Add(sources ...host.Source) (repeated int64) {
	for _, source := range sources {
		if s.known[source] {
			repeated += Size(source)
			continue
		}
		if s.known == nil {
			s.known, s.byName = map[host.Source]bool{}, map[string][]host.Source{}
		}
		s.known[source] = true
		s.order = append(s.order, source)
		s.byName[source.Name] = append(s.byName[source.Name], source)
	}
	return repeated
}

// Sources returns everything on the shelf.
func (s *Shelf) Sources() []host.Source { return s.order }

// Verify sets Verified on each piece of evidence, and the true Source and Line
// where it is found. Runs of white space count as equal, because models rewrap
// lines. It calls work before searching so many bytes, and stops on its error.
func (s *Shelf) Verify(evidence []abi.Evidence, work func(bytes int64) error) error {
	byName := map[string][]claim{}
	var names []string
	for i := range evidence {
		evidence[i].Verified = false
		name := evidence[i].Source
		if s.byName[name] == nil {
			name = path.Clean(name)
		}
		if quote := strings.Join(strings.Fields(evidence[i].Quote), " "); quote != "" {
			if byName[name] == nil {
				names = append(names, name)
			}
			byName[name] = append(byName[name], claim{&evidence[i], quote, evidence[i].Line})
		}
	}
	for _, name := range names {
		if err := search(s.byName[name], byName[name], work); err != nil {
			return err
		}
	}
	return nil
}

type claim struct {
	*abi.Evidence
	quote string
	line  int
}

func (c claim) settled() bool { return c.Verified && (c.line == 0 || c.line == c.Line) }

func search(sources []host.Source, claims []claim, work func(int64) error) error {
	for _, source := range sources {
		if claims = slices.DeleteFunc(claims, claim.settled); len(claims) == 0 {
			break
		}
		if err := work(int64(len(source.Text))); err != nil {
			return err
		}
		flat := flatten(source)
		for _, c := range claims {
			if err := work(int64(len(flat.text))/8 + 8); err != nil {
				return err
			}
			if line, found := flat.find(c.quote, c.line); found && (!c.Verified || line == c.line) {
				// As given, "trusted.md/../other.md" would pass for another source.
				c.Verified, c.Source, c.Line = true, source.Name, line
			}
		}
	}
	return nil
}

// A passage is a source with each run of white space as one space.
type passage struct {
	text      string
	firstLine int
	// lineStarts has an offset into text for each line.
	lineStarts []int
}

func flatten(source host.Source) passage {
	var text strings.Builder
	text.Grow(len(source.Text) + 1)
	flat := passage{firstLine: source.Line}
	for line := range strings.Lines(source.Text) {
		flat.lineStarts = append(flat.lineStarts, text.Len())
		for word := range strings.FieldsFuncSeq(line, unicode.IsSpace) {
			text.WriteString(word)
			text.WriteByte(' ')
		}
	}
	flat.text = text.String()
	return flat
}

// find returns the line on which quote starts: the claimed one if that is true, else the first.
func (p passage) find(quote string, claimed int) (line int, found bool) {
	first := strings.Index(p.text, quote)
	if first < 0 || p.firstLine == 0 {
		return 0, first >= 0
	}
	if index := claimed - p.firstLine; claimed > 0 && index >= 0 && index < len(p.lineStarts) {
		start := p.lineStarts[index]
		if at := strings.Index(p.text[start:], quote); at >= 0 && p.lineAt(start+at) == claimed {
			return claimed, true
		}
	}
	return p.lineAt(first), true
}

func (p passage) lineAt(offset int) int {
	after, _ := slices.BinarySearch(p.lineStarts, offset+1)
	return p.firstLine + after - 1
}
