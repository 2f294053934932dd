package secret

// A matcher finds many patterns in one pass, as an Aho–Corasick automaton.
type matcher struct {
	states []state
	// first holds the edges of state 0, where a search spends most of its time.
	first [256]int
}

// A state stands for a prefix of some pattern.
type state struct {
	edges []edge
	// fallback is the state of the longest proper suffix that has one.
	fallback int
	// longest is the length of the longest pattern, words aside, that ends here.
	longest int
	// words has bit n set if a pattern of n bytes, under wordBytes, ends here.
	words uint8
}

type edge struct {
	label byte
	to    int
}

func newMatcher(patterns []string) *matcher {
	m := &matcher{states: make([]state, 1)}
	for _, pattern := range patterns {
		m.insert(pattern)
	}
	var queue []int
	for _, e := range m.states[0].edges {
		m.first[e.label] = e.to
		queue = append(queue, e.to)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		parent := m.states[queue[0]]
		for _, e := range parent.edges {
			child := &m.states[e.to]
			child.fallback = m.step(parent.fallback, e.label)
			child.longest = max(child.longest, m.states[child.fallback].longest)
			child.words |= m.states[child.fallback].words
			queue = append(queue, e.to)
		}
	}
	return m
}

func (m *matcher) insert(pattern string) {
	at := 0
	for _, label := range []byte(pattern) {
		next := m.states[at].follow(label)
		if next == 0 {
			next = len(m.states)
			m.states = append(m.states, state{})
			m.states[at].edges = append(m.states[at].edges, edge{label, next})
		}
		at = next
	}
	if len(pattern) < wordBytes {
		m.states[at].words |= 1 << len(pattern)
	} else {
		m.states[at].longest = len(pattern)
	}
}

// follow returns 0 if there is no such edge.
func (s *state) follow(label byte) int {
	for _, e := range s.edges {
		if e.label == label {
			return e.to
		}
	}
	return 0
}

func (m *matcher) step(at int, label byte) int {
	for ; at != 0; at = m.states[at].fallback {
		if next := m.states[at].follow(label); next != 0 {
			return next
		}
	}
	return m.first[label]
}

// find returns the parts of text that patterns cover, in order and apart.
func (m *matcher) find(text string) (spans []span) {
	at := 0
	for end := 1; end <= len(text); end++ {
		at = m.step(at, text[end-1])
		s := &m.states[at]
		if s.longest > 0 {
			spans = extend(spans, span{end - s.longest, end})
		}
		for size := 1; s.words>>size != 0; size++ {
			if s.words>>size&1 != 0 && !inWord(text, end-size-1) && !inWord(text, end) {
				spans = extend(spans, span{end - size, end})
			}
		}
	}
	return spans
}

func inWord(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	b := text[i]
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}

// A span is text[start:end].
type span struct{ start, end int }

// extend adds a span that ends no earlier than the others, joining any that it touches.
func extend(spans []span, s span) []span {
	for len(spans) > 0 && spans[len(spans)-1].end >= s.start {
		s.start = min(s.start, spans[len(spans)-1].start)
		spans = spans[:len(spans)-1]
	}
	return append(spans, s)
}

func union(a, b []span) (both []span) {
	for len(a)+len(b) > 0 {
		if len(a) == 0 || len(b) > 0 && b[0].end < a[0].end {
			a, b = b, a
		}
		both, a = extend(both, a[0]), a[1:]
	}
	return both
}
