package evidence

import (
	"slices"
	"strings"
)

// The automaton is slow by the byte, and has no fuel of its own. So it serves only in
// place of searches that would have taken as long, and those are paid for.
const (
	manyQuotes = 64
	longText   = 8 << 10
	// openingBytes is how much of a quote it holds, which bounds its memory.
	openingBytes = 32
)

// Quotes are sought in one text after another. Where there are many, an Aho–Corasick automaton
// finds the openings of all in one pass, so the time is not their number times the text.
type Quotes struct {
	all  []string
	text string
	// scanned says that the automaton has read text, in the last of so many passes.
	scanned bool
	pass    int

	states []state
	// first has the children of state 0, which most bytes come back to.
	first [256]int32
	// opened has the state of each quote's opening.
	opened map[string]int32
}

// A state stands for the start of some quote. State 0 is the empty start, and no state's child.
type state struct {
	label          byte
	child, sibling int32
	// fallback is the state of the longest proper suffix that has one.
	fallback int32
	// end is where it first ended in the text of that pass.
	pass, end int
}

// NewQuotes keeps the slice.
func NewQuotes(quotes []string) *Quotes { return &Quotes{all: quotes} }

func opening(quote string) string { return quote[:min(len(quote), openingBytes)] }

func (q *Quotes) build() {
	type growing struct {
		opening string
		at      int32
	}
	open, size := make([]growing, len(q.all)), 1
	for i, quote := range q.all {
		open[i].opening = opening(respaced(quote))
		size += len(open[i].opening)
	}
	q.states, q.opened = make([]state, 1, size), make(map[string]int32, len(open))
	// All grow together, so that each new state's fallback is there already.
	for length := 0; len(open) > 0; length++ {
		for i, g := range open {
			if length == len(g.opening) {
				q.opened[g.opening] = g.at
			} else {
				open[i].at = q.extend(g.at, g.opening[length])
			}
		}
		open = slices.DeleteFunc(open, func(g growing) bool { return length == len(g.opening) })
	}
}

func (q *Quotes) extend(parent int32, label byte) int32 {
	if child := q.follow(parent, label); child != 0 {
		return child
	}
	added := state{label: label, sibling: q.states[parent].child}
	if parent == 0 {
		q.first[label] = int32(len(q.states))
	} else {
		added.fallback = q.step(q.states[parent].fallback, label)
	}
	q.states[parent].child = int32(len(q.states))
	q.states = append(q.states, added)
	return q.states[parent].child
}

// follow returns 0 if there is no such child.
func (q *Quotes) follow(parent int32, label byte) int32 {
	if parent == 0 {
		return q.first[label]
	}
	child := q.states[parent].child
	for child != 0 && q.states[child].label != label {
		child = q.states[child].sibling
	}
	return child
}

func (q *Quotes) step(at int32, label byte) int32 {
	for ; ; at = q.states[at].fallback {
		if next := q.follow(at, label); next != 0 || at == 0 {
			return next
		}
	}
}

// read makes text the one that index looks in, for so many of the quotes.
func (q *Quotes) read(text string, sought int) {
	if q.text, q.scanned = text, sought >= manyQuotes && len(text) >= longText; !q.scanned {
		return
	}
	if q.states == nil {
		q.build()
	}
	q.pass++
	var at int32
	for i := range len(text) {
		at = q.step(at, text[i])
		// The suffixes of a state that has been seen have been seen too.
		for s := &q.states[at]; s.pass != q.pass; s = &q.states[s.fallback] {
			s.pass, s.end = q.pass, i+1
		}
	}
}

// index returns the offset at which one of the quotes first occurs, or -1.
func (q *Quotes) index(quote string) int {
	from := 0
	if at := q.opened[opening(quote)]; q.scanned && at != 0 {
		if q.states[at].pass != q.pass {
			return -1
		}
		from = q.states[at].end - len(opening(quote))
	}
	if at := strings.Index(q.text[from:], quote); at >= 0 {
		return from + at
	}
	return -1
}
