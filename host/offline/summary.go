package offline

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/internal/prose"
)

// repeatedWorth is what is left of a term's worth each time a point has used it.
const repeatedWorth = 0.25

// summarise returns the task's best sentences, the most needed first. It stops
// early when ctx ends.
func summarise(ctx context.Context, t task) (points []string) {
	a := prose.NewAnalyser()
	x, rankings := rankAll(ctx, a, t)
	s := newSummary(ctx, a, x)
	for _, id := range inTurns(rankings) {
		if len(s.points) < t.points {
			s.add(id)
		}
	}
	for len(s.points) < t.points && ctx.Err() == nil {
		id := s.mostTypical()
		if id == nowhere {
			break
		}
		s.add(id)
	}
	return s.points
}

// inTurns gives each line of a focus its best sentence before any has a second.
func inTurns(rankings [][]match) (ids []int) {
	for place := 0; len(rankings) > 0; place++ {
		rankings = slices.DeleteFunc(rankings, func(ranked []match) bool { return len(ranked) <= place })
		slices.SortStableFunc(rankings, func(a, b []match) int { return cmp.Compare(b[place].score, a[place].score) })
		for _, ranked := range rankings {
			ids = append(ids, ranked[place].sentence)
		}
	}
	return ids
}

// A summary picks sentences by how common their terms are in the text, and
// discounts the terms that it has used, so that it does not say one thing twice.
type summary struct {
	entries []entry
	// terms holds each sentence's distinct terms, as indexes into worth. It is
	// empty for a sentence that is no longer on offer.
	terms  [][]int
	worth  []float64
	points []string
}

func newSummary(ctx context.Context, a prose.Analyser, x *index) *summary {
	s := &summary{entries: x.entries, terms: make([][]int, len(x.entries))}
	numbers := map[string]int{}
	for id, e := range x.entries {
		if isHeading := e.announces && !prose.IsQuestion(e.text); isHeading || ctx.Err() != nil {
			continue
		}
		a.Terms(e.text, func(name string, c prose.Class) {
			number, known := numbers[name]
			if !known {
				number = len(s.worth)
				numbers[name], s.worth = number, append(s.worth, 0)
			}
			s.worth[number] += c.Weight * c.Weight
			s.terms[id] = append(s.terms[id], number)
		})
		slices.Sort(s.terms[id])
		s.terms[id] = slices.Compact(s.terms[id])
	}
	// Damped, so that boilerplate on every line does not outweigh all else.
	for number, uses := range s.worth {
		s.worth[number] = math.Log1p(uses)
	}
	return s
}

func (s *summary) add(id int) {
	if len(s.terms[id]) == 0 {
		return
	}
	for _, number := range s.terms[id] {
		s.worth[number] *= repeatedWorth
	}
	text := s.entries[id].text
	s.points = append(s.points, text)
	for same, e := range s.entries {
		if e.text == text {
			s.terms[same] = nil
		}
	}
}

func (s *summary) mostTypical() int {
	best, bestScore := nowhere, -1.0
	for id, terms := range s.terms {
		if len(terms) == 0 {
			continue
		}
		var score float64
		for _, number := range terms {
			score += s.worth[number]
		}
		if score /= math.Sqrt(s.entries[id].length); score > bestScore {
			best, bestScore = id, score
		}
	}
	return best
}

// writeSummary leaves out the points for which there is no room. A shorter
// summary is still a whole one, unless it is empty.
func writeSummary(ctx context.Context, points []string, maxTokens int64, count func(string) int64) (string, abi.FinishReason) {
	found := make([]finding, len(points))
	for i, point := range points {
		found[i] = finding{"-", []string{point}}
	}
	text, reason := write(ctx, found, maxTokens, count)
	if text != "" {
		reason = abi.FinishStop
	}
	return text, reason
}
