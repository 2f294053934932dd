package offline

import (
	"context"
	"math"
	"slices"

	"github.com/airlock/airlock/host/internal/prose"
)

// BM25's parameters. Length counts for less than is usual, as a long sentence
// is more often a full answer than a padded one.
const (
	saturation   = 0.9
	lengthEffect = 0.4
)

// nowhere stands for a sentence that does not exist.
const nowhere = -1

// An index finds the sentences that hold a term.
type index struct {
	entries    []entry
	meanLength float64
	postings   map[string]*postings
}

type entry struct {
	text string
	// length is the total weight of the sentence's terms.
	length float64
	// announces says that this is a heading or a question, not a statement.
	announces bool
	// context holds the previous sentence, the next, and the heading above.
	context [3]int
}

// postings lists the sentences that hold one term, in order, and how often.
type postings struct {
	sentences []int
	counts    []int32
}

func (p *postings) add(sentence int) {
	if last := len(p.sentences) - 1; last >= 0 && p.sentences[last] == sentence {
		p.counts[last]++
		return
	}
	p.sentences, p.counts = append(p.sentences, sentence), append(p.counts, 1)
}

func (p *postings) count(sentence int) float64 {
	if i, ok := slices.BinarySearch(p.sentences, sentence); ok {
		return float64(p.counts[i])
	}
	return 0
}

// A term is a word or an n-gram of a question.
type term struct {
	*postings
	prose.Class
}

// addQuestion returns a question's distinct terms. Only these are indexed, so
// all questions come before the texts. It stops early when ctx ends.
func (x *index) addQuestion(ctx context.Context, a prose.Analyser, text string) []term {
	var terms []term
	seen := map[string]bool{}
	add := func(name string, c prose.Class) {
		if seen[name] {
			return
		}
		seen[name] = true
		if x.postings[name] == nil {
			x.postings[name] = &postings{}
		}
		terms = append(terms, term{x.postings[name], c})
	}
	for text != "" && ctx.Err() == nil {
		piece := prose.FirstPiece(text)
		a.Terms(piece, add)
		text = text[len(piece):]
	}
	return terms
}

// addText stops early when ctx ends.
func (x *index) addText(ctx context.Context, a prose.Analyser, text string) {
	heading, paragraph := nowhere, nowhere
	sentences := prose.Split(ctx, text)
	x.entries = slices.Grow(x.entries, len(sentences))
	for _, s := range sentences {
		if ctx.Err() != nil {
			return
		}
		id := len(x.entries)
		e := entry{text: s.Text, announces: s.IsHeading || prose.IsQuestion(s.Text), context: [3]int{nowhere, nowhere, heading}}
		if s.IsHeading {
			heading = id
		}
		if s.Paragraph == paragraph {
			e.context[0], x.entries[id-1].context[1] = id-1, id
		}
		paragraph = s.Paragraph
		a.Terms(s.Text, func(name string, c prose.Class) {
			e.length += c.Weight
			if p := x.postings[name]; p != nil {
				p.add(id)
			}
		})
		x.entries = append(x.entries, e)
		x.meanLength += (e.length - x.meanLength) / float64(len(x.entries))
	}
}

// rarity is BM25's inverse document frequency, in the form that stays positive.
func (x *index) rarity(t term) float64 {
	with := float64(len(t.sentences))
	return math.Log(1 + (float64(len(x.entries))-with+0.5)/(with+0.5))
}

// strength is BM25's term frequency: 1 for one use in a sentence of mean length.
func (x *index) strength(count float64, sentence int) float64 {
	length := 1 - lengthEffect + lengthEffect*x.entries[sentence].length/x.meanLength
	return count * (saturation + 1) / (count + saturation*length)
}
