// Embed runs a sandboxed agent that may use one tool, written in Go.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/build"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
)

func main() {
	ctx := context.Background()
	handbook := host.Func("handbook", "Returns the staff handbook.", func(context.Context, struct{}) (string, error) {
		return "The office opens at eight. Staff get 28 days of holiday. Parking is behind the building.", nil
	})
	airlock := must(runtime.New(runtime.Options{Tools: []host.Tool{handbook}}))
	defer airlock.Close()

	module := must(build.Go(ctx, "github.com/airlock/airlock/examples/embed/agent")) // or os.ReadFile("agent.wasm")
	agent := must(airlock.Load(ctx, module))
	result := must(airlock.Run(ctx, agent, abi.Brief{Goal: "How many days of holiday do staff get?"},
		runtime.RunOptions{Allow: []string{"handbook"}, Limits: abi.Limits{Tokens: 2000}}))
	fmt.Println(result.Status, "-", result.Conclusion)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
