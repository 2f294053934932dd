package runtime_test

import (
	"context"
	"fmt"
	"os"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
)

// One agent finishes, and its run is replayed. The other never would, and is stopped.
func Example() {
	ctx := context.Background()
	airlock, err := runtime.New(runtime.Options{Journal: journal.NewMemory(64 << 20)})
	if err != nil {
		panic(err)
	}
	defer airlock.Close()

	// 'airlock build' makes such files from your own source.
	for _, file := range []string{"internal/guesttest/modules/finish.wasm", "internal/guesttest/overruns/spin.wasm"} {
		module, err := os.ReadFile(file)
		if err != nil {
			panic(err)
		}
		agent, err := airlock.Load(ctx, module)
		if err != nil {
			panic(err)
		}
		result, err := airlock.Run(ctx, agent, abi.Brief{Goal: "Report."}, runtime.RunOptions{Limits: abi.Limits{Fuel: 1_000_000}})
		if err != nil {
			panic(err) // a fault in the options, and never the agent's
		}
		if !result.OK {
			fmt.Println(result.Status, result.Failure.Reason)
			continue
		}
		replayed, err := airlock.Replay(ctx, result.RunID, runtime.ReplayOptions{})
		if err != nil {
			panic(err)
		}
		fmt.Println(result.Status, "and", replayed.Status, "again")
	}
	// Output:
	// done and done again
	// failed fuel_exhausted
}

// A tool exists for every run, but reaches only one that allows it.
func ExampleRuntime_Lead() {
	opening := host.Func("opening", "Says when the office opens.", func(context.Context, struct{}) (string, error) {
		return "at eight", nil
	})
	airlock, err := runtime.New(runtime.Options{Tools: []host.Tool{opening}})
	if err != nil {
		panic(err)
	}
	defer airlock.Close()

	lead := sdk.Native(func(run *sdk.Run, _ string) (string, error) {
		reply, err := run.Tool("opening", struct{}{})
		return reply.Text, err
	})
	for _, allow := range [][]string{{"opening"}, nil} {
		result, err := airlock.Lead(context.Background(), lead, abi.Brief{Goal: "When do we open?"}, runtime.RunOptions{Allow: allow})
		if err != nil {
			panic(err)
		}
		fmt.Printf("%s %q, denials: %d\n", result.Status, result.Conclusion, len(result.Denials))
	}
	// Output:
	// done "at eight", denials: 0
	// failed "", denials: 1
}
