package runtime_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
)

func TestAHostLeadsThroughTheSameGate(t *testing.T) {
	r := newRig(t, runtime.Options{Journal: journal.NewMemory(16 << 20)})
	lead := func(options runtime.RunOptions, agent func(*sdk.Run, string) (string, error)) abi.Result {
		result, err := r.Lead(t.Context(), sdk.Native(agent), abi.Brief{Goal: "lead"}, options)
		if err != nil {
			t.Fatal(err)
		}
		return result
	}

	result := lead(within(abi.Limits{ModelCalls: 3}, "Agent(puppet)"), func(run *sdk.Run, goal string) (string, error) {
		results, err := run.Delegate(task(nil, chat("One?"), ask("Go on?"), chat("Two?"), chat("Three?")))
		if err := errors.Join(err, run.Answer(results[0].Handle, "yes")); err != nil {
			return "", err
		}
		_, child, err := run.Wait()
		wantFailure(t, child, abi.CallsExceeded, "model-calls", "shared limit")
		if _, err := run.Tool("Read", nil); !errors.Is(err, abi.Denied) {
			t.Errorf("a tool without a grant: %v", err)
		}
		return goal, err
	})
	if !result.OK || result.Conclusion != "lead" || result.Usage.ModelCalls != 2 || result.Usage.Children != 1 {
		t.Errorf("got %+v", result)
	}
	if _, err := r.Replay(t.Context(), result.RunID, runtime.ReplayOptions{}); err != nil {
		t.Error(err)
	}
	if _, err := r.Resume(t.Context(), result.RunID, allow()); err == nil || !strings.Contains(err.Error(), "cannot be resumed") {
		t.Errorf("a resume gave %v", err)
	}

	var leaked *sdk.Run
	result = lead(within(abi.Limits{Tokens: 5}, "Agent"), func(run *sdk.Run, _ string) (string, error) {
		leaked = run
		_, _ = run.Spawn(task(nil, "spin"))
		if _, err := run.Prompt("", "Hello?"); !errors.Is(err, abi.Stopped) {
			t.Errorf("an overrun gave %v", err)
		}
		return "ignored", nil
	})
	wantFailure(t, result, abi.TokensExceeded, "tokens", "")
	if _, err := leaked.Budget(); !errors.Is(err, abi.Stopped) {
		t.Errorf("after the run: %v", err)
	}
}
