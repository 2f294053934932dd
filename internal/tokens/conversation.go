package tokens

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"sync"
	"unsafe"

	"github.com/airlock/airlock/abi"
)

// The tokens that OpenAI's chat format spends around the texts. The first two
// are documented. The format of the rest is not, so they err on the high side.
const (
	replyFraming   = 3
	messageFraming = 4 // with the role
	callFraming    = 8
	toolsFraming   = 16
	toolFraming    = 8
	formatFraming  = 16
)

// maxRemembered holds a conversation's texts, its blocks and a preamble to under 1 MiB each.
const maxRemembered = 4096

// A Count is the size of a prompt.
type Count struct {
	// Plain is our own count.
	Plain int64
	// Reserve is what the server is not expected to exceed, and never less than
	// Plain. It is Plain itself for an exact model, unless the counter is strict.
	Reserve int64

	tally tally
}

// A Conversation counts one agent's prompts. Each mostly repeats the one
// before, so it remembers the texts that it has counted.
type Conversation struct {
	counter *Counter

	// mu is for Text, which a model may call whenever it likes.
	mu    sync.Mutex
	known map[digest]remembered
	turn  uint64
	// blocks stand for the last prompt's texts that known had no room for.
	blocks map[digest]tally
	share  *share
}

// A digest is a cryptographic hash because a guest that found a collision
// could pass a long text off as a short one.
type digest [sha256.Size]byte

// digestOf spares a copy of each text. The hash only reads it.
func digestOf(text string) digest {
	return sha256.Sum256(unsafe.Slice(unsafe.StringData(text), len(text)))
}

type remembered struct {
	size     tally
	lastTurn uint64
}

// Conversation returns a conversation that has seen nothing yet.
func (c *Counter) Conversation() *Conversation {
	return &Conversation{counter: c, known: map[digest]remembered{}}
}

// Text is [Counter.Text], but only hashes a text that was in a prompt.
func (c *Conversation) Text(text string) int64 {
	key := digestOf(text)
	c.mu.Lock()
	entry, known := c.known[key]
	c.mu.Unlock()
	if known {
		return entry.size.tokens()
	}
	return c.counter.Text(text)
}

// Prompt counts all that a chat request sends: messages, tool calls, tool
// definitions, the response format, and the echoes, which are keyed by index
// into the messages.
//
// Unless work is nil, Prompt calls it before each part of new text, of at most
// 16 KiB, and returns its first error. Text seen before is only hashed. What is new
// depends on this conversation's earlier prompts alone, since work sets a run's fuel.
func (c *Conversation) Prompt(chat abi.Chat, echoes map[int]json.RawMessage, work func(bytes int64) error) (Count, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.turn++
	defer c.makeRoom()

	p := pass{Conversation: c, work: work}
	p.add(nil, replyFraming)
	items := int64(len(chat.Messages) + len(chat.Tools))
	for i, message := range chat.Messages {
		shared := c.share.forMessage(i, message.Role)
		p.add(shared, messageFraming, message.Content, message.ToolCallID, string(echoes[i]))
		for _, call := range message.ToolCalls {
			p.add(shared, callFraming, call.ID, call.Name, call.Arguments)
			items++
		}
	}
	if len(chat.Tools) > 0 {
		p.add(nil, toolsFraming)
	}
	for _, tool := range chat.Tools {
		p.add(c.share, toolFraming, tool.Name, tool.Description, string(tool.Parameters))
	}
	if format := chat.ResponseFormat; format != nil && format.Type != "text" {
		p.add(nil, formatFraming)
		if format.JSONSchema != nil {
			p.add(nil, 0, format.JSONSchema.Name, string(format.JSONSchema.Schema))
		}
	}
	if p.endBlock(); p.err != nil {
		return Count{}, p.err
	}
	c.blocks = p.usedBlocks
	reserve := c.counter.reserve(p.total, items, len(chat.Tools) > 0)
	return Count{Plain: p.total.tokens(), Reserve: reserve, tally: p.total}, nil
}

// makeRoom forgets, once memory is full, what the last prompt did not use.
// Evicting during a prompt would drop each text just before it is needed again.
func (c *Conversation) makeRoom() {
	if len(c.known) >= maxRemembered {
		maps.DeleteFunc(c.known, func(_ digest, entry remembered) bool {
			return entry.lastTurn != c.turn
		})
	}
}
