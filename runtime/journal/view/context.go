package view

import (
	"hash/maphash"
	"slices"

	"github.com/airlock/airlock/abi"
)

// Context compares a model call with the one before it in its conversation. A
// call that opens as no recent one did is compared with the last of all.
type Context struct {
	// Since is the frame of that call. The first call has none.
	Since     *int `json:"since,omitempty"`
	Messages  int  `json:"messages"`
	New       int  `json:"new"`
	Compacted int  `json:"compacted"`
	Edited    int  `json:"edited"`
	Dropped   int  `json:"dropped"`
	// ToolsChanged says that the tool definitions differ.
	ToolsChanged bool `json:"tools_changed,omitempty"`
}

// A Change says how a message stands to the earlier call.
type Change struct {
	// Kind is "kept", "new", or for an earlier message in another form, "compacted"
	// if it is shorter and "edited" if not.
	Kind string `json:"change"`
	// Was is that earlier form.
	Was *Message `json:"was,omitempty"`
}

const kept = "kept"

// A Message stands for one of the earlier call's.
type Message struct {
	Index int    `json:"index"`
	Role  string `json:"role"`
	Bytes int    `json:"bytes"`
	Start string `json:"start"`

	// sum covers all of it, and identity what survives compaction.
	sum, identity uint64
}

type comparison struct {
	*Context
	changes []Change
	dropped []Message
}

type call struct {
	seq      int
	messages []Message
	tools    uint64
}

// history holds the last call of each recent conversation, since an agent may
// step aside, as to ask for a summary. The latest is last.
type history []call

const recentConversations = 8

func (h *history) add(seq int, chat *abi.Chat) comparison {
	now := call{seq: seq}
	for i, message := range chat.Messages {
		now.messages = append(now.messages, standIn(i, message))
	}
	for _, tool := range chat.Tools {
		now.tools = sumOf(now.tools, tool.Name, tool.Description, string(tool.Parameters))
	}
	var before *call
	if same := slices.IndexFunc(*h, func(c call) bool { return c.messages[0].sum == now.messages[0].sum }); same >= 0 {
		before = new((*h)[same])
		*h = slices.Delete(*h, same, same+1)
	} else if len(*h) > 0 {
		before = new((*h)[len(*h)-1])
	}
	*h = append((*h)[max(len(*h)-recentConversations+1, 0):], now)
	if before == nil {
		return compare(nil, now.messages)
	}
	compared := compare(before.messages, now.messages)
	compared.Since, compared.ToolsChanged = new(before.seq), before.tools != now.tools
	return compared
}

func compare(before, now []Message) comparison {
	c := comparison{Context: &Context{Messages: len(now)}, changes: make([]Change, len(now))}
	taken := make([]bool, len(before))
	// pair matches the messages that are left, in order, where their keys agree.
	pair := func(key func(Message) uint64, change func(was, is Message) Change) {
		waiting := map[uint64][]int{}
		for i, was := range before {
			if !taken[i] {
				waiting[key(was)] = append(waiting[key(was)], i)
			}
		}
		for i, is := range now {
			if queue := waiting[key(is)]; c.changes[i].Kind == "" && len(queue) > 0 {
				c.changes[i], taken[queue[0]], waiting[key(is)] = change(before[queue[0]], is), true, queue[1:]
			}
		}
	}
	pair(func(m Message) uint64 { return m.sum }, func(_, _ Message) Change { return Change{Kind: kept} })
	pair(func(m Message) uint64 { return m.identity }, func(was, is Message) Change {
		if is.Bytes < was.Bytes {
			c.Compacted++
			return Change{"compacted", &was}
		}
		c.Edited++
		return Change{"edited", &was}
	})
	for i := range c.changes {
		if c.changes[i].Kind == "" {
			c.changes[i].Kind = "new"
			c.New++
		}
	}
	for i, was := range before {
		if !taken[i] {
			c.dropped = append(c.dropped, was)
		}
	}
	c.Dropped = len(c.dropped)
	return c
}

// openingBytes of a message tell it apart where no tool call's id does.
const openingBytes = 24

func standIn(index int, message abi.Message) Message {
	m := Message{Index: index, Role: message.Role, Bytes: len(message.Content), Start: preview(message.Content)}
	m.identity = sumOf(0, message.Role, message.ToolCallID)
	m.sum = sumOf(m.identity, message.Content)
	for _, call := range message.ToolCalls {
		m.identity, m.sum = sumOf(m.identity, call.ID, call.Name), sumOf(m.sum, call.ID, call.Name, call.Arguments)
		if m.Bytes += len(call.Arguments); m.Start == "" {
			m.Start = preview(call.Name + " " + call.Arguments)
		}
	}
	if message.ToolCallID == "" && len(message.ToolCalls) == 0 {
		m.identity = sumOf(m.identity, message.Content[:min(len(message.Content), openingBytes)])
	}
	return m
}

var seed = maphash.MakeSeed()

func sumOf(sum uint64, texts ...string) uint64 {
	for _, text := range texts {
		sum = maphash.Comparable(seed, [2]uint64{sum, maphash.String(seed, text)})
	}
	return sum
}
