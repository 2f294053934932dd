package sample

import (
	"fmt"
	"hash/crc32"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

// A Conversation writes what an agent's loop does: each turn counts its history,
// sends it, and calls a tool whose reply then joins it.
type Conversation struct {
	journal  journal.Journal
	Writer   journal.Writer
	seq      int
	Messages []byte
	// Requests holds a checksum of each, as all of them would fill the memory.
	Requests []uint32
	// Fresh counts the bytes of new text.
	Fresh int
}

func (c *Conversation) frame(t testing.TB, request []byte, outcome journal.Outcome) {
	NoError(t, c.journal.Intend(t.Context(), c.Writer, c.seq, journal.Intent{Request: request}), c.journal.Conclude(t.Context(), c.Writer, c.seq, outcome))
	c.seq, c.Requests = c.seq+1, append(c.Requests, crc32.ChecksumIEEE(request))
}

func (c *Conversation) request(op abi.Op) []byte {
	return fmt.Appendf(nil, `{"op":%q,"messages":[%s],"max_tokens":%d,"tools":[{"name":"Read","description":%q}]}`, op, c.Messages, 9000-c.seq, Prose(0, 1500))
}

func (c *Conversation) turn(t testing.TB, size int) {
	thought, read := Prose(uint64(c.seq+1), size/10), Prose(uint64(c.seq+2), size-size/10)
	c.frame(t, c.request(abi.OpCount), journal.Outcome{Reply: []byte(`{"ok":{"tokens":1}}`)})
	c.frame(t, c.request(abi.OpChat), journal.Outcome{Reply: fmt.Appendf(nil, `{"ok":{"message":{"content":%q}}}`, thought)})
	c.frame(t, []byte(`{"op":"tool","name":"Read"}`), journal.Outcome{
		Reply: fmt.Appendf(nil, `{"ok":{"text":%q}}`, read), Sources: []host.Source{{Name: "a.md", Text: string(read)}},
	})
	c.Messages = fmt.Appendf(c.Messages, `{"role":"assistant","content":%q},{"role":"tool","content":%q},`, thought, read)
	c.Fresh += size
}

// Converse begins a record, and takes turns with that much new text in each.
func Converse(t testing.TB, j journal.Journal, start journal.Start, turns, size int) *Conversation {
	c := &Conversation{journal: j, Writer: Begin(t, j, start)}
	for range turns {
		c.turn(t, size)
	}
	return c
}

// BytesOf returns what a run takes.
func BytesOf(t testing.TB, s store.Store, run string) int64 {
	summary, err := s.Run(t.Context(), run)
	NoError(t, err)
	return summary.Bytes
}
