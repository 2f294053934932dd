package loop

import (
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
)

// A turn is a message of the model's and the results of its tool calls, which
// servers want to see together or not at all. The loop's own remarks follow them.
type turn []abi.Message

// history is the conversation as the model sees it.
type history struct {
	// opening is the system prompt and the brief, which are never compacted.
	opening []abi.Message
	summary string
	turns   []turn
	// request is the user's latest message in a conversation, and requestTurn its
	// place in turns. That is negative once the turn has been summarised.
	request     string
	requestTurn int
}

func (h *history) add(t turn) { h.turns = append(h.turns, t) }

// hear starts a turn with a message of the user's.
func (h *history) hear(message string) {
	h.request, h.requestTurn = message, len(h.turns)
	h.add(turn{{Role: abi.RoleUser, Content: message}})
}

func (h *history) forget(turns int) {
	h.turns, h.requestTurn = h.turns[turns:], h.requestTurn-turns
}

// say adds a remark of the loop's to the last turn.
func (h *history) say(text string) {
	if len(h.turns) == 0 {
		h.add(nil)
	}
	last := &h.turns[len(h.turns)-1]
	*last = append(*last, abi.Message{Role: abi.RoleUser, Content: text})
}

func (h *history) messages() []abi.Message {
	messages := slices.Clone(h.opening)
	add := func(message abi.Message) {
		// Some chat templates refuse two user messages in a row.
		if last := &messages[len(messages)-1]; last.Role == abi.RoleUser && message.Role == abi.RoleUser {
			last.Content += "\n\n" + message.Content
		} else {
			messages = append(messages, message)
		}
	}
	if h.summary != "" {
		add(abi.Message{Role: abi.RoleUser, Content: "# Your work so far, in summary\n" + h.summary})
	}
	if h.request != "" && h.requestTurn < 0 {
		add(abi.Message{Role: abi.RoleUser, Content: "# The user's latest message\n" + h.request})
	}
	for _, t := range h.turns {
		for _, message := range t {
			add(message)
		}
	}
	return messages
}

// transcript is a turn as plain text, without the loop's remarks.
func (t turn) transcript() string {
	var text strings.Builder
	for i, message := range t {
		if (message.Role != abi.RoleUser || i == 0) && message.Content != "" {
			fmt.Fprintf(&text, "[%s] %s\n", message.Role, message.Content)
		}
		for _, call := range message.ToolCalls {
			fmt.Fprintf(&text, "[called %s] %s\n", call.Name, call.Arguments)
		}
	}
	return text.String()
}
