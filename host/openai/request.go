package openai

import (
	"encoding/json"
	"errors"
	"io"
	"math"

	goopenai "github.com/sashabaranov/go-openai"

	"github.com/airlock/airlock/host"
)

// A request is a prompt in the server's terms.
type request struct {
	// standard is the part that go-openai encodes faithfully.
	standard goopenai.ChatCompletionRequest
	// head starts the body with the rest. go-openai omits zero values, has no field
	// for Gemini's signatures, and would refuse some settings if it saw the model's
	// name, whichever server has a model of that name.
	head []byte
	// guestBytes is how much of head can hold the guest's text.
	guestBytes int
	// optional lists the fields sent that a server may not know.
	optional []string
}

func newRequest(model string, prompt host.Prompt, fields fieldChoice) (*request, error) {
	if prompt.MaxTokens <= 0 {
		return nil, errors.New("it has no output cap")
	}
	head, err := encodeHead(model, prompt)
	if err != nil {
		return nil, err
	}
	r := &request{head: head, guestBytes: len(head), optional: []string{fields.capField}}
	if limit := int(min(prompt.MaxTokens, math.MaxInt32)); fields.capField == fieldMaxTokens {
		r.standard.MaxTokens = limit //nolint:staticcheck // Several servers know no other cap.
	} else {
		r.standard.MaxCompletionTokens = limit
	}
	if fields.streamOptions {
		r.standard.StreamOptions = &goopenai.StreamOptions{IncludeUsage: true}
		r.optional = append(r.optional, fieldStreamOptions)
	}
	if fields.temperature && prompt.Temperature != nil {
		if r.head, err = appendField(r.head, fieldTemperature, *prompt.Temperature); err != nil {
			return nil, err
		}
		r.optional = append(r.optional, fieldTemperature)
	}
	return r, nil
}

// amend joins the head with the body that go-openai made from r.standard.
func (r *request) amend(standard io.Reader) ([]byte, error) {
	var tail map[string]json.RawMessage
	if err := json.NewDecoder(standard).Decode(&tail); err != nil {
		return nil, err
	}
	delete(tail, "model")
	delete(tail, "messages")
	encoded, err := json.Marshal(tail)
	if err != nil {
		return nil, err
	}
	return append(append(r.head, ','), encoded[1:]...), nil
}
