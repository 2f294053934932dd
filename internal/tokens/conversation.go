package tokens

import (
	"crypto/sha256"
	"encoding/json"
	"maps"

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

// maxRemembered holds a conversation's memory to about 1 MiB.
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
// before, so it remembers the texts that it has counted. It is not safe for
// concurrent use.
type Conversation struct {
	counter *Counter
	// The key is a cryptographic hash because a guest that found a collision
	// could pass a long text off as a short one.
	known map[[sha256.Size]byte]remembered
	turn  uint64
}

type remembered struct {
	size     tally
	lastTurn uint64
}

// Conversation returns a conversation that has seen nothing yet.
func (c *Counter) Conversation() *Conversation {
	return &Conversation{counter: c, known: map[[sha256.Size]byte]remembered{}}
}

// Prompt counts all that a chat request sends: messages, tool calls, tool
// definitions, the response format, and the echoes, which are keyed by index
// into the messages.
//
// Unless work is nil, Prompt calls it before each part of new text, of at most
// 16 KiB, and returns its first error. Text seen before is only hashed.
func (c *Conversation) Prompt(chat abi.Chat, echoes map[int]json.RawMessage, work func(bytes int64) error) (Count, error) {
	c.turn++
	defer c.makeRoom()

	var total tally
	var err error
	add := func(framing int64, texts ...string) {
		total.byKind[kindASCII] += framing
		for _, text := range texts {
			if err == nil && text != "" {
				var size tally
				size, err = c.text(text, work)
				total.add(size)
			}
		}
	}

	add(replyFraming)
	items := int64(len(chat.Messages) + len(chat.Tools))
	for i, message := range chat.Messages {
		add(messageFraming, message.Content, message.ToolCallID, string(echoes[i]))
		for _, call := range message.ToolCalls {
			add(callFraming, call.ID, call.Name, call.Arguments)
			items++
		}
	}
	if len(chat.Tools) > 0 {
		add(toolsFraming)
	}
	for _, tool := range chat.Tools {
		add(toolFraming, tool.Name, tool.Description, string(tool.Parameters))
	}
	if format := chat.ResponseFormat; format != nil && format.Type != "text" {
		add(formatFraming)
		if format.JSONSchema != nil {
			add(0, format.JSONSchema.Name, string(format.JSONSchema.Schema))
		}
	}
	if err != nil {
		return Count{}, err
	}
	reserve := c.counter.reserve(total, items, len(chat.Tools) > 0)
	return Count{Plain: total.tokens(), Reserve: reserve, tally: total}, nil
}

func (c *Conversation) text(text string, work func(int64) error) (tally, error) {
	key := sha256.Sum256([]byte(text))
	entry, known := c.known[key]
	if !known {
		for part := range parts(text) {
			if work != nil {
				if err := work(int64(len(part))); err != nil {
					return tally{}, err
				}
			}
			entry.size.add(c.counter.table().count(part))
		}
	}
	if known || len(c.known) < maxRemembered {
		entry.lastTurn = c.turn
		c.known[key] = entry
	}
	return entry.size, nil
}

// makeRoom forgets, once memory is full, what the last prompt did not use.
// Evicting during a prompt would drop each text just before it is needed again.
func (c *Conversation) makeRoom() {
	if len(c.known) >= maxRemembered {
		maps.DeleteFunc(c.known, func(_ [sha256.Size]byte, entry remembered) bool {
			return entry.lastTurn != c.turn
		})
	}
}
