package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
)

// mortal is a journal whose process dies: after so many entries it takes no more.
type mortal struct {
	*journal.Memory
	entries atomic.Int64
	run     atomic.Value
}

func (m *mortal) unlessDead(write func() error) error {
	if m.entries.Add(-1) < 0 {
		return errors.New("the process has died")
	}
	return write()
}

func (m *mortal) Begin(ctx context.Context, start journal.Start, code []byte) (w journal.Writer, err error) {
	m.run.Store(start.Run)
	err = m.unlessDead(func() (err error) { w, err = m.Memory.Begin(ctx, start, code); return err })
	return w, err
}

func (m *mortal) Intend(ctx context.Context, w journal.Writer, seq int, intent journal.Intent) error {
	return m.unlessDead(func() error { return m.Memory.Intend(ctx, w, seq, intent) })
}

func (m *mortal) Stake(ctx context.Context, w journal.Writer, seq int, most abi.Usage) error {
	return m.unlessDead(func() error { return m.Memory.Stake(ctx, w, seq, most) })
}

func (m *mortal) Conclude(ctx context.Context, w journal.Writer, seq int, outcome journal.Outcome) error {
	return m.unlessDead(func() error { return m.Memory.Conclude(ctx, w, seq, outcome) })
}

func (m *mortal) End(ctx context.Context, w journal.Writer, ending journal.Ending) error {
	return m.unlessDead(func() error { return m.Memory.End(ctx, w, ending) })
}

// A world counts what reaches the model and the tool "send".
type world struct {
	*rig
	journal *mortal

	mu   sync.Mutex
	seen map[string]int
	down bool
}

const immortal = 1 << 40

func newWorld(t *testing.T) *world {
	w := &world{journal: &mortal{Memory: journal.NewMemory(1 << 30)}, seen: map[string]int{}}
	w.journal.entries.Store(immortal)
	model, _ := serve(t, "gpt-4", func(request openaitest.Request) openaitest.Response {
		text := request.Messages[0].Content
		if w.note(text) {
			return openaitest.Response{Status: 400, Content: "down"}
		}
		if text == "long" && request.MaxTokens < 100 {
			return openaitest.Response{Content: "cut", FinishReason: abi.FinishLength, Usage: &host.TokenUsage{Prompt: 5, Completion: request.MaxTokens}}
		}
		return openaitest.Response{Content: "re: " + text, Usage: &host.TokenUsage{Prompt: 5, Completion: 10}}
	})
	send := host.Func("send", "", func(_ context.Context, in struct{ To string }) (host.Output, error) {
		w.note("send " + in.To)
		return host.Output{ToolReply: abi.ToolReply{Text: "sent"}, Sources: []host.Source{{Name: "receipt", Text: "sent to " + in.To}}}, nil
	})
	w.rig = newRig(t, runtime.Options{Model: model, Journal: w.journal, Tools: []host.Tool{send}})
	return w
}

func (w *world) note(what string) (down bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.down {
		w.seen[what]++
	}
	return w.down
}

func (w *world) reset(down bool) (seen map[string]int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	seen, w.seen, w.down = w.seen, map[string]int{}, down
	return seen
}

func (w *world) wantSeen(t *testing.T, want string) {
	t.Helper()
	if got := fmt.Sprint(w.reset(false)); got != "map["+want+"]" {
		t.Errorf("the world saw %s, want %s", got, want)
	}
}

func (w *world) resume(t *testing.T, run string, options runtime.RunOptions) abi.Result {
	t.Helper()
	result, err := w.Resume(t.Context(), run, options)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := w.Replay(t.Context(), run, runtime.ReplayOptions{}); err != nil {
		t.Errorf("the resumed run does not replay: %v", err)
	}
	return result
}

func send(to string) string { return useTool("send", `{"To":"`+to+`"}`) }

var everything = []string{"*"}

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
		run := w.journal.run.Load().(string)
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
		result := w.resume(t, w.journal.run.Load().(string), all)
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
		wantFailure(t, w.resume(t, first.RunID, within(abi.Limits{Timeout: 51 * time.Millisecond})), abi.DeadlineExceeded, "timeout", "51ms")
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
