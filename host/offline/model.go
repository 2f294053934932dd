// Package offline is the model that serves when none is configured. It is no
// language model: it ranks the prompt's sentences against the prompt's question
// with BM25, and answers with the best of them, word for word.
//
// The last user message holds the text to search and ends with its questions:
//
//	The ferry leaves at nine. Tickets cost four euros.
//
//	Questions:
//	1. When does the ferry leave?
//	2. Who built the bridge?
//
// What users and tools said in earlier messages is searched too.
// The answer has up to two lines for each question, the best first, and none
// for a question without a relevant sentence. With no line at all, it is NONE.
//
//  1. The ferry leaves at nine.
//
// A last line "Question: …" is answered in the same way, without numbers. In any
// other prompt the question is the last sentence that ends in a question mark,
// or else the last line, and the text is what else users and tools have said.
//
// A summary of up to 99 points is asked for like this, with or without a focus:
//
//	The ferry leaves at nine. Tickets cost four euros.
//
//	Focus:
//	- ticket prices
//	Summarise in at most 10 points.
//
// The answer is a list of whole sentences, as many as the cap has room for: first
// those that match a line of the focus, then those most typical of the text.
//
// It matches words, so it finds neither synonyms nor translations.
package offline

import (
	"context"
	"fmt"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// Name is the model's name in results and in the price list.
const Name = "offline-bm25"

// New returns the offline model. The same prompt always gets the same answer.
func New() host.Model { return model{} }

type model struct{}

func (model) Name() string { return Name }

func (model) Complete(ctx context.Context, prompt host.Prompt) (host.Completion, error) {
	if len(prompt.Tools) > 0 {
		return host.Completion{}, refuse("call tools")
	}
	if format := prompt.ResponseFormat; format != nil && format.Type != "text" {
		return host.Completion{}, refuse("write JSON")
	}
	var text string
	var reason abi.FinishReason
	if t := parse(ctx, prompt.Messages); t.points > 0 {
		text, reason = writeSummary(ctx, summarise(ctx, t), prompt.MaxTokens, prompt.Count)
	} else {
		text, reason = write(ctx, search(ctx, t), prompt.MaxTokens, prompt.Count)
	}
	if err := ctx.Err(); err != nil {
		return host.Completion{}, err
	}
	return host.Completion{Message: abi.Message{Role: abi.RoleAssistant, Content: text}, FinishReason: reason}, nil
}

func refuse(ability string) error {
	return &host.ModelError{
		Message: fmt.Sprintf("%s only ranks sentences and cannot %s; this agent needs a real, tool-calling model: "+
			"name one with --model, and set --base-url or OPENAI_API_KEY", Name, ability),
		Setting:  "model",
		Unbilled: true,
	}
}
