package openai

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
)

// maxCallIDBytes leaves room for the gateways that pack a signature into an id.
const maxCallIDBytes = 8 << 10

// toolCalls joins the fragments of a reply's tool calls. Servers may leave out
// the index or the id, give every call the same one, or repeat the name.
type toolCalls struct {
	all     []*toolCall
	byIndex map[int]*toolCall
}

type toolCall struct {
	id              string
	name, arguments []byte
	nesting         nesting
	extraContent    rawValue
}

// add takes in one fragment, and returns the output that was new in it.
func (t *toolCalls) add(f callFragment) (string, error) {
	name, arguments := f.Function.Name, f.Function.Arguments.text()
	call := t.continued(f)
	if call == nil || call.endsBefore(f, arguments) {
		if len(t.all) == maxListLength {
			return "", &malformedError{problem: fmt.Sprintf("sent more than %d tool calls in one reply", maxListLength)}
		}
		call = &toolCall{}
		t.all = append(t.all, call)
		if t.byIndex == nil {
			t.byIndex = map[int]*toolCall{}
		}
		if f.Index != nil {
			t.byIndex[*f.Index] = call
		}
	}

	if name == string(call.name) {
		name = ""
	}
	call.id = cmp.Or(call.id, f.ID)
	call.name = append(call.name, name...)
	call.arguments = append(call.arguments, arguments...)
	call.nesting.scan(arguments)
	if f.ExtraContent != nil {
		call.extraContent = f.ExtraContent
	}
	return name + arguments, nil
}

// continued returns the call to which f seems to belong.
func (t *toolCalls) continued(f callFragment) *toolCall {
	if f.Index != nil {
		return t.byIndex[*f.Index]
	}
	for _, call := range slices.Backward(t.all) {
		if f.ID != "" && call.id == f.ID {
			return call
		}
	}
	if len(t.all) == 0 {
		return nil
	}
	return t.all[len(t.all)-1]
}

// endsBefore reports whether f starts another call in c's place.
func (c *toolCall) endsBefore(f callFragment, arguments string) bool {
	switch name := f.Function.Name; {
	case name == "" || len(c.name) == 0:
		return false
	case f.ID != "" && c.id != "" && f.ID != c.id:
		return true
	case name != string(c.name):
		// Before any arguments, it may be the rest of the name.
		return f.Index == nil || len(c.arguments) > 0 || arguments != ""
	}
	return c.nesting.closed && (f.Index == nil || strings.TrimSpace(arguments) != "")
}

func (t *toolCalls) anyNameless() bool {
	return slices.ContainsFunc(t.all, func(call *toolCall) bool { return len(call.name) == 0 })
}

// finish returns the calls, each with an id that is unique in the conversation.
func (t *toolCalls) finish(history []abi.Message) []abi.ToolCall {
	if len(t.all) == 0 {
		return nil
	}
	taken := map[string]bool{"": true}
	for _, message := range history {
		taken[message.ToolCallID] = true
		for _, call := range message.ToolCalls {
			taken[call.ID] = true
		}
	}
	calls := make([]abi.ToolCall, len(t.all))
	serial := 0
	for i, call := range t.all {
		id := call.id
		for taken[id] || len(id) > maxCallIDBytes {
			serial++
			id = fmt.Sprintf("call%05d", serial) // Mistral takes only nine letters and digits.
		}
		taken[id] = true
		calls[i] = abi.ToolCall{ID: id, Name: string(call.name), Arguments: string(call.arguments)}
	}
	return calls
}

// nesting follows JSON as it arrives, to see an object close without parsing
// the text again for each fragment.
type nesting struct {
	depth                     int
	inString, escaped, closed bool
}

func (n *nesting) scan(text string) {
	for _, b := range []byte(text) {
		switch {
		case n.escaped:
			n.escaped = false
		case b == '"':
			n.inString = !n.inString
		case n.inString:
			n.escaped = b == '\\'
		case b == '{':
			n.depth++
			n.closed = false
		case b == '}':
			n.depth--
			n.closed = n.depth == 0
		}
	}
}
