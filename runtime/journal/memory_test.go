package journal_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/journal/journaltest"
)

func TestMemoryConforms(t *testing.T) {
	journaltest.Run(t, func(*testing.T) journal.Journal { return journal.NewMemory(64 << 20) })
}

func begin(t *testing.T, j journal.Journal, run string) journal.Writer {
	t.Helper()
	w, err := j.Begin(t.Context(), journal.Start{Run: run, Path: "0"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestFullMemoryRefusesEntriesUntilARunIsForgotten(t *testing.T) {
	ctx, memory, large := t.Context(), journal.NewMemory(64<<10), make([]byte, 40<<10)
	old, idle, asking := begin(t, memory, "old"), begin(t, memory, "idle"), begin(t, memory, "asking")
	if err := errors.Join(memory.Intend(ctx, old, 0, journal.Intent{Request: large}), memory.Intend(ctx, asking, 0, journal.Intent{})); err != nil {
		t.Fatal(err)
	}
	_, beginErr := memory.Begin(ctx, journal.Start{Run: "new", Path: "0", Spec: large}, nil)
	for entry, err := range map[string]error{
		"start":  beginErr,
		"intent": memory.Intend(ctx, idle, 0, journal.Intent{Request: large}),
		"reply":  memory.Conclude(ctx, asking, 0, journal.Outcome{Reply: large}),
		"echo":   memory.Conclude(ctx, asking, 0, journal.Outcome{Echo: large}),
		"ending": memory.End(ctx, idle, journal.Ending{Output: strings.Repeat("x", len(large))}),
	} {
		if !errors.Is(err, journal.ErrFull) || !strings.Contains(err.Error(), "64KiB") {
			t.Errorf("%s: got %v, want ErrFull with the limit", entry, err)
		}
	}
	memory.Forget("old")
	memory.Forget("old")
	for _, run := range []string{"old", "new"} {
		if _, err := memory.Records(ctx, run); !errors.Is(err, journal.ErrNotFound) {
			t.Errorf("reading %s: got %v, want ErrNotFound", run, err)
		}
	}
	if err := memory.Intend(ctx, idle, 0, journal.Intent{Request: large}); err != nil {
		t.Errorf("the refused intent, once there is room: %v", err)
	}
	if err := memory.Conclude(ctx, asking, 0, journal.Outcome{Reply: large}); !errors.Is(err, journal.ErrFull) {
		t.Errorf("got %v, want ErrFull: one run's room was freed twice", err)
	}
}

func TestEmptyEntriesFillMemoryToo(t *testing.T) {
	memory := journal.NewMemory(4 << 10)
	w := begin(t, memory, "run")
	var err error
	for seq := 0; seq < 100 && err == nil; seq++ {
		err = errors.Join(memory.Intend(t.Context(), w, seq, journal.Intent{}), memory.Conclude(t.Context(), w, seq, journal.Outcome{}))
	}
	if !errors.Is(err, journal.ErrFull) {
		t.Errorf("got %v, want ErrFull", err)
	}
}

func TestWriterOfAForgottenRunStaysShutOut(t *testing.T) {
	memory := journal.NewMemory(1 << 20)
	stale := begin(t, memory, "run")
	memory.Forget("run")
	begin(t, memory, "run")
	if err := memory.Intend(t.Context(), stale, 0, journal.Intent{}); !errors.Is(err, journal.ErrSuperseded) {
		t.Errorf("got %v, want ErrSuperseded", err)
	}
}

func TestMemoryDropsAModuleWithItsLastRun(t *testing.T) {
	memory := journal.NewMemory(1 << 20)
	for _, run := range []string{"first", "second"} {
		if _, err := memory.Begin(t.Context(), journal.Start{Run: run, Path: "0", Module: "m"}, []byte("code")); err != nil {
			t.Fatal(err)
		}
	}
	memory.Forget("first")
	if _, err := memory.Module(t.Context(), "m"); err != nil {
		t.Errorf("while a run uses it: %v", err)
	}
	memory.Forget("second")
	if _, err := memory.Module(t.Context(), "m"); !errors.Is(err, journal.ErrNotFound) {
		t.Errorf("got %v, want ErrNotFound", err)
	}
}
