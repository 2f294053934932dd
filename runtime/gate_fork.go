package runtime

import (
	"encoding/json"
	"slices"

	"github.com/airlock/airlock/abi"
)

// keepForForks holds on to a model call, for an agent that may fork. The host's own
// copy is what was sent, byte for byte, and needs no second trip through the guest.
func (g *gate) keepForForks(chat abi.Chat, reply abi.Message) error {
	if !g.mayFork() {
		return nil
	}
	if last := g.dialogue.last; last != nil {
		g.unhold(chatSize(last))
	}
	reply.Role = abi.RoleAssistant
	chat.Messages = append(slices.Clip(chat.Messages), reply)
	g.dialogue.last = &chat
	return g.hold(chatSize(&chat))
}

func (g *gate) fork() (_ *abi.Chat, echoes map[string]json.RawMessage, _ error) {
	last := g.dialogue.last
	if last == nil {
		return nil, nil, abi.Errorf(abi.BadRequest, "this agent has made no model call, so it has no history to fork")
	}
	echoes = map[string]json.RawMessage{}
	for _, message := range last.Messages {
		if len(message.ToolCalls) == 0 {
			continue
		}
		id := message.ToolCalls[0].ID
		if echo := g.dialogue.echoes[echoKey{g.runtime.model(last.Model), id}]; echo != nil {
			echoes[id] = echo
		}
	}
	return last, echoes, nil
}

func (g *gate) inheritEchoes() {
	for id, echo := range g.spec.Echoes {
		g.dialogue.setEcho(echoKey{g.runtime.model(g.spec.Fork.Model), id}, echo)
	}
}

// chatSize is about what a decoded chat takes on the host's heap.
func chatSize(chat *abi.Chat) int64 {
	const item = 96
	size := len(chat.Model)
	for _, message := range chat.Messages {
		size += item + len(message.Content) + len(message.ToolCallID)
		for _, call := range message.ToolCalls {
			size += item + len(call.ID) + len(call.Name) + len(call.Arguments)
		}
	}
	for _, tool := range chat.Tools {
		size += item + len(tool.Name) + len(tool.Description) + len(tool.Parameters)
	}
	if format := chat.ResponseFormat; format != nil && format.JSONSchema != nil {
		size += len(format.JSONSchema.Name) + len(format.JSONSchema.Schema)
	}
	return int64(size)
}
