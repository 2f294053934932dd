package summarizer

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxTopics     = 8
	maxTopicRunes = 8
	// minTopicBytes leaves out most of the small words that are not among the commonest.
	minTopicBytes, maxTopicBytes = 5, 40
)

// lacking returns the facts of which no one point has all the terms. It would
// rather call a reworded fact dropped than lose one in silence.
func lacking(facts []fact, points []string) (dropped []fact) {
	var said []terms
	for _, point := range points {
		said = append(said, termsOf(point))
	}
	for _, f := range facts {
		own := termsOf(f.text)
		holds := func(point terms) bool { return len(own) > 0 && own.sharedWith(point) == len(own) }
		if !slices.Contains(points, f.text) && !slices.ContainsFunc(said, holds) {
			dropped = append(dropped, f)
		}
	}
	return dropped
}

// topicsOf returns the words that the most dropped facts have and no point has. Names count double.
func topicsOf(dropped []fact, points []string) []string {
	type candidate struct {
		word   string
		weight int
	}
	var candidates []*candidate
	byStem, said := map[string]*candidate{}, termsOf(strings.Join(points, "\n"))
	for _, f := range dropped {
		counted := terms{}
		for word := range words(f.text) {
			term := stem(word)
			initial, _ := utf8.DecodeRuneInString(word)
			isName := unicode.IsUpper(initial) && len(word) > 1 && !strings.HasPrefix(f.text, word)
			if said[term] || counted[term] || !unicode.IsLetter(initial) || len(word) < minTopicBytes && !isName || len(word) > maxTopicBytes {
				continue
			}
			if counted[term] = true; byStem[term] == nil {
				byStem[term] = &candidate{word: word}
				candidates = append(candidates, byStem[term])
			}
			if byStem[term].weight++; isName {
				byStem[term].weight++
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return cmp.Compare(b.weight, a.weight) })
	topics := []string{}
	for _, c := range candidates {
		if len(topics) < maxTopics && !strings.Contains(strings.Join(topics, "\n"), c.word) {
			topics = append(topics, widened(c.word, dropped))
		}
	}
	return topics
}

// widened grows a pair of ideographs into the phrase that all its uses share.
func widened(word string, facts []fact) string {
	if !strings.ContainsFunc(word, isUnspaced) {
		return word
	}
	uses := slices.DeleteFunc(slices.Clone(facts), func(f fact) bool { return !strings.Contains(f.text, word) })
	inAll := func(phrase string) bool {
		return !slices.ContainsFunc(uses, func(f fact) bool { return !strings.Contains(f.text, phrase) })
	}
	for utf8.RuneCountInString(word) < maxTopicRunes {
		before, after, _ := strings.Cut(uses[0].text, word)
		left, _ := utf8.DecodeLastRuneInString(before)
		right, _ := utf8.DecodeRuneInString(after)
		switch {
		case isContentRune(left) && inAll(string(left)+word):
			word = string(left) + word
		case isContentRune(right) && inAll(word+string(right)):
			word += string(right)
		default:
			return word
		}
	}
	return word
}
