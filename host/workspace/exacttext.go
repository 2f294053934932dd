package workspace

import (
	"bytes"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/textfile"
)

const byteOrderMark = "\uFEFF"

// codecs turn every file that textfile accepts into UTF-8, and back into the same bytes.
var codecs = map[textfile.Encoding]encoding.Encoding{
	textfile.UTF8:        encoding.Nop,
	textfile.UTF16LE:     unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	textfile.UTF16BE:     unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	textfile.Windows1252: charmap.Windows1252,
}

var toLineFeeds = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace

// An exactText is a text file, with all that it takes to store it as it was.
type exactText struct {
	encoding textfile.Encoding
	// mark is the byte-order mark, if any, and stored the rest, with its own line endings.
	mark, stored string
	// text is what Read shows.
	text string
}

func decodeExactly(content []byte) (*exactText, error) {
	detected, err := textfile.Detect(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	decoded, err := codecs[detected].NewDecoder().Bytes(content)
	if err != nil {
		return nil, err
	}
	file := &exactText{encoding: detected, stored: string(decoded)}
	if rest, marked := strings.CutPrefix(file.stored, byteOrderMark); marked {
		file.mark, file.stored = byteOrderMark, rest
	}
	file.text = toLineFeeds(file.stored)
	return file, nil
}

// replace returns the file's bytes with each from replaced by to.
func (f *exactText) replace(from, to string) ([]byte, error) {
	// What the two share keeps its bytes, even where line endings are mixed.
	lead := commonPrefix(from, to)
	trail := commonSuffix(from[lead:], to[lead:])
	inserted := to[lead : len(to)-trail]

	edited := bytes.NewBufferString(f.mark)
	source := storedReader{rest: f.stored, ending: "\n"}
	for text := f.text; ; {
		passed, rest, found := strings.Cut(text, from)
		if !found {
			break
		}
		edited.WriteString(source.take(len(passed) + lead))
		edited.WriteString(strings.ReplaceAll(inserted, "\n", source.lineEnding()))
		source.take(len(from) - lead - trail)
		edited.WriteString(source.take(trail))
		if text = rest; text == "" {
			break
		}
	}
	edited.WriteString(source.rest)

	content, err := codecs[f.encoding].NewEncoder().Bytes(edited.Bytes())
	if err != nil {
		return nil, &refusal{code: abi.Unsupported, kind: "in " + string(f.encoding) + ", which lacks a character of new_string"}
	}
	if text, err := textfile.Decode(content); err != nil || text != strings.ReplaceAll(f.text, from, to) {
		return nil, &refusal{code: abi.Unsupported, kind: "unchanged, as the result would not read back as the same text", advice: "; use Write"}
	}
	return content, nil
}

// A storedReader hands out stored text, measured as Read shows it.
type storedReader struct {
	rest   string
	ending string
	// endingAt is the length that rest has at the line ending that was last looked up.
	endingAt int
	looked   bool
}

func (s *storedReader) take(shown int) string {
	n := 0
	for range shown {
		if strings.HasPrefix(s.rest[n:], "\r\n") {
			n++
		}
		n++
	}
	taken := s.rest[:n]
	if last := strings.LastIndexAny(taken, "\r\n"); last >= 0 && (!s.looked || s.endingAt > len(s.rest)-n) {
		if s.ending, s.looked = taken[last:last+1], false; strings.HasSuffix(taken[:last+1], "\r\n") {
			s.ending = "\r\n"
		}
	}
	s.rest = s.rest[n:]
	return taken
}

// lineEnding returns the ending of the current line, or else of the one before.
// It searches once a line, so that many matches in a long one stay cheap.
func (s *storedReader) lineEnding() string {
	if !s.looked {
		s.looked, s.endingAt = true, 0
		if next := strings.IndexAny(s.rest, "\r\n"); next >= 0 {
			if s.ending, s.endingAt = s.rest[next:next+1], len(s.rest)-next; strings.HasPrefix(s.rest[next:], "\r\n") {
				s.ending = "\r\n"
			}
		}
	}
	return s.ending
}
