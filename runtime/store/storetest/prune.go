package storetest

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/sample"
)

func filtersPickTheSameRunsToListAndToPrune(t *testing.T, open Opener) {
	s, now := open(store.Options{}), time.Now()
	for want, filter := range map[string]store.Filter{
		"b% b2 a2 a1": {},
		"b% b2":       {Limit: 2},
		"b2":          {Below: "b%", Limit: 1},
		"a2":          {ID: "a2"},
		"b%":          {Prefix: "b%"},
		"a2 a1":       {Tenant: new("a")},
		"b2 a2":       {Task: new("two")},
		"b2 ":         {Tenant: new(""), Task: new("two")},
		"a1":          {Before: now.Add(-time.Hour)},
		"":            {Tenant: new("A")},
	} {
		_, err := s.Prune(t.Context(), store.Filter{})
		must(t, err)
		for i, run := range [][3]string{{"a1", "a", "one"}, {"a2", "a", "two"}, {"b2", "", "two"}, {"b%", "", ""}} {
			start, ending := journal.Start{Run: run[0], Path: lineage.Root, Tenant: run[1], Task: run[2], Time: now.Add(-3 * time.Hour)}, journal.Ending{Time: now}
			if i == 0 {
				ending.Time = now.Add(-2 * time.Hour)
			}
			sample.Record(t, s, start, 1, 100, ending)
		}
		want = strings.TrimSpace(want)
		listed, listErr := s.Runs(t.Context(), filter)
		pruned, pruneErr := s.Prune(t.Context(), filter)
		left, err := s.Runs(t.Context(), store.Filter{})
		if must(t, listErr, pruneErr, err); sample.IDs(listed) != want || sample.IDs(pruned) != want || len(left)+len(pruned) != 4 {
			t.Errorf("listed %q, pruned %q and left %q, want %q", sample.IDs(listed), sample.IDs(pruned), sample.IDs(left), want)
		}
		for _, run := range left {
			sample.WantExchanges(t, s, run.ID, 100, 1)
		}
	}
}

func pruningDropsWhatEndsWithARunOrATask(t *testing.T, open Opener) {
	s := open(store.Options{})
	m := memoryOver(t, s.Memory(), memory.Options{})
	for _, run := range []string{"a1", "a2", "b1"} {
		start := sample.RootOf(run)
		start.Task = run[:1]
		sample.Record(t, s, start, 0, 0, journal.Ending{})
		for _, layer := range []string{"short", "working", "long", "long"} {
			_, err := m.Tools()[1].Call(t.Context(), host.Call{
				Task: start.Task, Run: run, Scope: host.Grants{{{Tool: memory.WriteTool}}}.Scope(memory.WriteTool), Args: fmt.Appendf(nil, `{"key":"%s-%s","text":"t","layer":%[2]q}`, run, layer),
				Embed: func(...string) (host.Embedding, error) {
					return host.Embedding{Model: "m", Vectors: [][]float32{{1}}}, nil
				},
			})
			must(t, err)
		}
		pending, err := m.Pending(t.Context(), memory.Filter{Run: run})
		must(t, err)
		_, err = m.Decide(t.Context(), "", pending[0].ID, memory.Accepted)
		must(t, err)
	}
	for _, step := range []struct{ run, left string }{
		{"a1", "[a1-working a1-long a2-short a2-working a2-long b1-short b1-working b1-long], 10 accesses, 3 pending"},
		{"a2", "[a1-long a2-long b1-short b1-working b1-long], 5 accesses, 3 pending"},
	} {
		_, pruneErr := s.Prune(t.Context(), store.Filter{Prefix: step.run})
		entries, listErr := m.List(t.Context(), memory.Filter{}, "")
		log, logErr := m.Log(t.Context(), memory.Filter{})
		pending, pendingErr := m.Pending(t.Context(), memory.Filter{})
		must(t, pruneErr, listErr, logErr, pendingErr)
		var keys []string
		for _, entry := range entries {
			keys = append(keys, entry.Key)
		}
		if got := fmt.Sprintf("%s, %d accesses, %d pending", keys, len(log), len(pending)); got != step.left {
			t.Errorf("without %s there are %s, want %s", step.run, got, step.left)
		}
	}
}

func pruningByAgeSparesATaskWithNewerEntries(t *testing.T, open Opener) {
	s, now := open(store.Options{}), time.Now()
	for task, written := range map[string]time.Time{"dormant": now, "revived": now.Add(2 * time.Hour)} {
		start := sample.RootOf(task)
		start.Task = task
		sample.Record(t, s, start, 0, 0, journal.Ending{})
		_, err := memoryOver(t, s.Memory(), memory.Options{Now: func() time.Time { return written }}).Apply(t.Context(), memory.Change{
			Action: memory.Write, Place: memory.Place{Layer: memory.Working, Scope: memory.Task, Task: task}, Key: "k", Content: memory.Content{Text: "t"},
		})
		must(t, err)
	}
	pruned, pruneErr := s.Prune(t.Context(), store.Filter{Before: now.Add(time.Hour)})
	entries, listErr := memoryOver(t, s.Memory(), memory.Options{}).List(t.Context(), memory.Filter{}, "")
	if must(t, pruneErr, listErr); len(pruned) != 2 || len(entries) != 1 || entries[0].Task != "revived" {
		t.Errorf("pruning %d runs left %+v", len(pruned), entries)
	}
}

func memoryOver(t *testing.T, s memory.Store, options memory.Options) *memory.Memory {
	m, err := memory.New(s, options)
	must(t, err)
	return m
}

func pruningTakesWhatIsARuns(t *testing.T, open Opener) {
	ctx, s := t.Context(), open(store.Options{})
	var last journal.Writer
	for _, run := range [][3]string{{"live", "old", "running"}, {"kept", "new", "shared"}, {"small", "old", "shared"}, {"large", "old", "only its own"}} {
		last = sample.Begin(t, s, journal.Start{Run: run[0], Path: "0.1", Tenant: run[1], Module: run[2]})
		if must(t, sample.Exchange(t, s, last, 0, 1000)); run[0] != "live" {
			sample.Record(t, s, sample.RootOf(run[0]), 0, 0, journal.Ending{})
		}
	}
	runs := []string{"live", "kept", "small", "large", "not begun"}
	for _, run := range runs {
		must(t, errorOf(s.Put(ctx, store.Item{ItemName: named("old", run), Run: run}, nil)), s.AddEvents(ctx, []store.Event{{Run: run}}))
	}
	pruned, err := s.Prune(ctx, store.Filter{Tenant: new("old")})
	if must(t, err); sample.IDs(pruned) != "large small" || pruned[0].Bytes == 0 {
		t.Fatalf("pruned %+v", pruned)
	}
	for _, run := range runs {
		events, err := s.Events(ctx, run, 0, 10)
		itemErr := errorOf(s.Item(ctx, named("old", run)))
		if gone := run == "small" || run == "large"; err != nil || (len(events) == 0) != gone || errors.Is(itemErr, store.ErrNoItem) != gone {
			t.Errorf("%s has the events %v (%v), and its item gives %v", run, events, err, itemErr)
		}
	}
	wantError(t, "a module that no run uses", errorOf(s.Module(ctx, "only its own")), journal.ErrNotFound)
	wantError(t, "a pruned run's writer", sample.Exchange(t, s, last, 1, 1000), journal.ErrNotFound)
	sample.WantExchanges(t, s, "live", 1000, 1)
	sample.WantExchanges(t, s, "kept", 1000, 1)

	// A run of the same name must not lean on the text that is gone, or let the old writer in.
	sample.Record(t, s, journal.Start{Run: "large", Path: "0.1"}, 1, 1000, journal.Ending{})
	if err := sample.Exchange(t, s, last, 1, 1000); !errors.Is(err, journal.ErrSuperseded) && !errors.Is(err, journal.ErrNotFound) {
		t.Errorf("the old writer got %v", err)
	}
	sample.WantExchanges(t, s, "large", 1000, 1)
}
