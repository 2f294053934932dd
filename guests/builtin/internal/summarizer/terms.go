package summarizer

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// stemLetters lets "decided" meet "decides", in any language that inflects its endings.
const stemLetters = 5

// terms stand for what a text says, without its grammar.
type terms map[string]bool

func termsOf(text string) terms {
	found := terms{}
	for word := range words(text) {
		found[stem(word)] = true
	}
	return found
}

func (t terms) sharedWith(other terms) (shared int) {
	for term := range t {
		if other[term] {
			shared++
		}
	}
	return shared
}

// words yields a text's words but for the commonest, and its pairs of ideographs and kana.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isWordRune(r) || isUnspaced(r) }) {
			// A lone capital may be a name, as in "plan A".
			if (len(word) == 1 && word != "a" && word != "s" || !commonWords[strings.ToLower(word)]) && !yield(word) {
				return
			}
		}
		previous := -1
		for at, r := range text {
			if !isContentRune(r) {
				previous = -1
				continue
			}
			if previous >= 0 && !yield(text[previous:at+utf8.RuneLen(r)]) {
				return
			}
			previous = at
		}
	}
}

// stem keeps the whole of a name or number that has a digit.
func stem(word string) string {
	word = strings.ToLower(word)
	if letters := []rune(word); len(letters) > stemLetters && !strings.ContainsFunc(word, unicode.IsDigit) {
		return string(letters[:stemLetters])
	}
	return word
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func isUnspaced(r rune) bool {
	return r >= 0xe00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// isContentRune leaves out the commonest Chinese particles.
func isContentRune(r rune) bool {
	return isUnspaced(r) && !strings.ContainsRune("的了是在和与及或也都被把将于这那其该个为而们", r)
}

// commonWords lacks "no" and "not", which change what a sentence says.
var commonWords = func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`a s an the and or but if so as at by for from in into of on onto to with about
		is are was were be been being am has have had do does did will would shall can could may might
		it its he him his she her they them their we us our you your me my this that these those there here
		which who whom whose what when where how why than then also such very just both each other some`) {
		set[word] = true
	}
	return set
}()
