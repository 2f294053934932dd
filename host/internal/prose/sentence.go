package prose

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/airlock/airlock/internal/runes"
)

// maxSentence, in bytes, keeps text without punctuation quotable.
const maxSentence = 1000

const (
	stops = ".!?。！？｡．"
	// closers can follow a sentence's stop and still belong to it.
	closers = "\"')]*_`”’»）】」』》"
	openers = "\"'([*_`“‘«（【「『《>"
)

var (
	// These point to what follows, so they never end a sentence.
	leadingAbbreviations = wordSet(`mr mrs ms dr prof rev hon gen col lt sgt capt gov sen rep pres messrs
		e.g i.e cf vs viz approx incl esp`)
	abbreviations = wordSet(`etc inc ltd co corp bros dept univ jr sr st mt ft ave blvd rd al ed eds
		jan feb mar apr jun jul aug sep sept oct nov dec`)
	// These are abbreviations only before a number, as in "No. 5".
	countingAbbreviations = wordSet(`no nos fig figs vol ch sec art eq p pp ca est op`)

	footnotes = regexp.MustCompile(`^(\[\^?\d{1,4}\])+`)
)

// firstSentence returns the length of a block's first sentence, and whether a
// stop ends it.
func firstSentence(block string) (length int, ended bool) {
	for from := 0; ; {
		i := strings.IndexAny(block[from:], stops)
		if i < 0 {
			return len(block), false
		}
		i += from
		after := strings.TrimLeft(block[i:], stops+closers)
		after = after[len(footnotes.FindString(after)):]
		from = len(block) - len(after)
		if after == "" || endsSentence(block[:i], block[i:from], after) {
			return from, true
		}
	}
}

// endsSentence judges a stop, with its closers, by the text on either side.
func endsSentence(before, stop, after string) bool {
	mark, adjacent := firstRune(stop), firstRune(after)
	switch {
	case mark == '．':
		return !unicode.IsDigit(adjacent)
	case mark >= utf8.RuneSelf:
		return true
	case !unicode.IsSpace(adjacent):
		// Only Chinese and Japanese go on without a space; else it is "3.14" or "main.go".
		previous, _ := utf8.DecodeLastRuneInString(before)
		return scriptOf(adjacent) > spaced && (mark != '.' || scriptOf(previous) > spaced)
	}
	next := strings.TrimLeft(after, " \t\r\n"+openers)
	if mark != '.' {
		return !startsLower(next)
	}
	word := before[len(strings.TrimRightFunc(before, func(r rune) bool { return scriptOf(r) == spaced || r == '.' })):]
	lower := strings.ToLower(word)
	switch {
	case leadingAbbreviations[lower], countingAbbreviations[lower] && unicode.IsDigit(firstRune(next)):
		return false
	case abbreviations[lower], isInitials(word) && !strings.HasSuffix(before, "'"+word):
		return opensSentence(next)
	case startsLower(next):
		// A short word may be an abbreviation that is not listed.
		return stop == "." && len(word) > 4
	}
	return true
}

// isInitials reports whether a word is like "J", "U.S" or "Ph.D".
func isInitials(word string) bool {
	for part := range strings.SplitSeq(word, ".") {
		letters := utf8.RuneCountInString(part)
		if !unicode.IsLetter(firstRune(part)) || letters > 2 || letters == 2 && part == word {
			return false
		}
	}
	return true
}

// opensSentence reports whether a text starts with a word such as "The", which
// is capitalised only at the start of a sentence.
func opensSentence(text string) bool {
	rest := strings.TrimLeftFunc(text, unicode.IsLetter)
	word := text[:len(text)-len(rest)]
	return !startsLower(word) && !strings.HasPrefix(rest, ".") && isStopWord(strings.ToLower(word))
}

// FirstPiece returns up to maxSentence bytes, ending at a clause or a word if it can.
func FirstPiece(text string) string {
	if len(text) <= maxSentence {
		return text
	}
	const half = maxSentence / 2
	for _, mark := range []string{"; ", "；", ", ", "，", "、", " "} {
		if i := strings.LastIndex(text[half:maxSentence], mark); i >= 0 {
			return text[:half+i+len(mark)]
		}
	}
	return text[:runes.Boundary(text, maxSentence)]
}

// IsQuestion reports whether a sentence ends in a question mark.
func IsQuestion(text string) bool {
	text = strings.TrimRight(text, closers+"!！")
	return strings.HasSuffix(text, "?") || strings.HasSuffix(text, "？")
}

func startsLower(text string) bool { return unicode.IsLower(firstRune(text)) }

func firstRune(text string) rune {
	r, _ := utf8.DecodeRuneInString(text)
	return r
}
