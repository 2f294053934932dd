package evidence

import (
	"slices"
	"strings"
)

const (
	// manyQuotes is about where one pass of the automaton is quicker than a search for each.
	manyQuotes = 64
	// maxStates bounds its memory. It is four times what a result holds by default.
	maxStates = 1 << 20
)

// Quotes are sought in one text after another. Where there are many, an Aho–Corasick
// automaton finds all in one pass, so the time is not their number times the text.
type Quotes struct {
	text string
	// pass counts the texts so far.
	pass   int
	states []state
	// whole has the state of each quote.
	whole map[string]int32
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

// NewQuotes takes time that is linear in the quotes.
func NewQuotes(quotes []string) *Quotes {
	q := new(Quotes)
	if len(quotes) < manyQuotes {
		return q
	}
	type growing struct {
		quote string
		at    int32
	}
	open, size := make([]growing, len(quotes)), 1
	for i, quote := range quotes {
		open[i].quote = respaced(quote)
		size += len(open[i].quote)
	}
	if size > maxStates {
		return q
	}
	q.states, q.whole = make([]state, 1, size), make(map[string]int32, len(quotes))
	// All quotes grow together, so that each new state's fallback is there already.
	for length := 0; len(open) > 0; length++ {
		for i, g := range open {
			if length == len(g.quote) {
				q.whole[g.quote] = g.at
			} else {
				open[i].at = q.extend(g.at, g.quote[length])
			}
		}
		open = slices.DeleteFunc(open, func(g growing) bool { return length == len(g.quote) })
	}
	return q
}

func (q *Quotes) extend(parent int32, label byte) int32 {
	if child := q.follow(parent, label); child != 0 {
		return child
	}
	added := state{label: label, sibling: q.states[parent].child}
	if parent != 0 {
		added.fallback = q.step(q.states[parent].fallback, label)
	}
	q.states[parent].child = int32(len(q.states))
	q.states = append(q.states, added)
	return q.states[parent].child
}

// follow returns 0 if there is no such child.
func (q *Quotes) follow(parent int32, label byte) int32 {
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

// read makes text the one that index looks in.
func (q *Quotes) read(text string) {
	q.text = text
	if q.pass++; q.states == nil {
		return
	}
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
	at := q.whole[quote]
	switch {
	case at == 0:
		return strings.Index(q.text, quote)
	case q.states[at].pass != q.pass:
		return -1
	}
	return q.states[at].end - len(quote)
}
