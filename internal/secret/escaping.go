package secret

import (
	"html"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// An escaping lets a writer spell each character in several ways. The mixtures
// are too many to list, so the text is unescaped and searched again.
type escaping struct {
	// leads are the bytes with which an escape can start.
	leads string
	// read returns the meaning of the escape that starts text, which is shorter
	// than its size. The size is 0 if there is no escape.
	read func(text string) (meaning string, size int)
}

var escapings = []escaping{
	{"%", readPercent},
	{`\`, readBackslash},
	{"&", readEntity},
	// base64 and xxd wrap their output.
	{"\r\n", func(string) (string, int) { return "", 1 }},
}

// walk visits text in order: each escape, and each run between escapes.
func (e escaping) walk(text string, visit func(at span, meaning string)) {
	done := 0
	for i := 0; i < len(text); {
		skip := strings.IndexAny(text[i:], e.leads)
		if skip < 0 {
			break
		}
		i += skip
		meaning, size := e.read(text[i:])
		if size == 0 {
			i++
			continue
		}
		visit(span{done, i}, text[done:i])
		visit(span{i, i + size}, meaning)
		i += size
		done = i
	}
	visit(span{done, len(text)}, text[done:])
}

func (e escaping) undo(text string) string {
	if !strings.ContainsAny(text, e.leads) {
		return text
	}
	var plain strings.Builder
	plain.Grow(len(text))
	e.walk(text, func(_ span, meaning string) { plain.WriteString(meaning) })
	return plain.String()
}

// locate turns spans of e.undo(text) into spans of text.
func (e escaping) locate(text string, spans []span) (located []span) {
	if len(spans) == 0 {
		return nil
	}
	offset, start := 0, -1
	e.walk(text, func(at span, meaning string) {
		literal := len(meaning) == at.end-at.start
		for ; len(spans) > 0 && spans[0].start < offset+len(meaning); spans = spans[1:] {
			if start < 0 {
				if start = at.start; literal {
					start += spans[0].start - offset
				}
			}
			if spans[0].end > offset+len(meaning) {
				break
			}
			end := at.end
			if literal {
				end = at.start + spans[0].end - offset
			}
			located, start = extend(located, span{start, end}), -1
		}
		offset += len(meaning)
	})
	return located
}

func readPercent(text string) (string, int) {
	if b, ok := hexAt(text, 1, 2); ok {
		return string([]byte{byte(b)}), 3
	}
	return "", 0
}

func readBackslash(text string) (string, int) {
	if len(text) < 2 {
		return "", 0
	}
	if i := strings.IndexByte(`"'\/bfnrt`, text[1]); i >= 0 {
		return "\"'\\/\b\f\n\r\t"[i : i+1], 2
	}
	unit, ok := hexAt(text, 2, 4)
	if text[1] != 'u' || !ok {
		return "", 0
	}
	if low, ok := hexAt(text, 8, 4); ok && text[6:8] == `\u` {
		if r := utf16.DecodeRune(unit, low); r != utf8.RuneError {
			return string(r), 12
		}
	}
	return string(unit), 6
}

func readEntity(text string) (string, int) {
	const longest = len("&#x0010FFFF;")
	size := strings.IndexByte(text[:min(len(text), longest)], ';') + 1
	if size == 0 || strings.Contains(text[1:size], "&") {
		return "", 0
	}
	meaning := html.UnescapeString(text[:size])
	if utf8.RuneCountInString(meaning) != 1 || len(meaning) >= size {
		return "", 0
	}
	return meaning, size
}

func hexAt(text string, start, digits int) (rune, bool) {
	if start+digits > len(text) {
		return 0, false
	}
	n, err := strconv.ParseUint(text[start:start+digits], 16, 16)
	return rune(n), err == nil
}
