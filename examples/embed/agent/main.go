// Agent answers a question from the handbook tool.
package main

import "github.com/airlock/airlock/guests/sdk"

func init() { sdk.Handle(answer) }
func main() {}

func answer(run *sdk.Run, question string) (string, error) {
	handbook, err := run.Tool("handbook", nil)
	if err != nil {
		return "", err
	}
	return run.Prompt("Answer from the text, in one sentence.", handbook.Text+"\n\nQuestion: "+question)
}
