// Package prose splits text into sentences and search terms, in languages with
// and without spaces. Terms are stored in the index of memory, so a change to
// them needs a migration.
package prose

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kljensen/snowball/english"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// A Class is a sort of term.
type Class struct {
	// Weight is about the number of words that one term stands for.
	Weight float64
	// Expected is the share of such terms that a sentence with all the words of
	// a question would hold. Many pairs of characters straddle two words.
	Expected float64
}

var (
	contentWord = Class{Weight: 1, Expected: 1}
	vagueWord   = Class{Weight: 0.3, Expected: 1}
	// The usual Chinese word is one pair, and so two single characters.
	hanPair      = Class{Weight: 0.6, Expected: 0.6}
	hanSingle    = Class{Weight: 0.2, Expected: 1}
	syllablePair = Class{Weight: 0.3, Expected: 1}
	// Hiragana is mostly grammar.
	hiraganaPair = Class{Weight: 0.15, Expected: 0.6}
)

// maxStemmed is longer than any English word.
const maxStemmed = 40

// A script says how a character forms terms. Those after spaced form n-grams.
type script uint8

const (
	noScript script = iota
	spaced
	han
	hiragana
	// syllabic is Katakana, and Hangul, whose particles cling to its words.
	syllabic
)

func scriptOf(r rune) script {
	switch {
	case !isWordRune(r) && !unicode.IsMark(r):
		return noScript
	case r < 0x1100:
		return spaced
	case unicode.Is(unicode.Han, r):
		return han
	case unicode.Is(unicode.Hiragana, r):
		return hiragana
	case r == 'ー' || unicode.In(r, unicode.Katakana, unicode.Hangul):
		return syllabic
	}
	return spaced
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// An Analyser turns text into terms. It remembers stems, which are slow to find.
type Analyser struct {
	stems map[string]string
}

// NewAnalyser returns an Analyser for one goroutine.
func NewAnalyser() Analyser { return Analyser{stems: map[string]string{}} }

// Terms calls found with each term of a text, and its class.
func (a Analyser) Terms(text string, found func(term string, c Class)) {
	for kind, run := range runs(fold(text)) {
		switch kind {
		case han:
			for _, r := range run {
				found(string(r), hanSingle)
			}
			pairs(run, hanPair, found)
		case hiragana:
			pairs(run, hiraganaPair, found)
		case syllabic:
			pairs(run, syllablePair, found)
		default:
			if vagueWords[run] {
				found(a.stem(run), vagueWord)
			} else if !isStopWord(run) {
				found(a.stem(run), contentWord)
			}
		}
	}
}

// fold removes the differences of width, case and accent, and the function
// words of the languages that have no spaces.
func fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	text = strings.Map(func(r rune) rune {
		if 0x300 <= r && r <= 0x36F {
			return -1
		}
		return r
	}, norm.NFKD.String(text))
	return unspacedStopWords.Replace(cases.Fold().String(norm.NFC.String(unwrap(text))))
}

// unwrap removes the line breaks that fall inside text without spaces.
func unwrap(text string) string {
	var joined strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		joined.WriteString(line)
		if last, _ := utf8.DecodeLastRuneInString(line); scriptOf(last) <= spaced {
			joined.WriteByte(' ')
		}
	}
	return joined.String()
}

// runs yields each longest run of one script. "3.14" and "1,000" are one run.
func runs(text string) iter.Seq2[script, string] {
	return func(yield func(script, string) bool) {
		start, current := 0, noScript
		for i, r := range text + " " {
			next := scriptOf(r)
			if (r == '.' || r == ',') && isDigitAt(text, i-1) && isDigitAt(text, i+1) {
				next = spaced
			}
			if next == current {
				continue
			}
			if current != noScript && !yield(current, text[start:i]) {
				return
			}
			start, current = i, next
		}
	}
}

func isDigitAt(text string, i int) bool {
	return 0 <= i && i < len(text) && '0' <= text[i] && text[i] <= '9'
}

func pairs(run string, c Class, found func(string, Class)) {
	previous := -1
	for i, r := range run {
		if previous >= 0 {
			found(run[previous:i+utf8.RuneLen(r)], c)
		}
		previous = i
	}
}

func (a Analyser) stem(word string) string {
	if isDigitAt(word, 0) {
		return strings.ReplaceAll(word, ",", "")
	}
	if len(word) > maxStemmed {
		return word
	}
	stem, known := a.stems[word]
	if !known {
		base, irregular := irregularForms[word]
		if !irregular {
			base = word
		}
		stem = english.Stem(base, true)
		a.stems[word] = stem
	}
	return stem
}
