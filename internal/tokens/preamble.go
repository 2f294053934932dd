package tokens

import (
	"sync"

	"github.com/airlock/airlock/abi"
)

// A Preamble holds the sizes of what several conversations begin with: system
// messages, tool definitions and inherited history. It holds no text. The zero
// value is empty, and it is safe for concurrent use.
//
// A text that is found here is counted sooner, so whoever can time a count can
// confirm a guess at it. Share a circle only where that tells nobody anything.
type Preamble struct {
	mu    sync.Mutex
	sizes map[preambleKey]tally
}

type preambleKey struct {
	counter *Counter
	circle  string
	text    digest
}

// A share is one conversation's part in a preamble. A nil share finds and keeps nothing.
type share struct {
	*Preamble
	counter   *Counter
	circle    string
	inherited int
}

// Share has the conversation use p for its system messages, its tool definitions and its
// first inherited messages. It finds there only what others of the same circle have counted.
func (c *Conversation) Share(p *Preamble, circle string, inherited int) {
	c.share = &share{p, c.counter, circle, inherited}
}

// Shares reports whether Share has been called.
func (c *Conversation) Shares() bool { return c.share != nil }

// forMessage returns s only if it covers the message at index i.
func (s *share) forMessage(i int, role string) *share {
	if s != nil && (i < s.inherited || role == abi.RoleSystem) {
		return s
	}
	return nil
}

func (s *share) find(text digest) (size tally, found bool) {
	if s == nil {
		return tally{}, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	size, found = s.sizes[preambleKey{s.counter, s.circle, text}]
	return size, found
}

// keep favours the first texts, as those that all have in common come with the first prompt.
func (s *share) keep(text digest, size tally) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sizes == nil {
		s.sizes = map[preambleKey]tally{}
	}
	if len(s.sizes) < maxRemembered {
		s.sizes[preambleKey{s.counter, s.circle, text}] = size
	}
}
