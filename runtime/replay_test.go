package runtime_test

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/guesttest"
	"github.com/airlock/airlock/runtime/journal"
)

func framesOf(from journal.Reader, record journal.Record) (frames []journal.Frame) {
	for frame, err := range from.Frames(context.Background(), record.Writer) {
		if err != nil {
			panic(err)
		}
		frames = append(frames, frame)
	}
	return frames
}

// tampered changes what a journal reads back.
type tampered struct {
	journal.Journal
	change func(root *wholeRecord)
}

type wholeRecord struct {
	Start  journal.Start
	Frames []journal.Frame
}

func (j *tampered) root(ctx context.Context, run string) (records []journal.Record, root wholeRecord, err error) {
	if records, err = j.Journal.Records(ctx, run); err != nil {
		return nil, root, err
	}
	root = wholeRecord{records[0].Start, framesOf(j.Journal, records[0])}
	if j.change != nil {
		j.change(&root)
	}
	records[0].Start, records[0].Frames = root.Start, len(root.Frames)
	return records, root, nil
}

func (j *tampered) Records(ctx context.Context, run string) ([]journal.Record, error) {
	records, _, err := j.root(ctx, run)
	return records, err
}

func (j *tampered) Frames(ctx context.Context, w journal.Writer) iter.Seq2[journal.Frame, error] {
	if w.Path != "0" {
		return j.Journal.Frames(ctx, w)
	}
	_, root, err := j.root(ctx, w.Run)
	return func(yield func(journal.Frame, error) bool) {
		for _, frame := range root.Frames {
			if !yield(frame, err) {
				return
			}
		}
	}
}

func TestReplay(t *testing.T) {
	var cancel atomic.Pointer[context.CancelFunc]
	work := newTool("work", func(_ context.Context, call host.Call) (host.Output, error) {
		time.Sleep(3 * time.Millisecond)
		return host.Output{ToolReply: abi.ToolReply{Text: time.Now().String()}}, call.Meter(123_456)
	})
	stop := host.Func("stop", "", func(_ context.Context, in struct{ AfterMs int }) (string, error) {
		if in.AfterMs == 0 {
			(*cancel.Load())()
		}
		time.AfterFunc(time.Duration(in.AfterMs)*time.Millisecond, *cancel.Load())
		return "", nil
	})
	record := journal.NewMemory(64 << 20)
	r := newRig(t, runtime.Options{Journal: record, Tools: []host.Tool{work, stop}})
	// The replaying runtime has no tools or modules, and a server that must stay unused.
	model, server := serve(t, "gpt-4", nil)
	readBack := &tampered{Journal: record}
	player := newRuntime(t, runtime.Options{Journal: readBack, Model: model})

	all, busy := []string{"*"}, []any{"clock", "random", useTool("work", "{}"), "clock", chat("It is late.\n\nQuestion: Is it late?"), "{"}
	tree := []any{spawn(task(all, busy...), task(all, delegate(task(all, busy...))), task(nil, "panic")), wait, wait, "clock", wait}
	for _, c := range []struct {
		name   string
		limits abi.Limits
		steps  []any
		reason abi.Reason
	}{
		{"clock, randomness, tool and model", abi.Limits{}, busy, ""},
		{"a parallel tree", abi.Limits{}, tree, ""},
		{"orphans", abi.Limits{}, []any{spawn(task(nil, "spin"), task(nil, "spin")), useTool("work", "{}")}, ""},
		{"siblings that race for fuel", abi.Limits{Fuel: 2e8}, []any{delegate(task(nil, "spin"), task(nil, "spin"))}, ""},
		{"a trap", abi.Limits{}, []any{"random", "panic"}, abi.Trapped},
		{"out of memory", abi.Limits{Memory: 16 << 20}, []any{"hoard"}, abi.MemoryExceeded},
		{"out of fuel", abi.Limits{Fuel: 2e7}, []any{"spin"}, abi.FuelExhausted},
		{"out of fuel in a tool", abi.Limits{Fuel: 900_000}, []any{useTool("work", "{}")}, abi.FuelExhausted},
		{"out of tokens", abi.Limits{Tokens: 5}, []any{chat("Hello")}, abi.TokensExceeded},
		{"a deadline", abi.Limits{Timeout: 30 * time.Millisecond}, []any{delegate(task(nil, "spin"))}, abi.DeadlineExceeded},
		{"no time at all", abi.Limits{Timeout: abi.None}, nil, abi.DeadlineExceeded},
		{"a cancel in a tool", abi.Limits{}, []any{useTool("stop", `{"AfterMs":0}`), "spin"}, abi.Cancelled},
		{"a cancel in guest code", abi.Limits{}, []any{useTool("stop", `{"AfterMs":20}`), "spin"}, abi.Cancelled},
	} {
		t.Run(c.name, func(t *testing.T) {
			ctx, cancelRun := context.WithCancel(t.Context())
			defer cancelRun()
			cancel.Store(&cancelRun)
			result := r.runAgent(ctx, r.puppet, within(c.limits, "*"), c.steps...)
			if result.OK != (c.reason == "") || !result.OK && result.Failure.Reason != c.reason {
				t.Fatalf("the run ended with %v, want %q", result.Failure, c.reason)
			}
			if replayed, err := player.Replay(t.Context(), result.RunID, runtime.ReplayOptions{}); err != nil || !reflect.DeepEqual(replayed, result) {
				t.Errorf("the replay gave %v and\n%+v, want\n%+v", err, replayed, result)
			}
		})
	}
	if len(server.Requests()) > 0 {
		t.Error("a replay called the model")
	}

	t.Run("the first difference is named", func(t *testing.T) {
		run := r.run(allow("*"), busy...).RunID
		for changed, change := range map[string]func(*wholeRecord){
			"a reply": func(root *wholeRecord) {
				root.Frames[2].Outcome.Reply = bytes.Replace(root.Frames[2].Outcome.Reply, []byte("late"), []byte("soon"), 1)
			},
			"the clock":    func(root *wholeRecord) { root.Frames[1].Outcome.Elapsed += time.Second },
			"the fuel":     func(root *wholeRecord) { root.Frames[1].Outcome.Fuel++ },
			"the requests": func(root *wholeRecord) { root.Frames = append(root.Frames, root.Frames[0]) },
		} {
			readBack.change = change
			_, err := player.Replay(t.Context(), run, runtime.ReplayOptions{})
			if divergence, ok := errors.AsType[*runtime.Divergence](err); !ok || divergence.Path != "0" || divergence.Seq < 2 {
				t.Errorf("after a change to %s: %v", changed, err)
			}
		}
		readBack.change = func(root *wholeRecord) { root.Start.Meter++ }
		if _, err := player.Replay(t.Context(), run, runtime.ReplayOptions{}); err == nil || !strings.Contains(err.Error(), "fuel schedule") {
			t.Errorf("under another meter: %v", err)
		}
		readBack.change = nil
	})
	t.Run("a run that was refused at once replays", func(t *testing.T) {
		result, _ := r.Run(t.Context(), r.puppet, abi.Brief{Input: []byte("{")}, allow())
		if replayed, err := player.Replay(t.Context(), result.RunID, runtime.ReplayOptions{}); err != nil || replayed.Failure.Reason != abi.InvalidBrief {
			t.Errorf("got %v", err)
		}
	})
	t.Run("every overrun that loads replays", func(t *testing.T) {
		for _, overrun := range guesttest.Overruns(t) {
			if strings.Contains(overrun.Name, "init") || strings.Contains(overrun.Name, "start") {
				continue
			}
			if agent, err := r.Load(t.Context(), overrun.Module); err == nil {
				result := r.runAgent(t.Context(), agent, within(abi.Limits{Fuel: 2e7, Memory: 64 << 20}))
				if _, err := r.Replay(t.Context(), result.RunID, runtime.ReplayOptions{}); err != nil {
					t.Errorf("%s: %v", overrun.Name, err)
				}
			}
		}
	})
}

func TestARunStopsBeforeAnEffectThatItCannotRecord(t *testing.T) {
	calls := 0
	effect := host.Func("effect", "", func(context.Context, struct{ Text string }) (string, error) { calls++; return "", nil })
	record := journal.NewMemory(100 << 10)
	r := newRig(t, runtime.Options{Journal: record, Tools: []host.Tool{effect}})
	// The text is recorded in the spec and in the brief's reply, and then there is no room for it.
	result := r.run(allow("effect"), useTool("effect", `{"Text":"`+strings.Repeat("x", 40<<10)+`"}`))
	if wantFailure(t, result, abi.Cancelled, "", "the journal is full"); calls > 0 {
		t.Error("the tool ran")
	}
}
