package offline

import (
	"cmp"
	"context"
	"slices"

	"github.com/airlock/airlock/host/internal/prose"
)

// BM25 only compares, so it finds a best sentence in any text. Relevance is
// the share of the question's terms that a sentence covers, with partial credit
// for those beside it or elsewhere in the text. The floors are low, because a
// spare sentence costs less than a missed one.
const (
	contextCredit   = 0.6
	elsewhereCredit = 0.2
	numberedFloor   = 0.4
	// A lone question may be choosing among sentences that have lost their context.
	loneFloor = 0.3
)

const (
	// contextScore is the part of its score that a term earns from a neighbour.
	contextScore = 0.35
	// announcementScore lets the text under a heading beat the heading.
	announcementScore = 0.15
	// closeScore is the part of the best score that a second answer needs.
	closeScore = 0.65
)

// Scoring every sentence for every question would be quadratic. A prompt gets
// this many comparisons of a term with a sentence, which is all of them unless
// it has both very many sentences and very many questions.
const (
	baseComparisons    = 1 << 20
	comparisonsPerByte = 4
	minCandidates      = 16
)

// A finding holds the one or two sentences that answer a question, best first.
type finding struct {
	label     string
	sentences []string
}

func search(ctx context.Context, t task) (found []finding) {
	x, rankings := rankAll(ctx, prose.NewAnalyser(), t)
	for i, ranked := range rankings {
		if len(ranked) > 0 {
			found = append(found, finding{t.questions[i].label, x.choose(ranked)})
		}
	}
	return found
}

// rankAll indexes a task's texts, and returns the relevant sentences for each
// question. It stops early when ctx ends.
func rankAll(ctx context.Context, a prose.Analyser, t task) (*index, [][]match) {
	x := &index{postings: map[string]*postings{}}
	queries := make([][]term, len(t.questions))
	terms, comparisons := 1, baseComparisons
	for i, q := range t.questions {
		queries[i] = x.addQuestion(ctx, a, q.text)
		terms += len(queries[i])
	}
	for _, text := range t.texts {
		x.addText(ctx, a, text)
		comparisons += comparisonsPerByte * len(text)
	}
	rankings := make([][]match, len(t.questions))
	for i, q := range t.questions {
		floor := numberedFloor
		if q.label == "" {
			floor = loneFloor
		}
		rankings[i] = x.rank(ctx, queries[i], max(minCandidates, comparisons/terms), floor)
	}
	return x, rankings
}

type match struct {
	sentence int
	score    float64
}

// rank returns the relevant sentences, best first. It stops early when ctx ends.
func (x *index) rank(ctx context.Context, query []term, limit int, floor float64) []match {
	var total float64
	var present []term
	for _, t := range query {
		total += t.Weight * t.Expected
		if len(t.sentences) > 0 {
			present = append(present, t)
		}
	}
	candidates := x.candidates(present, limit)
	scores, covered := make([]float64, len(candidates)), make([]float64, len(candidates))
	for _, t := range present {
		if ctx.Err() != nil {
			return nil
		}
		worth := t.Weight * x.rarity(t)
		for i, id := range candidates {
			strength, credit := x.weigh(t, id)
			scores[i] += worth * strength
			covered[i] += t.Weight * credit
		}
	}
	ranked := make([]match, 0, len(candidates))
	for i, id := range candidates {
		if x.entries[id].announces {
			scores[i] *= announcementScore
		}
		if covered[i] >= floor*total {
			// Among few sentences rarity is mostly chance, so coverage counts too.
			ranked = append(ranked, match{id, scores[i] * covered[i]})
		}
	}
	// Of equals, the earlier sentence wins.
	slices.SortStableFunc(ranked, func(a, b match) int { return cmp.Compare(b.score, a.score) })
	return ranked
}

// weigh returns what a term adds to a sentence's score and to its relevance.
func (x *index) weigh(t term, sentence int) (strength, credit float64) {
	if count := t.count(sentence); count > 0 {
		return x.strength(count, sentence), 1
	}
	for _, neighbour := range x.entries[sentence].context {
		if neighbour != nowhere && t.count(neighbour) > 0 {
			return contextScore, contextCredit
		}
	}
	return 0, elsewhereCredit
}

// candidates returns, in order, the sentences behind the first limit uses of
// the terms, taking the rarest terms first.
func (x *index) candidates(terms []term, limit int) []int {
	slices.SortStableFunc(terms, func(a, b term) int { return cmp.Compare(len(a.sentences), len(b.sentences)) })
	var ids []int
	for _, t := range terms {
		uses := t.sentences[:min(len(t.sentences), limit)]
		limit -= len(uses)
		ids = slices.Grow(ids, len(uses))
		for _, id := range uses {
			ids = append(ids, id)
			// The answer under "How do I pay?" may share no word with it.
			if next := id + 1; x.entries[id].announces && next < len(x.entries) && slices.Contains(x.entries[next].context[:], id) {
				ids = append(ids, next)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// choose returns the best sentence, and the next different one if it is close.
func (x *index) choose(ranked []match) []string {
	best := x.entries[ranked[0].sentence].text
	for _, m := range ranked[1:] {
		if text := x.entries[m.sentence].text; text != best && m.score >= closeScore*ranked[0].score {
			return []string{best, text}
		}
	}
	return []string{best}
}
