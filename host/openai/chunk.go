package openai

import (
	"encoding/json"
	"fmt"
)

// maxListLength bounds the tool calls of a reply, and each list in an event.
const maxListLength = 256

// A chunk is one event of a stream, or a whole completion. go-openai's own type
// drops the vendors' fields, and cannot tell missing numbers from zeros.
type chunk struct {
	// One choice is asked for, and an array discards any others.
	Choices     [1]*choice `json:"choices"`
	Usage       rawValue   `json:"usage"`
	Fingerprint string     `json:"system_fingerprint"`

	Error   rawValue `json:"error"`
	Message rawValue `json:"message"`
	Detail  rawValue `json:"detail"`
}

func (c *chunk) isError() bool {
	return c.Error != nil || c.Choices[0] == nil && (c.Message != nil || c.Detail != nil)
}

type choice struct {
	Delta        *delta `json:"delta"`
	Message      *delta `json:"message"`
	FinishReason string `json:"finish_reason"`
}

type delta struct {
	Content          content            `json:"content"`
	Refusal          string             `json:"refusal"`
	ReasoningContent *string            `json:"reasoning_content"`
	Reasoning        string             `json:"reasoning"`
	ToolCalls        list[callFragment] `json:"tool_calls"`
	ExtraContent     rawValue           `json:"extra_content"`
}

type callFragment struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name string `json:"name"`
		// Arguments should be a string, but some servers send the object itself.
		Arguments rawValue `json:"arguments"`
	} `json:"function"`
	ExtraContent rawValue `json:"extra_content"`
}

// A rawValue is undecoded JSON. It is nil if the value is absent or null.
type rawValue []byte

func (v *rawValue) UnmarshalJSON(data []byte) error {
	if string(data) != "null" {
		*v = append(rawValue(nil), data...)
	}
	return nil
}

// text returns a string's content, and any other value as it was written.
func (v rawValue) text() string {
	var text string
	if json.Unmarshal(v, &text) != nil {
		return string(v)
	}
	return text
}

// A list is a slice whose length is checked before its memory is spent.
type list[T any] []T

func (l *list[T]) UnmarshalJSON(data []byte) error {
	var items [maxListLength + 1]*T
	if err := json.Unmarshal(data, &items); err != nil {
		return err
	}
	if items[maxListLength] != nil {
		return fmt.Errorf("a list has more than %d items", maxListLength)
	}
	for _, item := range &items {
		if item != nil {
			*l = append(*l, *item)
		}
	}
	return nil
}

// content is a string or, from Mistral and some gateways, a list of parts.
type content struct{ text, thinking []byte }

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		var text string
		err := json.Unmarshal(data, &text)
		c.text = []byte(text)
		return err
	}
	var parts list[struct {
		Type     string                      `json:"type"`
		Text     string                      `json:"text"`
		Thinking list[struct{ Text string }] `json:"thinking"`
	}]
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	for _, part := range parts {
		if part.Type != "text" && part.Type != "thinking" {
			return fmt.Errorf("content of type %q is not text", part.Type)
		}
		c.text = append(c.text, part.Text...)
		for _, thought := range part.Thinking {
			c.thinking = append(c.thinking, thought.Text...)
		}
	}
	return nil
}
