package research

import (
	"maps"
	"slices"
	"strings"

	"github.com/airlock/airlock/guests/builtin/internal/text"
)

const (
	// minQuoteBytes is the length under which a match is widened to its sentence.
	minQuoteBytes = 40
	maxQuoteBytes = 1200
)

// A backing is the words that a claim rests on, and the answer that they bear
// out. Evidence is always cut from the text, and never taken from the model.
type backing struct {
	span
	answer string
}

// support finds the words that a claim quotes, or else the sentence that it paraphrases.
func (s *searchable) support(c claim, question string) (backing, bool) {
	if s.origins == nil {
		s.index()
	}
	asked := terms(question)
	// The bar or the quotation marks may be the text's own.
	if quoted, found := s.quoted(c.line, asked); found {
		return backing{quoted, c.line}, true
	}
	if quoted, found := s.quoted(c.quote, asked); found {
		return backing{quoted, c.answer}, true
	}
	sentence, found := s.paraphrased(c.quote, asked)
	// A model that misquotes may have invented its answer too. The sentence then speaks for itself.
	answer := oneLine(s.text[sentence.start:sentence.end])
	if c.answer != c.quote && strings.Contains(strings.ToLower(answer), strings.ToLower(c.answer)) {
		answer = c.answer
	}
	return backing{sentence, answer}, found
}

func (s *searchable) quoted(quote string, asked termSet) (best span, found bool) {
	if len(quote) >= minQuoteBytes {
		at := strings.Index(s.flat, quote)
		if at < 0 {
			return best, false
		}
		start, end := int(s.origins[at]), int(s.origins[at+len(quote)-1])+1
		if len(quote) > maxQuoteBytes {
			end = text.RuneStart(s.text, int(s.origins[at+maxQuoteBytes]))
		}
		return span{start, end}.trimmed(s.text), true
	}
	// A few words can occur anywhere: take the sentence that is closest to the
	// question. A mere "No" must be in one that has to do with it.
	bestShared := 0
	if len(terms(quote)) > 0 {
		bestShared = -1
	}
	var previous span
	for _, at := range s.occurrences(quote) {
		if sentence := s.widened(at); sentence != previous {
			if shared := asked.sharedWith(terms(s.text[sentence.start:sentence.end])); shared > bestShared {
				best, bestShared, found = sentence, shared, true
			}
			previous = sentence
		}
	}
	return best, found
}

// widened returns the whole sentences that hold a span.
func (s *searchable) widened(at span) span {
	byEnd := func(sentence span, offset int) int { return sentence.end - offset }
	first, _ := slices.BinarySearchFunc(s.sentences, at.start+1, byEnd)
	last, _ := slices.BinarySearchFunc(s.sentences, at.end, byEnd)
	return span{s.sentences[first].start, s.sentences[last].end}
}

// paraphrased wants half of what a paraphrase adds to the question. Its other
// words prove nothing: an invented answer and a refusal both repeat the question.
func (s *searchable) paraphrased(paraphrase string, asked termSet) (best span, found bool) {
	added := terms(paraphrase)
	maps.DeleteFunc(added, func(term string, _ bool) bool { return asked[term] })
	if s.sentenceTerms == nil {
		for _, sentence := range s.sentences {
			s.sentenceTerms = append(s.sentenceTerms, terms(s.text[sentence.start:sentence.end]))
		}
	}
	// One word in common is chance, unless it is all that was said.
	bestScore := min(len(added), 2) - 1
	for i, held := range s.sentenceTerms {
		shared := added.sharedWith(held)
		if score := shared + asked.sharedWith(held); shared > 0 && 2*shared >= len(added) && score > bestScore {
			best, bestScore, found = s.sentences[i], score, true
		}
	}
	return best, found
}
