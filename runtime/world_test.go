package runtime_test

import (
	"context"
	"errors"
	"fmt"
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

// A world counts what reaches the model and the tools.
type world struct {
	*rig
	journal *mortal

	mu   sync.Mutex
	seen map[string]int
	down bool
}

const (
	immortal = 1 << 40
	napTime  = 50 * time.Millisecond
)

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
	nap := host.Func("nap", "", func(context.Context, struct{}) (string, error) {
		time.Sleep(napTime)
		w.note("nap")
		return "", nil
	})
	w.rig = newRig(t, runtime.Options{Model: model, Journal: w.journal, Tools: []host.Tool{send, nap}})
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

func limited(task abi.Task, limits abi.Limits) abi.Task {
	task.Limits = limits
	return task
}

func (w *world) lastRun() string { return w.journal.run.Load().(string) }
