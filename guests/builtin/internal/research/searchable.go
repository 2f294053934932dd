package research

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// searchable is a text in which to find what a model's claims rest on.
type searchable struct {
	text string
	// flat has one space for each run of white space, and origins the offset into
	// text of each of its bytes.
	flat      string
	origins   []int32
	sentences []span
	// sentenceTerms is put off until there is a paraphrase.
	sentenceTerms []termSet
}

type span struct{ start, end int }

func (s span) trimmed(text string) span {
	rest := strings.TrimLeftFunc(text[s.start:s.end], unicode.IsSpace)
	start := s.end - len(rest)
	return span{start, start + len(strings.TrimRightFunc(rest, unicode.IsSpace))}
}

func newSearchable(text string) *searchable { return &searchable{text: text} }

// index is put off until there is a claim, and most parts have none.
func (s *searchable) index() {
	flat := make([]byte, 0, len(s.text))
	s.origins = make([]int32, 0, len(s.text))
	start := 0
	for at, r := range s.text {
		_, size := utf8.DecodeRuneInString(s.text[at:])
		if !unicode.IsSpace(r) {
			for i := range size {
				flat, s.origins = append(flat, s.text[at+i]), append(s.origins, int32(at+i))
			}
		} else if len(flat) > 0 && flat[len(flat)-1] != ' ' {
			flat, s.origins = append(flat, ' '), append(s.origins, int32(at))
		}
		// A text without sentences, such as a log or a table, breaks at a line.
		long := at+size-start >= maxQuoteBytes || r == '\n' && at-start >= maxQuoteBytes/4
		if end := at + size; endsSentence(r, s.text[:at], s.text[end:]) || long {
			s.sentences, start = append(s.sentences, span{start, end}.trimmed(s.text)), end
		}
	}
	s.flat = string(flat)
}

func endsSentence(r rune, before, rest string) bool {
	if r == ')' || r == '"' || r == '”' {
		if last, _ := utf8.DecodeLastRuneInString(before); last == '.' || last == '!' || last == '?' {
			r = last
		}
	}
	switch {
	case rest == "" || r == '。' || r == '！' || r == '？':
		return true
	case r == '.' || r == '!' || r == '?':
		return rest[0] == ' ' || rest[0] == '\n' || rest[0] == '\r'
	}
	return r == '\n' && (rest[0] == '\n' || rest[0] == '\r')
}

// occurrences returns where words occur in the text, other than inside longer words.
func (s *searchable) occurrences(words string) (found []span) {
	for from := 0; ; {
		at := strings.Index(s.flat[from:], words)
		if at < 0 {
			return found
		}
		start, end := from+at, from+at+len(words)
		if from = end; !s.insideWord(start) && !s.insideWord(end) {
			found = append(found, span{int(s.origins[start]), int(s.origins[end-1]) + 1})
		}
	}
}

func (s *searchable) insideWord(at int) bool {
	before, _ := utf8.DecodeLastRuneInString(s.flat[:at])
	after, _ := utf8.DecodeRuneInString(s.flat[at:])
	return isWordRune(before) && isWordRune(after) && !unspaced(before) && !unspaced(after)
}

type termSet map[string]bool

// terms are a text's longer words, acronyms and numbers, and its pairs of ideographs and kana.
func terms(text string) termSet { return termsFrom(text, 4) }

func termsFrom(text string, shortestWord int) termSet {
	found := termSet{}
	var previous rune
	for _, r := range text {
		if unspaced(previous) && unspaced(r) {
			found[string([]rune{previous, r})] = true
		}
		previous = r
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isWordRune(r) || unspaced(r) }) {
		if len(word) >= shortestWord || len(word) > 1 && word == strings.ToUpper(word) || unicode.IsDigit(rune(word[0])) {
			found[strings.ToLower(word)] = true
		}
	}
	return found
}

func (t termSet) sharedWith(other termSet) (shared int) {
	for term := range t {
		if other[term] {
			shared++
		}
	}
	return shared
}

func unspaced(r rune) bool {
	return r >= 0xe00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}
