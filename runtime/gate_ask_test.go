package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
)

func ask(questions ...string) abi.Request { return abi.Request{Op: abi.OpAsk, Questions: questions} }

func answer(handle int, answers ...string) abi.Request {
	return abi.Request{Op: abi.OpAnswer, Handle: handle, Answers: answers}
}

func cancel(handle int) abi.Request { return abi.Request{Op: abi.OpCancel, Handle: handle} }

func answering(options runtime.RunOptions, text string) runtime.RunOptions {
	options.Answer = func(context.Context, abi.Result) ([]string, error) { return []string{text}, nil }
	return options
}

func TestQuestions(t *testing.T) {
	log, options := &eventLog{}, runtime.Options{Ledger: ledger.NewMemory(), Secrets: []string{testKey}}
	worker := newRig(t, options)
	options.Events = log.add
	r := newRig(t, options)
	const checkpoint = `{"op":"checkpoint","result":{"conclusion":"half done"}}`

	t.Run("a child goes on where it asked, through any launcher", func(t *testing.T) {
		wire := &overTheWire{worker: worker}
		options.Launcher, options.Events = wire, nil
		remote := newRig(t, options)
		wire.roots = remote
		for _, r := range []*rig{r, remote} {
			result := r.run(allow("Agent"), delegate(task(nil, chat("Hello?"), checkpoint, ask("Where?", "When?"))), answer(1, "Oslo", "May"), wait)
			asking, final := reply[[]abi.Result](t, result, 0)[0], reply[abi.WaitReply](t, result, 2).Result
			if asking.Status != abi.NeedsInput || asking.OK || asking.Handle != 1 || asking.Conclusion != "half done" || len(asking.Questions) != 2 || asking.Usage.ModelCalls != 1 {
				t.Errorf("the question came as %+v", asking)
			}
			if got := reply[[]string](t, final, 2); !slices.Equal(got, []string{"Oslo", "May"}) || len(final.Questions) > 0 || result.Usage.ModelCalls != 1 {
				t.Errorf("the child got %q, and the bill is %+v", got, result.Usage)
			}
		}
	})
	t.Run("only the root's questions reach the user", func(t *testing.T) {
		var heard []string
		result := r.run(runtime.RunOptions{Allow: []string{"Agent"}, Answer: func(_ context.Context, asking abi.Result) ([]string, error) {
			heard = append(heard, asking.Questions...)
			return []string{"use " + testKey}, nil
		}}, delegate(task(nil, ask("The child's?"))), ask("The root's?"))
		if got := reply[[]string](t, result, 1); !slices.Equal(heard, []string{"The root's?"}) || got[0] != "use [redacted]" {
			t.Errorf("the user heard %q, and the root got %q", heard, got)
		}
	})
	t.Run("a child that waits gives up its place", func(t *testing.T) {
		asker := task(nil, ask("Which?"))
		result := r.run(within(abi.Limits{Parallel: 1}, "Agent"), delegate(asker, asker, task(nil)), answer(2, "b"), wait, answer(1, "a"), wait)
		for step, want := range map[int]string{2: "b", 4: "a"} {
			if got := reply[[]string](t, reply[abi.WaitReply](t, result, step).Result, 0); got[0] != want {
				t.Errorf("step %d: got %q", step, got)
			}
		}
	})
	t.Run("an answer must fit an open question", func(t *testing.T) {
		result := r.run(allow("Agent"), answer(1, "a"), delegate(task(nil, ask("One?")), task(nil)), answer(1), answer(1, "a", "b"), answer(2, "a"), answer(1, "a"), answer(1, "a"))
		wantRefusal(t, result, 0, abi.NotFound, "handle 1")
		wantRefusal(t, result, 2, abi.BadRequest, "0 answers")
		wantRefusal(t, result, 3, abi.BadRequest, "2 answers")
		wantRefusal(t, result, 4, abi.BadRequest, "no open question")
		wantRefusal(t, result, 6, abi.BadRequest, "no open question")
	})
	t.Run("with no answer, the tree ends as needs_input", func(t *testing.T) {
		result := r.run(allow("Agent"), delegate(task(nil, ask("Where?"))), checkpoint, ask("Where, really?"))
		if result.Status != abi.NeedsInput || result.Questions[0] != "Where, really?" || result.Conclusion != "half done" {
			t.Errorf("got %+v", result)
		}
		if child := log.events[len(log.events)-2]; child.Path != "0.1" || child.Result.Status != abi.NeedsInput {
			t.Errorf("the child ended as %+v", child)
		}
	})
	t.Run("a host's fault ends the run", func(t *testing.T) {
		broken := runtime.RunOptions{Answer: func(context.Context, abi.Result) ([]string, error) { return nil, errors.New("the line is dead") }}
		wantFailure(t, r.run(broken, ask("Hello?")), abi.Cancelled, "", "the line is dead")
		wantFailure(t, r.run(answering(allow(), "one"), ask("One?", "Two?")), abi.Cancelled, "", "2 questions got 1")
	})
	t.Run("a wait for a person is not counted", func(t *testing.T) {
		const pause = 300 * time.Millisecond
		result := r.run(runtime.RunOptions{Allow: []string{"Agent"}, Answer: func(context.Context, abi.Result) ([]string, error) {
			time.Sleep(pause)
			return []string{"Oslo"}, nil
		}}, `{"op":"budget"}`, "clock", ask("Where?"), "clock")
		if moved := time.Duration(reply[int64](t, result, 3) - reply[int64](t, result, 1)); moved >= pause {
			t.Errorf("the guest's clock moved by %s", moved)
		}
	})
}

func TestAParentCanCancelOneChild(t *testing.T) {
	r := newRig(t, runtime.Options{})
	spinner := task(nil, "spin")
	result := r.run(within(abi.Limits{Parallel: 2}, "Agent"),
		spawn(spinner, spinner, spinner, task(nil, ask("Well?"))), cancel(3), wait, cancel(1), wait, wait, cancel(4), cancel(2), cancel(2), wait, wait, cancel(5))
	var got []string
	for _, step := range []int{2, 4, 5, 9} {
		next := reply[abi.WaitReply](t, result, step)
		got = append(got, fmt.Sprint(next.Handle, " ", next.Result.Status, " ", next.Result.Failure))
	}
	const cancelled = " failed cancelled: its parent cancelled it"
	if want := []string{"3" + cancelled, "1" + cancelled, "4 needs_input <nil>", "2" + cancelled}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	wantRefusal(t, result, 10, abi.NotFound, "no spawned child")
	wantRefusal(t, result, 11, abi.NotFound, "handle 5")
}

func TestWaitingStopsNoClockOfWorkThatGoesOn(t *testing.T) {
	t.Run("a parent that works while its child waits for approval", func(t *testing.T) {
		r := newRig(t, runtime.Options{Tools: []host.Tool{says("send", "")}, Approve: func(ctx context.Context, _ runtime.Approval) bool {
			<-ctx.Done()
			return false
		}})
		options := runtime.RunOptions{Allow: []string{"Agent"}, Ask: []string{"send"}, Limits: abi.Limits{Timeout: 100 * time.Millisecond, Fuel: 2e11}}
		wantFailure(t, r.run(options, spawn(task(everything, useTool("send", "{}"))), "spin"), abi.DeadlineExceeded, "timeout", "")
	})
	t.Run("a parent that asks while its children work", func(t *testing.T) {
		w := newWorld(t)
		options := within(abi.Limits{Timeout: 3 * napTime, Parallel: 1}, "*")
		options.Answer = func(ctx context.Context, _ abi.Result) ([]string, error) {
			select {
			case <-ctx.Done():
			case <-time.After(time.Minute):
			}
			return nil, nil
		}
		wantFailure(t, w.run(options, spawn(slices.Repeat([]abi.Task{task(everything, useTool("nap", "{}"))}, 9)...), ask("?")), abi.DeadlineExceeded, "timeout", "")
	})
}

func TestAnswersCountTowardsTheParentsMemory(t *testing.T) {
	r := newRig(t, runtime.Options{})
	long := strings.Repeat("x", 250<<10)
	result, err := r.Lead(t.Context(), sdk.Native(func(run *sdk.Run, _ string) (string, error) {
		// Answers that have been delivered are let go.
		for handle := 1; handle <= 60; handle++ {
			_, err := run.Delegate(task(nil, ask("?"), finish(`{}`)))
			if err := errors.Join(err, run.Answer(handle, long)); err != nil {
				return "", err
			}
			_, _, _ = run.Wait()
		}
		_ = run.Checkpoint(abi.Result{Conclusion: "delivered"})
		_, _ = run.Delegate(slices.Repeat([]abi.Task{task(nil, ask("?"))}, 60)...)
		_, _ = run.Spawn(task(nil, "spin"))
		for handle := 61; handle <= 120; handle++ {
			_ = run.Answer(handle, long)
		}
		return "", nil
	}), abi.Brief{Goal: "answer"}, within(abi.Limits{Memory: 12 << 20, Parallel: 1}, "Agent"))
	if wantFailure(t, result, abi.MemoryExceeded, "memory", "the host would hold"); err != nil || result.Conclusion != "delivered" {
		t.Errorf("got %q and %v", result.Conclusion, err)
	}
}
