package runtime_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/guesttest"
)

func TestEveryOverrunFailsAndTheRuntimeGoesOn(t *testing.T) {
	r := newRig(t, runtime.Options{Limits: abi.Limits{Memory: 64 << 20}, InitFuel: 2e8})
	overruns := guesttest.Overruns(t)
	if len(overruns) < 17 {
		t.Fatalf("only %d overruns were found", len(overruns))
	}
	for _, overrun := range overruns {
		t.Run(overrun.Name, func(t *testing.T) {
			limits := []abi.Limits{{Fuel: 5e7}}
			if slices.Contains(overrun.Reasons, string(abi.DeadlineExceeded)) {
				limits = append(limits, abi.Limits{Timeout: 100 * time.Millisecond})
			}
			for _, limit := range limits {
				agent, err := r.Load(t.Context(), overrun.Module)
				failure, _ := errors.AsType[*abi.Failure](err)
				if err == nil {
					failure = r.runAgent(t.Context(), agent, within(limit)).Failure
					r.Unload(agent)
				}
				if failure == nil || !slices.Contains(overrun.Reasons, string(failure.Reason)) {
					t.Errorf("under %+v it ended with %v (error %v), want one of %q", limit, failure, err, overrun.Reasons)
				}
			}
			if good := r.run(allow(), "count runs"); reply[int](t, good, 0) != 1 {
				t.Errorf("the good agent then gave %s", good.Output)
			}
		})
	}
}

func TestAGoGuestsCrashesAreToldApart(t *testing.T) {
	r := newRig(t, runtime.Options{})
	wantFailure(t, r.run(allow(), "panic"), abi.Trapped, "", "the puppet's own panic")
	wantFailure(t, r.run(allow(), "deadlock"), abi.Trapped, "", "")
	wantFailure(t, r.run(within(abi.Limits{Memory: 32 << 20}), "hoard"), abi.MemoryExceeded, "memory", "the limit is 32MiB")
	wantFailure(t, r.run(within(abi.Limits{Memory: 1 << 20})), abi.MemoryExceeded, "memory", "to start")
	wantFailure(t, r.run(within(abi.Limits{Timeout: 50 * time.Millisecond}), "spin"), abi.DeadlineExceeded, "timeout", "50ms")

	spent := r.run(within(abi.Limits{Fuel: 3e7}), "spin")
	if wantFailure(t, spent, abi.FuelExhausted, "fuel", "30000000"); spent.Usage.Fuel != 3e7 {
		t.Errorf("the bill has %d units of fuel, want the limit", spent.Usage.Fuel)
	}
}

func TestAGoodAgentAndACancelGetThroughACrowdOfSpinners(t *testing.T) {
	const crowd = 200
	var spinning, stopped sync.WaitGroup
	arrive := host.Func("arrive", "", func(context.Context, struct{}) (string, error) {
		spinning.Done()
		return "", nil
	})
	r := newRig(t, runtime.Options{Tools: []host.Tool{arrive}})
	spin := func(ctx context.Context, group *sync.WaitGroup) {
		spinning.Add(1)
		group.Go(func() {
			wantFailure(t, r.runAgent(ctx, r.puppet, allow("arrive"), useTool("arrive", "{}"), "spin"), abi.Cancelled, "", "cancelled")
		})
	}
	everyone, cancelEveryone := context.WithCancel(t.Context())
	for range crowd {
		spin(everyone, &stopped)
	}
	var oneStopped sync.WaitGroup
	one, cancelOne := context.WithCancel(t.Context())
	spin(one, &oneStopped)
	spinning.Wait()

	if good := r.run(allow(), chat("The sky is blue.\n\nQuestion: What colour is the sky?")); !strings.Contains(string(good.Output), "The sky is blue.") {
		t.Errorf("the good agent gave %s, with %v", good.Output, good.Failure)
	}
	cancelOne()
	oneStopped.Wait()
	cancelEveryone()
	stopped.Wait()
}

func TestThePoolBoundsAllInstancesTogether(t *testing.T) {
	r := newRig(t, runtime.Options{Pool: 24 << 20})
	wantFailure(t, r.run(allow(), "hoard"), abi.MemoryExceeded, "pool", "24MiB")

	// Growth that the module's own maximum refuses takes nothing from it.
	refused := r.register("refused", guesttest.Module(t, "overruns/grow-refused"))
	wantFailure(t, r.runAgent(t.Context(), refused, within(abi.Limits{Fuel: 5e7})), abi.FuelExhausted, "fuel", "")

	// Only a few fit at a time, and the others wait their turn.
	results := reply[[]abi.Result](t, r.run(allow("Agent"), delegate(slices.Repeat([]abi.Task{task(nil, "count runs")}, 40)...)), 0)
	if i := slices.IndexFunc(results, func(r abi.Result) bool { return !r.OK }); i >= 0 {
		t.Errorf("child %d failed: %v", i, results[i].Failure)
	}

	// A chain of parents that cannot all fit ends in a failure, and not in a deadlock.
	chain := task(nil)
	for range 12 {
		chain = task([]string{"Agent"}, delegate(chain))
	}
	if deep := r.run(within(abi.Limits{Depth: 20}, "Agent"), delegate(chain)); !strings.Contains(string(deep.Output), `"setting":"pool"`) {
		t.Errorf("the chain gave %.300s, with %v", deep.Output, deep.Failure)
	}
}

func TestWhatTheHostHoldsForAnAgentIsBounded(t *testing.T) {
	calls := 0
	hoard := newTool("page", func(context.Context, host.Call) (host.Output, error) {
		calls++
		return host.Output{Sources: []host.Source{{Name: "big", Line: calls, Text: strings.Repeat("x", 1<<20)}}}, nil
	})
	r := newRig(t, runtime.Options{Tools: []host.Tool{hoard}})
	pages := slices.Repeat([]any{useTool("page", "{}")}, 40)
	wantFailure(t, r.run(within(abi.Limits{Memory: 16 << 20}, "page"), pages...), abi.MemoryExceeded, "memory", "the host would hold")

	// A short list of grants can take far more room than its JSON.
	wordy := task([]string{"Agent(a" + strings.Repeat(",a", 1000) + ")"})
	wantFailure(t, r.run(within(abi.Limits{Memory: 16 << 20}, "Agent"), spawn(slices.Repeat([]abi.Task{wordy}, 200)...)), abi.MemoryExceeded, "memory", "the host would hold")

	// Children that each read nearly all that their parent could hold do not bring it down.
	greedy := task([]string{"page"}, pages[:14]...)
	if result := r.run(within(abi.Limits{Memory: 16 << 20, Parallel: 1}, "page", "Agent"), delegate(greedy, greedy, greedy)); !result.OK {
		t.Error(result.Failure)
	}
}
