package memory

import (
	"cmp"
	"math"
	"slices"

	"github.com/airlock/airlock/host/internal/prose"
)

// maxPostings is how many entries are read for one term. It keeps a common word
// from making a search as slow as memory is large.
const maxPostings = 1000

// BM25's usual parameters.
const (
	saturation   = 1.2
	lengthEffect = 0.75
)

// byText shortlists entries by the terms that they have, and ranks those by BM25.
// A database's own ranking would count words in other tasks' entries too.
func (s *searcher) byText(terms []term, floor float64) (ranked []Entry, err error) {
	ids, err := s.shortlistFor(terms)
	if err != nil {
		return nil, err
	}
	entries, err := s.load(ids)
	if err != nil {
		return nil, err
	}
	scores := s.bm25(entries, terms)
	order := best(scores)
	slices.SortStableFunc(order, func(a, b int64) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), s.loaded[b].Priority-s.loaded[a].Priority)
	})
	for _, id := range order {
		if scores[id] >= floor*scores[order[0]] {
			ranked = append(ranked, s.loaded[id])
		}
	}
	return ranked, nil
}

func (s *searcher) shortlistFor(terms []term) ([]int64, error) {
	sets := make([][]string, len(terms))
	for i, t := range terms {
		sets[i] = []string{t.text}
	}
	postings, err := s.match(append(sets, []string{hasPriority}), maxPostings)
	if err != nil {
		return nil, err
	}
	postings, prioritised := postings[:len(terms)], postings[len(terms)]
	scores := map[int64]float64{}
	for _, ids := range postings {
		for _, id := range ids {
			scores[id] = 0
		}
	}
	s.worth = map[string]float64{}
	var present []string
	for i, ids := range postings {
		with := float64(len(ids))
		worth := terms[i].weight * math.Log(1+(float64(len(scores))-with+0.5)/(with+0.5))
		for _, id := range ids {
			scores[id] += worth
		}
		if s.worth[terms[i].text] = worth; len(ids) > 0 {
			present = append(present, terms[i].text)
		}
	}
	// Of many with the same terms, the newest would crowd out those that matter more.
	for _, id := range prioritised {
		if scores[id] > 0 {
			scores[id] *= 1 + priorityBoost
		}
	}
	if len(present) > 1 && len(scores) >= maxPostings {
		// An entry with every term may be too old for the postings of any one.
		complete, err := s.match([][]string{present}, shortlist/2)
		if err != nil {
			return nil, err
		}
		for _, id := range complete[0] {
			scores[id] = math.Inf(1)
		}
	}
	return first(best(scores), shortlist), nil
}

func (s *searcher) bm25(entries []Entry, terms []term) map[int64]float64 {
	analyser := prose.NewAnalyser()
	counts, lengths, total := make([]map[string]float64, len(entries)), make([]float64, len(entries)), 0.0
	for i, entry := range entries {
		counts[i] = map[string]float64{}
		eachTerm(analyser, searchable(entry), func(t term) {
			if lengths[i] += t.weight; s.worth[t.text] > 0 {
				counts[i][t.text]++
			}
		})
		total += lengths[i]
	}
	scores := map[int64]float64{}
	for i, entry := range entries {
		length := 1 - lengthEffect + lengthEffect*lengths[i]*float64(len(entries))/total
		for _, t := range terms {
			if count := counts[i][t.text]; count > 0 {
				scores[entry.ID] += s.worth[t.text] * count * (saturation + 1) / (count + saturation*length)
			}
		}
	}
	return scores
}
