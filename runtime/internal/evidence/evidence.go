// Package evidence checks an agent's quotations against what it was shown.
package evidence

import (
	"path"
	"slices"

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
		if quote := respaced(evidence[i].Quote); quote != "" {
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
	if len(sources) == 0 {
		return nil
	}
	texts := make([]string, len(claims))
	for i, c := range claims {
		texts[i] = c.quote
	}
	quotes := NewQuotes(texts)
	for _, source := range sources {
		if claims = slices.DeleteFunc(claims, claim.settled); len(claims) == 0 {
			break
		}
		if err := work(int64(len(source.Text))); err != nil {
			return err
		}
		flat := quotes.flatten(source, len(claims))
		for _, c := range claims {
			if err := work(int64(len(flat.text))/8 + 8); err != nil {
				return err
			}
			if _, line, found := flat.find(c.quote, c.line); found && (!c.Verified || line == c.line) {
				// As given, "trusted.md/../other.md" would pass for another source.
				c.Verified, c.Source, c.Line = true, source.Name, line
			}
		}
	}
	return nil
}
