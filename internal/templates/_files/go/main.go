// This agent answers a question from its notes and from what is attached.
package main

import (
	"fmt"

	"github.com/airlock/airlock/guests/sdk"
)

const (
	instructions = "Answer from the text, in one sentence. If it does not say, answer NONE."
	notes        = "The ferry leaves at nine. A ticket costs four euros."
)

func init() { sdk.Handle(answer) }
func main() {}

func answer(run *sdk.Run, question string) (string, error) {
	text := notes
	for _, attached := range run.Brief.Resources {
		text += "\n\n" + attached.Content
	}
	// The offline model, too, understands a last line of this form.
	reply, err := run.Prompt(instructions, text+"\n\nQuestion: "+question)
	if err == nil && reply == "NONE" {
		return "", fmt.Errorf("%w in the notes", sdk.ErrNothingFound)
	}
	return reply, err
}
