package memory

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

const (
	maxQueryBytes = 2000
	maxQueryTerms = 128
	defaultLimit  = 5
	maxLimit      = 20
	// shortlist is how many entries each way of searching puts forward.
	shortlist = 50
	// fusionOffset is the usual constant of reciprocal rank fusion.
	fusionOffset = 60
	// priorityBoost lets the highest priority make up for about ten ranks.
	priorityBoost = 0.02
)

// A Query is a search. Without Text, it finds the newest entries.
type Query struct {
	// Text is plain words, with no operators.
	Text string
	// Tags must all be on an entry.
	Tags []string
	// Limit is from 1 to 20, and 5 by default.
	Limit int

	// floor is the share of the best text score that an entry must reach.
	floor float64
}

type findings struct {
	entries []Entry
	// more says that the limit left some out.
	more bool
	// worth is what each of the query's terms counts for.
	worth map[string]float64
	notes []string
}

// search looks only at the places, so nothing that it returns or charges
// depends on what is stored elsewhere.
func (m *Memory) search(ctx context.Context, call host.Call, places []Place, q Query) (found findings, err error) {
	switch q.Tags, err = checkedTags(q.Tags); {
	case err != nil:
		return found, err
	case len(q.Text) > maxQueryBytes:
		return found, abi.Errorf(abi.TooLarge, "the query has %d bytes, and the limit is %d", len(q.Text), maxQueryBytes)
	case q.Limit < 0 || q.Limit > maxLimit:
		return found, abi.Errorf(abi.BadRequest, "the limit must be from 1 to %d", maxLimit)
	}
	if err := m.archive(ctx, places); err != nil {
		return found, err
	}
	s := &searcher{Memory: m, ctx: ctx, call: call, places: places, tags: tagTerms(q.Tags), loaded: map[int64]Entry{}}
	ranked, err := s.rank(q)
	limit := cmp.Or(q.Limit, defaultLimit)
	s.entries, s.more = first(ranked, limit), len(ranked) > limit
	return s.findings, err
}

// A searcher is the state of one search.
type searcher struct {
	*Memory
	findings
	ctx    context.Context
	call   host.Call
	places []Place
	tags   []string
	loaded map[int64]Entry
}

func (s *searcher) rank(q Query) ([]Entry, error) {
	// With nothing to find, no embedding is paid for.
	newest, err := s.match([][]string{{anyEntry}}, maxLimit+1)
	if err != nil || len(newest[0]) == 0 {
		return nil, err
	}
	if q.Text == "" {
		return s.load(newest[0])
	}
	terms := queryTerms(q.Text)
	if len(terms) > maxQueryTerms {
		s.notes = append(s.notes, fmt.Sprintf("Only the first %d terms of the query were matched.", maxQueryTerms))
	}
	byText, err := s.byText(first(terms, maxQueryTerms), q.floor)
	if err != nil {
		return nil, err
	}
	byVector, err := s.byVector(q.Text)
	return s.fuse(byText, byVector), err
}

func (s *searcher) match(sets [][]string, limit int) ([][]int64, error) {
	for i := range sets {
		sets[i] = slices.Concat(sets[i], s.tags)
	}
	matches, err := s.store.Match(s.ctx, s.places, sets, limit)
	if err != nil {
		return nil, err
	}
	units := 0
	for _, ids := range matches {
		units += 500 + 8*len(ids)
	}
	return matches, charge(s.call, units)
}

// load keeps the order. It has the last word on what may be shown, whatever the index says.
func (s *searcher) load(ids []int64) (entries []Entry, err error) {
	fetched, err := s.store.Load(s.ctx, ids)
	if err != nil {
		return nil, err
	}
	units := 0
	for _, entry := range fetched {
		if entry = s.dated(entry); entry.holds() && !entry.Archived && slices.Contains(s.places, entry.Place) {
			s.loaded[entry.ID] = entry
			units += len(entry.Text)
		}
	}
	for _, id := range ids {
		if entry, holds := s.loaded[id]; holds {
			entries = append(entries, entry)
		}
	}
	return entries, charge(s.call, units)
}

// fuse joins rankings whose scores cannot be compared, by their ranks alone.
func (s *searcher) fuse(rankings ...[]Entry) (fused []Entry) {
	scores := map[int64]float64{}
	for _, ranking := range rankings {
		for rank, entry := range ranking {
			scores[entry.ID] += (1 + priorityBoost*float64(entry.Priority)) / float64(fusionOffset+rank)
		}
	}
	for _, id := range best(scores) {
		fused = append(fused, s.loaded[id])
	}
	return fused
}

// best orders ids by falling score, and then the newest first.
func best(scores map[int64]float64) []int64 {
	type scored struct {
		id    int64
		score float64
	}
	list, ids := make([]scored, 0, len(scores)), make([]int64, len(scores))
	for id, score := range scores {
		list = append(list, scored{id, score})
	}
	slices.SortFunc(list, func(a, b scored) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.id, a.id)) })
	for i := range list {
		ids[i] = list[i].id
	}
	return ids
}
