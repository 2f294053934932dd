package runtime_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
)

func TestResumeOnAnotherCourse(t *testing.T) {
	w := newWorld(t)
	const ifCramped = "skip the next step if there is room"
	cramped, roomy := within(abi.Limits{Window: 200}, "*"), answering(within(abi.Limits{Window: 5000}, "*"), "go")

	t.Run("a child is known under another handle, and a new one has no old bill", func(t *testing.T) {
		once := limited(task(everything, chat("work"), send("bank")), abi.Limits{ModelCalls: 1})
		first := w.run(cramped, ifCramped, delegate(task(nil, chat("detour"))), delegate(once), ask("?"), delegate(limited(task(nil, chat("new")), once.Limits)))
		if result := w.resume(t, first.RunID, roomy); reply[[]abi.Result](t, result, 2)[0].Handle != 1 || result.Usage.ModelCalls != 3 {
			t.Errorf("got %+v", result)
		}
		w.wantSeen(t, "detour:1 new:1 send bank:1 work:1")
	})
	t.Run("a cut reply does not answer a call with a higher cap", func(t *testing.T) {
		short := chat("long")
		short.MaxTokens = 40
		w.resume(t, w.run(cramped, ifCramped, short, ask("?"), chat("long")).RunID, roomy)
		w.wantSeen(t, "long:2")
	})
	t.Run("a second resume gets the mended child", func(t *testing.T) {
		for at := range int64(22) {
			first := w.run(within(abi.Limits{ModelCalls: 2}, "*"), delegate(task(nil, chat("a"), chat("b"), chat("c"))))
			raised := within(abi.Limits{ModelCalls: 20}, "*")
			w.journal.entries.Store(at)
			_, _ = w.Resume(t.Context(), first.RunID, raised)
			w.journal.entries.Store(immortal)
			if child := reply[[]abi.Result](t, w.resume(t, first.RunID, raised), 0)[0]; !child.OK {
				t.Errorf("after a death at entry %d: %v", at, child.Failure)
			}
		}
		w.reset(false)
	})
	t.Run("a child that has no time left keeps its checkpoint", func(t *testing.T) {
		child := limited(task(nil, `{"op":"checkpoint","result":{"conclusion":"half done"}}`, "spin"), abi.Limits{Timeout: 200 * time.Millisecond})
		first := w.run(cramped, delegate(child))
		if was, is := reply[[]abi.Result](t, first, 0)[0], reply[[]abi.Result](t, w.resume(t, first.RunID, roomy), 0)[0]; was.Conclusion != is.Conclusion {
			t.Errorf("it was %q, and is %q", was.Conclusion, is.Conclusion)
		}
	})
	t.Run("a parent that died waiting does not get that time back", func(t *testing.T) {
		options := within(abi.Limits{Timeout: 7 * napTime, Parallel: 1}, "*")
		w.journal.entries.Store(5 + 5*9) // about five children
		w.run(options, delegate(slices.Repeat([]abi.Task{task(everything, useTool("nap", "{}"))}, 9)...))
		w.journal.entries.Store(immortal)
		wantFailure(t, w.resume(t, w.lastRun(), options), abi.DeadlineExceeded, "timeout", "")
	})
	t.Run("recorded replies must fit in memory", func(t *testing.T) {
		steps := append([]any{save("a", strings.Repeat("x", 250<<10))}, slices.Repeat([]any{read(0, "a", 0, 250<<10)}, 5)...)
		_, err := w.Resume(t.Context(), w.run(allow(), append(steps, ask("?"))...).RunID, within(abi.Limits{Memory: 1 << 20}))
		if err == nil || !strings.Contains(err.Error(), "recorded replies") {
			t.Errorf("got %v", err)
		}
	})
	t.Run("an agent's own code stays its own when its name is given to another", func(t *testing.T) {
		w.reset(false)
		options := runtime.RunOptions{Allow: []string{"Agent"}, PassOn: []string{"send"}}
		first := w.run(options, delegate(task([]string{"send"}, ask("?"), send("bank"))), ask("?"), answer(1, "go"), wait)
		edited := w.puppet
		edited.Config = json.RawMessage(`{"edited":true}`)
		if err := w.Register("puppet", edited); err != nil {
			t.Fatal(err)
		}
		wantRefusal(t, reply[abi.WaitReply](t, w.resume(t, first.RunID, answering(options, "go")), 3).Result, 1, abi.Denied, "send")
	})
	t.Run("a child that never started needs its approval", func(t *testing.T) {
		first := w.run(within(abi.Limits{Parallel: 1}, "Agent"), spawn(task(nil, "spin")), spawn(task(nil, chat("second"))), ask("?"))
		wantRefusal(t, w.resume(t, first.RunID, answering(runtime.RunOptions{Ask: []string{"Agent"}}, "go")), 1, abi.Denied, "approval")
	})
}

func TestACostLimitOnResumeReplacesTheDefaultTokens(t *testing.T) {
	w := &world{rig: newRig(t, runtime.Options{Journal: journal.NewMemory(1 << 20)})}
	result := w.resume(t, w.run(allow(), ask("?"), `{"op":"budget"}`).RunID, answering(within(abi.Limits{Cost: 5}), "go"))
	if left := reply[abi.Limits](t, result, 1); left.Tokens != 0 || left.Cost != 5 {
		t.Errorf("got %+v", left)
	}
}

func TestARunGoesOnAfterItsRuntimeWasClosed(t *testing.T) {
	var closed atomic.Bool
	entered := make(chan struct{})
	look := newTool("look", func(ctx context.Context, _ host.Call) (host.Output, error) {
		if closed.Load() {
			return host.Output{}, nil
		}
		close(entered)
		<-ctx.Done()
		return host.Output{}, ctx.Err()
	})
	look.spec.ReadOnly = true
	options := runtime.Options{Tools: []host.Tool{look}, Journal: journal.NewMemory(1 << 20)}
	r := newRig(t, options)
	go func() {
		<-entered
		r.Close()
	}()
	first := r.run(allow("*"), spawn(task(everything, useTool("look", "{}"))), wait)
	wantFailure(t, first, abi.Cancelled, "", "closed")
	closed.Store(true)
	result, err := newRig(t, options).Resume(t.Context(), first.RunID, allow("*"))
	if err != nil || !reply[abi.WaitReply](t, result, 1).Result.OK {
		t.Errorf("got %s and %v", result.Output, err)
	}
}

func TestACallThatWaitedForApprovalIsAskedAboutAgain(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	edits := 0
	edit := newTool("edit", func(_ context.Context, call host.Call) (host.Output, error) {
		if !call.Scope.Allows(func(pattern string) bool { return pattern == "src" }) {
			return host.Output{}, abi.Errorf(abi.Denied, "not there")
		}
		edits++
		return host.Output{}, nil
	})
	edit.spec.Scoped = true
	r := newRig(t, runtime.Options{Journal: journal.NewMemory(1 << 24), Tools: []host.Tool{edit}, Approve: func(context.Context, runtime.Approval) bool {
		cancel()
		return true
	}})
	options := runtime.RunOptions{Allow: []string{"edit(docs)"}, Ask: []string{"edit"}}
	stopped := r.runAgent(ctx, r.puppet, options, useTool("edit", "{}"))
	if wantFailure(t, stopped, abi.Cancelled, "", ""); edits != 0 {
		t.Fatal("the call was made after the cancel")
	}
	result, err := r.Resume(t.Context(), stopped.RunID, options)
	if reply[abi.ToolReply](t, result, 0); err != nil || edits != 1 || len(result.Interrupted) > 0 {
		t.Errorf("got %v and %+v after %d edits", err, result, edits)
	}
}
