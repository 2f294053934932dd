package research

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// minQuoteBytes is the length under which a match is widened to its sentence.
	minQuoteBytes = 40
	maxQuoteBytes = 1200
	// minOverlap is the share of a paraphrase's terms that its sentence must hold.
	minOverlap = 0.5
)

// searchable is a text in which to find what a model's claims rest on. Evidence
// is always cut from the text, and never taken from the model.
type searchable struct {
	text string
	// flat has one space for each run of white space, and origins the offset into
	// text of each of its bytes.
	flat      string
	origins   []int32
	sentences []span
}

type span struct{ start, end int }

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
		if end := at + size; endsSentence(r, s.text[end:]) || end-start >= maxQuoteBytes {
			s.sentences, start = append(s.sentences, span{start, end}), end
		}
	}
	s.flat = string(flat)
}

func endsSentence(r rune, rest string) bool {
	switch {
	case rest == "" || r == '。' || r == '！' || r == '？':
		return true
	case r == '.' || r == '!' || r == '?':
		return rest[0] == ' ' || rest[0] == '\n'
	}
	return r == '\n' && rest[0] == '\n'
}

// support finds the words that a claim quotes, or else the sentence that it paraphrases.
func (s *searchable) support(c claim) (start, end int, found bool) {
	if s.origins == nil {
		s.index()
	}
	at := strings.Index(s.flat, c.quote)
	if at < 0 {
		return s.closestSentence(c.quote)
	}
	start, end = int(s.origins[at]), int(s.origins[at+len(c.quote)-1])+1
	if end-start > maxQuoteBytes {
		return start, runeStart(s.text, start+maxQuoteBytes), true
	}
	for _, sentence := range s.sentences {
		if end-start < minQuoteBytes && sentence.start <= start && end <= sentence.end {
			return s.trimmed(sentence)
		}
	}
	return start, end, true
}

func (s *searchable) closestSentence(paraphrase string) (start, end int, found bool) {
	wanted := terms(paraphrase)
	best, bestShared := span{}, 0
	for _, sentence := range s.sentences {
		shared := 0
		for term := range terms(s.text[sentence.start:sentence.end]) {
			if wanted[term] {
				shared++
			}
		}
		if shared > bestShared {
			best, bestShared = sentence, shared
		}
	}
	if bestShared == 0 || float64(bestShared) < minOverlap*float64(len(wanted)) {
		return 0, 0, false
	}
	return s.trimmed(best)
}

func (s *searchable) trimmed(sentence span) (start, end int, found bool) {
	text := s.text[sentence.start:sentence.end]
	return sentence.end - len(strings.TrimLeftFunc(text, unicode.IsSpace)), sentence.end, true
}

// terms are a text's longer words, names and numbers, and its pairs of ideographs and kana.
func terms(text string) map[string]bool {
	found := map[string]bool{}
	var previous rune
	for _, r := range text {
		if unspaced(previous) && unspaced(r) {
			found[string([]rune{previous, r})] = true
		}
		previous = r
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isWordRune(r) || unspaced(r) }) {
		if len(word) > 3 || len(word) > 1 && word == strings.ToUpper(word) {
			found[strings.ToLower(word)] = true
		}
	}
	return found
}

func unspaced(r rune) bool { return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) }
