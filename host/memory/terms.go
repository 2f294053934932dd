package memory

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/airlock/airlock/host/internal/prose"
	"github.com/airlock/airlock/internal/runes"
)

// No word has one of these in it. Every entry has the term anyEntry.
const (
	anyEntry    = "*"
	hasPriority = "!"
	tagPrefix   = "#"
)

// maxTermBytes cuts a long run of letters, alike in entries and in queries.
const maxTermBytes = 64

// A term is a word's stem, or one or two characters of a script without spaces.
type term struct {
	text string
	// weight is about the number of words that it stands for.
	weight float64
}

func eachTerm(a prose.Analyser, text string, found func(term)) {
	a.Terms(text, func(text string, class prose.Class) { found(term{runes.Clip(text, maxTermBytes, ""), class.Weight}) })
}

// searchable is all of an entry that a query can match.
func searchable(e Entry) string {
	return strings.Join(slices.Concat([]string{e.Key}, e.Tags, []string{e.Text}), " | ")
}

func indexTerms(e Entry) []string {
	terms := map[string]bool{anyEntry: true}
	if e.Priority > 0 {
		terms[hasPriority] = true
	}
	for _, tag := range tagTerms(e.Tags) {
		terms[tag] = true
	}
	eachTerm(prose.NewAnalyser(), searchable(e), func(t term) { terms[t.text] = true })
	return slices.Sorted(maps.Keys(terms))
}

func tagTerms(tags []string) (terms []string) {
	for _, tag := range tags {
		terms = append(terms, tagPrefix+tag)
	}
	return terms
}

// queryTerms returns a query's distinct terms. It leaves out a Chinese character
// that is part of a pair, or 预算 (budget) would find 计算 (calculate).
func queryTerms(query string) (terms []term) {
	skip := map[string]bool{}
	eachTerm(prose.NewAnalyser(), query, func(t term) {
		if !slices.ContainsFunc(terms, func(known term) bool { return known.text == t.text }) {
			terms = append(terms, t)
		}
		if r, size := utf8.DecodeRuneInString(t.text); unicode.Is(unicode.Han, r) && size < len(t.text) {
			skip[t.text[:size]], skip[t.text[size:]] = true, true
		}
	})
	return slices.DeleteFunc(terms, func(t term) bool { return skip[t.text] })
}
