package openai

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/bits"
	"strings"
	"unicode/utf8"

	goopenai "github.com/sashabaranov/go-openai"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// encodeHead writes a prompt as a JSON object that is not yet closed. Every call
// repeats the whole history, so messages go straight into the body, and only once.
func encodeHead(model string, prompt host.Prompt) (body []byte, err error) {
	body = appendText(make([]byte, 0, likelySize(prompt)), `{"model":`, model)
	body = append(body, `,"messages":[`...)
	for i := range prompt.Messages {
		if i > 0 {
			body = append(body, ',')
		}
		echoed, err := parseEcho(prompt.Echoes[i])
		if err != nil {
			return nil, fmt.Errorf("the echo of messages[%d]: %w", i, err)
		}
		body = appendMessage(body, &prompt.Messages[i], echoed)
	}
	body = append(body, ']')
	if len(prompt.Tools) > 0 {
		body, err = appendField(body, "tools", encodeTools(prompt.Tools))
	}
	if prompt.ResponseFormat != nil && err == nil {
		body, err = appendField(body, "response_format", prompt.ResponseFormat)
	}
	return body, err
}

// likelySize leaves room for the names of fields, and for some escapes.
func likelySize(prompt host.Prompt) int {
	size := 256
	for i, message := range prompt.Messages {
		size += 32 + len(message.Content) + 2*len(message.ToolCallID) + len(prompt.Echoes[i])
		for _, call := range message.ToolCalls {
			size += 96 + len(call.ID) + len(call.Name) + len(call.Arguments)
		}
	}
	for _, tool := range prompt.Tools {
		size += 96 + len(tool.Name) + len(tool.Description) + len(tool.Parameters)
	}
	return size + size/8
}

func appendMessage(body []byte, message *abi.Message, echoed echo) []byte {
	body = appendText(body, `{"role":`, message.Role)
	if len(message.ToolCalls) > 0 && message.Content == "" {
		// Beside tool calls, no text is null, as servers write it themselves.
		body = append(body, `,"content":null`...)
	} else {
		body = appendText(body, `,"content":`, message.Content)
	}
	if len(message.ToolCalls) > 0 {
		body = append(body, `,"tool_calls":[`...)
		for _, call := range message.ToolCalls {
			body = append(appendCall(body, call, echoed.Calls[call.ID]), ',')
		}
		body[len(body)-1] = ']'
	}
	if message.ToolCallID != "" {
		body = appendText(body, `,"tool_call_id":`, message.ToolCallID)
	}
	if echoed.ReasoningContent != nil {
		body = appendText(body, `,"reasoning_content":`, *echoed.ReasoningContent)
	}
	return closeWithExtra(body, echoed.ExtraContent)
}

func appendCall(body []byte, call abi.ToolCall, extra json.RawMessage) []byte {
	body = append(body, '{')
	if call.ID != "" {
		body = append(appendText(body, `"id":`, call.ID), ',')
	}
	body = append(body, `"type":"function","function":{`...)
	if call.Name != "" {
		body = append(appendText(body, `"name":`, call.Name), ',')
	}
	body = append(appendText(body, `"arguments":`, asObject(call.Arguments)), '}')
	return closeWithExtra(body, extra)
}

// closeWithExtra ends an object. extra came out of valid JSON.
func closeWithExtra(body []byte, extra json.RawMessage) []byte {
	if len(extra) > 0 {
		body = append(append(body, `,"extra_content":`...), extra...)
	}
	return append(body, '}')
}

func appendField(body []byte, name string, value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return append(append(appendText(body, ",", name), ':'), encoded...), nil
}

// appendText adds lead as it is, and then text as a JSON string.
func appendText(body []byte, lead, text string) []byte {
	body = append(append(body, lead...), '"')
	if !utf8.ValidString(text) {
		text = string([]rune(text)) // U+FFFD for each bad byte, as it was counted
	}
	for {
		n := literalBytes(text)
		if body = append(body, text[:n]...); n == len(text) {
			return append(body, '"')
		}
		switch c := text[n]; c {
		case '"', '\\':
			body = append(body, '\\', c)
		case '\n':
			body = append(body, `\n`...)
		case '\r':
			body = append(body, `\r`...)
		case '\t':
			body = append(body, `\t`...)
		default:
			body = append(body, '\\', 'u', '0', '0', '0'+c/16, "0123456789abcdef"[c%16])
		}
		text = text[n+1:]
	}
}

// literalBytes measures the start of text that needs no escape, eight bytes at a time.
func literalBytes(text string) (n int) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; n+8 <= len(text); n += 8 {
		word := binary.LittleEndian.Uint64([]byte(text[n : n+8]))
		// Each difference borrows first at the lowest byte that is sought.
		if found := ((word - ' '*ones) | ((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones)) &^ word & highs; found != 0 {
			return n + bits.TrailingZeros64(found)/8
		}
	}
	for n < len(text) && text[n] >= ' ' && text[n] != '"' && text[n] != '\\' {
		n++
	}
	return n
}

// asObject wraps arguments that are not a JSON object. Servers parse the calls
// in a history, and fail on the broken ones that they themselves produced.
func asObject(arguments string) string {
	trimmed := strings.TrimSpace(arguments)
	switch {
	case trimmed == "":
		return "{}"
	case trimmed[0] == '{' && json.Valid([]byte(arguments)):
		return arguments
	}
	quoted, _ := json.Marshal(arguments) // A string always encodes.
	return `{"invalid_arguments":` + string(quoted) + `}`
}

func encodeTools(defs []abi.ToolDef) []goopenai.Tool {
	tools := make([]goopenai.Tool, len(defs))
	for i, def := range defs {
		if len(def.Parameters) == 0 || string(def.Parameters) == "null" {
			def.Parameters = json.RawMessage(`{"type":"object","properties":{}}`)
		}
		tools[i] = goopenai.Tool{
			Type:     goopenai.ToolTypeFunction,
			Function: &goopenai.FunctionDefinition{Name: def.Name, Description: def.Description, Parameters: def.Parameters},
		}
	}
	return tools
}
