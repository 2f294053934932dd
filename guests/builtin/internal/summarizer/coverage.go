package summarizer

import (
	"slices"
	"strings"

	"github.com/airlock/airlock/guests/builtin/internal/text"
)

// coverage is what the first pass saw, to tell what the model left out or made up.
type coverage struct {
	// passedOver counts the sentences of which no fact has half the terms.
	sentences, passedOver int
	numbers               terms
}

func (c *coverage) add(part string, facts []string) {
	var said []terms
	for _, f := range facts {
		said = append(said, termsOf(f))
	}
	for paragraph := range strings.SplitSeq(part, "\n\n") {
		isHeading := strings.HasPrefix(paragraph, "#") && !strings.Contains(paragraph, "\n")
		for _, s := range sentence.FindAllString(text.OneLine(paragraph), -1) {
			own := termsOf(s)
			for term := range own {
				if isNumber(term) {
					c.numbers[term] = true
				}
			}
			if len(own) < 2 || isHeading {
				continue
			}
			if c.sentences++; !slices.ContainsFunc(said, func(f terms) bool { return 2*own.sharedWith(f) >= len(own) }) {
				c.passedOver++
			}
		}
	}
}

// unfounded returns the points' numbers that no source has.
func (c *coverage) unfounded(points []string) (numbers []string) {
	for word := range words(strings.Join(points, "\n")) {
		if isNumber(word) && !c.numbers[word] {
			numbers = append(numbers, word)
		}
	}
	return distinct(numbers)
}

// isNumber leaves out single digits, which a text often spells.
func isNumber(word string) bool { return len(word) > 1 && strings.Trim(word, "0123456789") == "" }
