package main

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/airlock/airlock/abi"
)

// These are the built-in reader's figures.
const (
	notesPerQuestion = 2
	minQuoteBytes    = 40
)

// A note is an answer, and the words of a file that it rests on.
type note struct {
	answer string
	abi.Evidence
}

// written gives each note a paragraph, and none two.
func written(notes [][]note) string {
	var paragraphs []string
	for _, n := range slices.Concat(notes...) {
		text := n.Quote
		if !strings.Contains(text, n.answer) {
			text = n.answer + " | " + text
		}
		if !slices.Contains(paragraphs, text) {
			paragraphs = append(paragraphs, text)
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

var (
	numbered  = regexp.MustCompile(`^[-*# ]*(?:Question |Answer |Q|A)?(\d{1,3})(?:[.):]\** |[、．：])`)
	sentences = regexp.MustCompile(`.*?(?:[.!?] |[。！？]|$)`)
)

// notesFrom reads a reply, and the highest number in it. A line without a number
// belongs to the one before, and one that no text supports is left out.
func (c *conversation) notesFrom(reply string) (_ [][]note, reached int) {
	if _, answer, thought := strings.Cut(reply, "</think>"); thought {
		reply = answer
	}
	passages := slices.Clone(c.unasked)
	for i := range passages {
		passages[i].Quote = oneLine(passages[i].Quote)
	}
	for _, n := range slices.Concat(c.notes...) {
		passages = append(passages, n.Evidence)
	}
	notes, question := make([][]note, len(c.questions)), 0
	for line := range strings.Lines(reply) {
		if match := numbered.FindStringSubmatch(line); match != nil {
			line = line[len(match[0]):]
			if number, _ := strconv.Atoi(match[1]); len(notes) > 1 {
				question, reached = number-1, max(reached, number)
			}
		}
		if question < 0 || question >= len(notes) || len(notes[question]) == notesPerQuestion {
			continue
		}
		if n, found := support(oneLine(line), c.questions[question], passages); found && !slices.Contains(notes[question], n) {
			notes[question] = append(notes[question], n)
		}
	}
	return notes, reached
}

// support finds the words that a line quotes, or else the sentence that holds
// at least half of what it adds to the question.
func support(line, question string, passages []abi.Evidence) (best note, found bool) {
	answer, quote, _ := strings.Cut(line, "|")
	answer, quote = strings.Trim(answer, ` "“”`), strings.Trim(cmp.Or(quote, answer), ` "“”`)
	for _, p := range passages {
		if len(quote) >= minQuoteBytes && strings.Contains(p.Quote, quote) {
			return note{answer, abi.Evidence{Source: p.Source, Quote: quote}}, true
		}
	}
	asked := terms(question)
	added := slices.DeleteFunc(terms(line), func(term string) bool { return slices.Contains(asked, term) })
	bestScore := 0
	for _, p := range passages {
		for _, sentence := range sentences.FindAllString(p.Quote, -1) {
			lower := strings.ToLower(sentence)
			shared := occurring(added, lower)
			if score := shared + occurring(asked, lower); shared > 0 && 2*shared >= len(added) && score > bestScore {
				sentence = strings.TrimSpace(sentence)
				best, bestScore = note{sentence, abi.Evidence{Source: p.Source, Quote: sentence}}, score
			}
		}
	}
	return best, bestScore > 0
}

// terms are a text's longer words, its numbers and its pairs of ideographs.
func terms(text string) (found []string) {
	runes := []rune(text)
	for i := 1; i < len(runes); i++ {
		if isHan(runes[i-1]) && isHan(runes[i]) {
			found = append(found, string(runes[i-1:i+1]))
		}
	}
	divides := func(r rune) bool { return isHan(r) || !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), divides) {
		if len(word) > 3 && word != "none" || unicode.IsDigit(rune(word[0])) {
			found = append(found, word)
		}
	}
	return found
}

func isHan(r rune) bool { return unicode.Is(unicode.Han, r) }

func occurring(terms []string, text string) (count int) {
	for _, term := range terms {
		if strings.Contains(text, term) {
			count++
		}
	}
	return count
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
