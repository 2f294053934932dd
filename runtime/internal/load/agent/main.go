// Agent puts its input to the model, and concludes with the reply.
package main

import "github.com/airlock/airlock/guests/sdk"

func init() {
	sdk.Handle(func(run *sdk.Run, question string) (string, error) { return run.Prompt("", question) })
}

func main() {}
