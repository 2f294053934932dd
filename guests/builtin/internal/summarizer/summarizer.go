// Package summarizer holds the agent that condenses texts in two passes: it
// extracts the facts of each part, and then makes 10 to 15 points of them.
package summarizer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

const (
	minPoints = 10
	maxPoints = 15
)

type input struct {
	Files  []string `json:"files"`
	Window int64    `json:"window"`
}

// A fact is a statement that the first pass drew from a source.
type fact struct {
	text, source string
	// rank is its place among the facts of its part, the most needed first.
	rank int
}

type summarizer struct {
	run   *sdk.Run
	model *model

	facts    []fact
	known    map[string]bool
	coverage coverage
	// unsupported are the model's lines that its text does not bear out.
	unsupported []string
	unread      []unread
	// parts counts the first pass's, and spoiled those of them that gave no whole, usable reply.
	parts, spoiled int
	// uncondensed says that facts had to stand in for points that the model did not write.
	uncondensed bool
}

// Run summarises the brief's resources and the input's files. The goal says what to keep.
func Run(run *sdk.Run, in input) (abi.Result, error) {
	sources := sourcesOf(run, in.Files)
	if len(sources) == 0 {
		return abi.Result{}, errors.New(`there is nothing to summarise: attach a file, or name some in the input {"files": ["…"]}`)
	}
	model, err := newModel(run, in.Window)
	if err != nil {
		return abi.Result{}, err
	}
	s := &summarizer{run: run, model: model, known: map[string]bool{}, coverage: coverage{numbers: terms{}}}
	for _, src := range sources {
		if err := s.extract(src); err != nil {
			return abi.Result{}, err
		}
	}
	if err := s.checkpoint(); err != nil {
		return abi.Result{}, err
	}
	points, err := s.condense()
	if err != nil {
		return abi.Result{}, err
	}
	return s.report(s.toppedUp(points))
}

// extract is the first pass. A source that cannot be read does not stop the others.
func (s *summarizer) extract(src *source) error {
	most := func(string) int { return s.model.mostFacts() }
	err := s.model.sweep(src, s.model.extracting, most, func(r reply) error {
		s.unsupported = append(s.unsupported, r.unsupported...)
		s.coverage.add(r.part, r.lines)
		if r.cut || r.unusable {
			s.spoiled++
		}
		for rank, line := range r.lines {
			if !s.known[key(line)] {
				s.known[key(line)], s.facts = true, append(s.facts, fact{line, src.name, rank})
			}
		}
		s.run.Log(abi.LogEntry{Step: fmt.Sprintf("%s: %d facts from a part", src.name, len(r.lines)), Detail: strings.Join(r.lines, "\n")})
		// At each power of two, so that all checkpoints together cost no more than two.
		if s.parts++; s.parts&(s.parts-1) == 0 {
			return s.checkpoint()
		}
		return nil
	})
	if src.problem != "" {
		s.unread = append(s.unread, unread{src.name, src.problem})
	}
	return err
}

// condense is the second pass. Facts that overflow the window go in parts, and
// the points of those parts are the next level's facts.
func (s *summarizer) condense() (points []string, _ error) {
	for _, f := range s.facts {
		points = append(points, f.text)
	}
	for level := 1; len(points) > maxPoints; level++ {
		var fewer []string
		most := func(part string) int {
			if count := len(listed(part)); count < len(points) {
				return min(max((count+1)/2, 1), maxPoints)
			}
			return maxPoints
		}
		src := &source{text: "- " + strings.Join(points, "\n\n- ")}
		err := s.model.sweep(src, s.model.condensing, most, func(r reply) error {
			s.unsupported = append(s.unsupported, r.unsupported...)
			if len(r.lines) == 0 {
				r.lines, s.uncondensed = listed(r.part), true
			}
			fewer = append(fewer, first(r.lines, most(r.part))...)
			return nil
		})
		if err != nil {
			return nil, err
		}
		s.run.Logf("level %d: %d points from %d", level, len(fewer), len(points))
		if len(fewer) >= len(points) {
			// The window holds only one at a time.
			fewer, s.uncondensed = first(fewer, maxPoints), true
		}
		points = distinct(fewer)
	}
	return points, nil
}

// toppedUp adds the most needed facts to a list that is too short, first those that it lacks.
func (s *summarizer) toppedUp(points []string) []string {
	if len(points) >= minPoints {
		return points
	}
	for _, facts := range [][]fact{lacking(s.facts, points), s.facts} {
		for _, f := range mostNeeded(facts, minPoints) {
			points = append(points, f.text)
		}
	}
	return first(distinct(points), minPoints)
}

// mostNeeded takes the first fact of every part before the second of any.
func mostNeeded(facts []fact, count int) []fact {
	return first(slices.SortedStableFunc(slices.Values(facts), func(a, b fact) int { return cmp.Compare(a.rank, b.rank) }), count)
}

func first[T any](items []T, count int) []T { return items[:min(len(items), count)] }
