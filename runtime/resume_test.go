package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
)

func TestResumeAfterDyingAtAnyEntry(t *testing.T) {
	w := newWorld(t)
	steps := []any{
		chat("plan"), send("root"), "random",
		spawn(task(everything, chat("a"), ask("Which?"), chat("b"), save("notes", "of the child"), send("child"))), wait,
		delegate(task(everything, delegate(task(everything, chat("c"), send("grandchild")), task(nil, "panic"))), task(nil, chat("d"))),
		ask("Really?"), answer(1, "this"), wait, spawn(task(nil, ask("Never?"))), wait, cancel(4), `{"op":"save","name":"notes","handle":1}`, chat("merge"),
		finish(`{"conclusion":"whole","evidence":[{"source":"receipt","quote":"sent to grandchild"}]}`),
	}
	options := answering(allow("*"), "yes")
	whole := w.run(options, steps...)
	entries := immortal - w.journal.entries.Load()
	random := rand.New(rand.NewPCG(5, 5))
	for at := int64(1); at <= entries; at++ {
		w.reset(false)
		w.journal.entries.Store(at)
		w.run(options, steps...)
		run := w.lastRun()
		// Every other run dies again, while it is resumed.
		if at%2 == 0 {
			w.journal.entries.Store(random.Int64N(entries))
			_, _ = w.Resume(t.Context(), run, options)
		}
		w.journal.entries.Store(immortal)
		result := w.resume(t, run, options)

		inFlight, lostReceipt := unansweredCalls(t, w.journal, run), false
		for _, call := range result.Interrupted {
			lostReceipt = lostReceipt || strings.Contains(call.Args, "grandchild")
		}
		if !result.OK || result.Conclusion != "whole" || result.Evidence[0].Verified == lostReceipt || fmt.Sprint(result.Artifacts) != fmt.Sprint(whole.Artifacts) {
			t.Fatalf("entry %d: got %+v", at, result)
		}
		var calls int64
		for what, times := range w.reset(false) {
			if strings.HasPrefix(what, "send") && times > 1 || times > 1+inFlight[what] {
				t.Errorf("entry %d: %q was seen %d times", at, what, times)
			} else if !strings.HasPrefix(what, "send") {
				calls += int64(times)
			}
		}
		if u := result.Usage; u.ModelCalls != calls || u.TotalTokens-u.EstimatedTokens != whole.Usage.TotalTokens || u.Children != whole.Usage.Children || u.PeakWindow != 15 {
			t.Errorf("entry %d: the server saw %d calls, and the bill is %+v", at, calls, u)
		}
		w.journal.Forget(run)
	}
}

func unansweredCalls(t *testing.T, from journal.Reader, run string) map[string]int {
	calls := map[string]int{}
	records, _ := from.Records(t.Context(), run)
	for _, record := range records {
		for _, frame := range framesOf(from, record) {
			if request, _ := abi.ParseRequest(frame.Intent.Request); frame.Stake != nil && frame.Outcome == nil && request.Op == abi.OpChat {
				calls[request.Messages[0].Content]++
			}
		}
	}
	return calls
}

func TestResume(t *testing.T) {
	w := newWorld(t)
	all := allow("*")

	t.Run("an answer reaches the child that asked, which pays for nothing twice", func(t *testing.T) {
		first := w.run(all, "random", "clock", delegate(task(nil, chat("before"), ask("Where?"), chat("after"))), ask("Where?"), answer(1, "Oslo"), wait)
		if again := w.resume(t, first.RunID, all); again.Status != abi.NeedsInput {
			t.Errorf("with no answer: %+v", again)
		}
		result := w.resume(t, first.RunID, answering(all, "Oslo"))
		if got := reply[[]string](t, reply[abi.WaitReply](t, result, 5).Result, 1); got[0] != "Oslo" || result.RunID != first.RunID || result.Usage.TotalTokens != 30 {
			t.Errorf("got %+v", result)
		}
		if same := w.resume(t, first.RunID, all); string(same.Output) != string(result.Output) {
			t.Errorf("a run that is done gave %+v", same)
		}
		w.wantSeen(t, "after:1 before:1")
	})
	t.Run("a call with an unknown outcome is reported, and not made again", func(t *testing.T) {
		w.journal.entries.Store(5) // the start, the brief's two, and the call's intent and stake
		w.run(all, send("bank"))
		w.journal.entries.Store(immortal)
		result := w.resume(t, w.lastRun(), all)
		if wantRefusal(t, result, 0, abi.OutcomeUnknown, "not made again"); fmt.Sprint(result.Interrupted) != `[{0 send {"To":"bank"}}]` {
			t.Errorf("the result lists %v", result.Interrupted)
		}
		w.wantSeen(t, "send bank:1")
	})
	t.Run("limits are totals", func(t *testing.T) {
		first := w.run(within(abi.Limits{ModelCalls: 1}), chat("1"), chat("2"), chat("3"))
		wantFailure(t, w.resume(t, first.RunID, allow()), abi.CallsExceeded, "model-calls", "limit of 1")
		wantFailure(t, w.resume(t, first.RunID, within(abi.Limits{ModelCalls: 2})), abi.CallsExceeded, "model-calls", "limit of 2")
		if result := w.resume(t, first.RunID, within(abi.Limits{ModelCalls: 3})); !result.OK || result.Usage.TotalTokens != 45 {
			t.Errorf("got %+v", result)
		}
		w.wantSeen(t, "1:1 2:1 3:1")
	})
	t.Run("a raised limit mends children, and repeats no later call or change", func(t *testing.T) {
		first := w.run(within(abi.Limits{ModelCalls: 3, Parallel: 1}, "*"), `{"op":"budget"}`, delegate(task(nil, chat("a")), task(nil, chat("b"), chat("c"))), chat("report"), send("boss"))
		wantFailure(t, reply[[]abi.Result](t, first, 1)[1], abi.CallsExceeded, "model-calls", "")
		result := w.resume(t, first.RunID, within(abi.Limits{ModelCalls: 10}, "*"))
		if !reply[[]abi.Result](t, result, 1)[1].OK || reply[abi.Limits](t, result, 0).ModelCalls != 10 || !strings.Contains(reply[abi.ToolReply](t, result, 3).Text, "not made again") {
			t.Errorf("got %s", result.Output)
		}
		w.wantSeen(t, "a:1 b:1 c:1 report:1 send boss:1")
	})
	t.Run("a reply that the old limit cut is asked for again", func(t *testing.T) {
		first := w.run(within(abi.Limits{Window: 60}), chat("short"), chat("long"), finish(`{"truncated":true}`))
		w.resume(t, first.RunID, within(abi.Limits{Window: 500}))
		w.wantSeen(t, "long:2 short:1")
	})
	t.Run("a server that is back is tried again", func(t *testing.T) {
		w.reset(true)
		first := w.run(all, delegate(task(nil, chat("a"))), chat("b"))
		wantFailure(t, first, abi.ModelError, "", "down")
		w.reset(false)
		if result := w.resume(t, first.RunID, all); !reply[[]abi.Result](t, result, 0)[0].OK {
			t.Errorf("got %s", result.Output)
		}
		w.wantSeen(t, "a:1 b:1")
	})
	t.Run("grants are checked anew", func(t *testing.T) {
		first := w.run(all, send("a"), spawn(task(everything, ask("?"), send("b"))), wait, ask("?"), answer(1, "go"), wait, send("c"))
		result := w.resume(t, first.RunID, answering(allow("Agent"), "go"))
		wantRefusal(t, reply[abi.WaitReply](t, result, 5).Result, 1, abi.Denied, "send")
		wantRefusal(t, result, 6, abi.Denied, "send")
		w.wantSeen(t, "send a:1")
	})
	t.Run("time that was used stays used", func(t *testing.T) {
		first := w.run(within(abi.Limits{Timeout: 50 * time.Millisecond}), "spin")
		wantFailure(t, w.resume(t, first.RunID, allow()), abi.DeadlineExceeded, "timeout", "50ms")
		if records, _ := w.journal.Records(t.Context(), first.RunID); len(records) != 1 {
			t.Error("it ran again with no time left")
		}
		first = w.run(within(abi.Limits{Timeout: 2 * napTime}, "nap"), useTool("nap", "{}"), useTool("nap", "{}"), useTool("nap", "{}"))
		wantFailure(t, first, abi.DeadlineExceeded, "timeout", "")
		if result := w.resume(t, first.RunID, within(abi.Limits{Timeout: time.Minute}, "nap")); !result.OK {
			t.Errorf("with more time: %v", result.Failure)
		}
	})
	t.Run("a run that is still going is refused", func(t *testing.T) {
		w.run(runtime.RunOptions{Answer: func(ctx context.Context, asking abi.Result) ([]string, error) {
			if _, err := w.Resume(ctx, asking.RunID, all); !errors.Is(err, journal.ErrRunning) {
				t.Errorf("got %v", err)
			}
			return nil, nil
		}}, ask("?"))
	})
	t.Run("another tenant's run is not found", func(t *testing.T) {
		first := w.run(runtime.RunOptions{Tenant: "acme"}, ask("?"))
		for _, run := range []string{first.RunID, "missing"} {
			if _, err := w.Resume(t.Context(), run, runtime.RunOptions{Tenant: "rival"}); !errors.Is(err, journal.ErrNotFound) {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestResumeOfFamiliesAtRandom(t *testing.T) {
	w, random := newWorld(t), rand.New(rand.NewPCG(1, 2))
	for round := range 25 {
		var steps []any
		for range 14 {
			child, handle := task(nil, [][]any{{"clock"}, {ask("a")}, {ask("a"), ask("b")}, {"panic"}}[random.IntN(4)]...), 1+random.IntN(4)
			steps = append(steps, []any{spawn(child), spawn(child, child), delegate(child), wait, wait, answer(handle, "x"), answer(handle, "x"), cancel(handle)}[random.IntN(8)])
		}
		options := within(abi.Limits{Parallel: 1 + random.Int64N(3), Timeout: time.Minute}, "*")
		w.journal.entries.Store(5 + random.Int64N(60))
		w.run(options, steps...)
		w.journal.entries.Store(immortal)
		if result := w.resume(t, w.lastRun(), options); !result.OK {
			t.Errorf("round %d: %v", round, result.Failure)
		}
	}
}
