package sample

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

// WantFixture reads all that [MakeFixture] left, and then prunes it. service is
// false for a format that had no items and events.
func WantFixture(t *testing.T, s store.Store, service bool) {
	ctx := t.Context()
	runs, err := s.Runs(ctx, store.Filter{})
	if NoError(t, err); len(runs) != 2 {
		t.Fatalf("got the runs %+v", runs)
	}
	died, done := runs[0], runs[1]
	if done.Status != abi.Done || done.Tenant != "acme" || done.Task != "trip" || done.Goal != "timetable" || done.Usage.TotalTokens != 220 {
		t.Errorf("the first run is %+v", done)
	}
	if died.Status != store.Interrupted || died.Usage.ModelCalls != 1 || died.Usage.TotalTokens < 1000 {
		t.Errorf("the second run is %+v, want the stake of one call", died)
	}
	wantRequests(t, s, done.ID, fixtureRoot, fixtureChild)
	wantRequests(t, s, died.ID, fixtureRoot[:4], fixtureChild[:1])

	id, result, err := s.LastHandoff(ctx, "acme", "trip")
	if NoError(t, err); id != done.ID || !slices.Equal(result.Handoff.ToDo, []string{"the way back"}) || result.Artifacts[0].Content != "nine" {
		t.Errorf("the hand-off is %s with %+v", id, result)
	}
	for _, run := range runs {
		if spent, err := s.Spent(ctx, run.Tenant, run.Time); err != nil || spent != run.Usage.TotalTokens {
			t.Errorf("%s has spent %d (%v), want %d", run.Tenant, spent, err, run.Usage.TotalTokens)
		}
	}
	if wantFixtureMemory(t, s, done.ID); service {
		wantFixtureService(t, s, done.ID)
	}

	Record(t, s, RootOf("later"), 1, 500, journal.Ending{})
	if pruned, err := s.Prune(ctx, store.Filter{}); err != nil || len(pruned) != 3 {
		t.Errorf("pruned %+v: %v", pruned, err)
	}
}

func wantRequests(t *testing.T, s store.Store, run string, want ...[]string) {
	records, err := s.Records(t.Context(), run)
	if NoError(t, err); len(records) != len(want) {
		t.Fatalf("got %d records, want %d", len(records), len(want))
	}
	for i, record := range records {
		code, err := s.Module(t.Context(), record.Start.Module)
		if NoError(t, err); !strings.HasSuffix(record.Start.Module, fmt.Sprintf("%x", sha256.Sum256(code))) {
			t.Errorf("the module %s has changed", record.Start.Module)
		}
		var got []string
		for frame, err := range s.Frames(t.Context(), record.Writer) {
			NoError(t, err)
			got = append(got, string(frame.Intent.Request))
			if got[len(got)-1] == fixtureChat && (frame.Stake == nil || frame.Outcome != nil && !bytes.Contains(frame.Outcome.Reply, []byte("Nine."))) {
				t.Errorf("a model call has the stake %v and the outcome %+v", frame.Stake, frame.Outcome)
			}
		}
		if !slices.Equal(got, want[i]) {
			t.Errorf("%s made the requests %.60q", record.Start.Path, got)
		}
	}
}

func wantFixtureMemory(t *testing.T, s store.Store, run string) {
	// The clock stands at the run's time, so that the entries never go cold.
	summary, err := s.Run(t.Context(), run)
	NoError(t, err)
	shared, err := memory.New(s.Memory(), memory.Options{Now: func() time.Time { return summary.Time.Add(time.Hour) }})
	NoError(t, err)
	ctx, filter := t.Context(), memory.Filter{Tenant: "acme", Task: "trip"}
	entries, err := shared.Search(ctx, filter, memory.Query{Text: "渡轮"}, nil)
	if NoError(t, err); len(entries) != 1 || entries[0].Text != "渡轮九点开 leaves at nine" || entries[0].Source.Run != run {
		t.Errorf("got the entries %+v", entries)
	}
	pending, err := shared.Pending(ctx, filter)
	if NoError(t, err); len(pending) != 1 || pending[0].Text != "Piraeus" {
		t.Errorf("got the proposals %+v", pending)
	}
	log, err := shared.Log(ctx, filter)
	if NoError(t, err); len(log) != 2 {
		t.Errorf("got the log %+v", log)
	}
	entries, err = shared.List(ctx, memory.Filter{Tenant: "operator"}, "")
	if NoError(t, err); len(entries) != 3 || entries[0].Status != memory.Updated || entries[1].Status != memory.Deprecated || entries[2].Priority != 2 {
		t.Fatalf("got the operator's entries %+v", entries)
	}
	nearest, _, err := s.Memory().Nearest(ctx, []memory.Place{entries[2].Place}, nil, memory.Vector{Model: "fixture/2", Values: []float32{0.6, -0.8}}, 5)
	if NoError(t, err); len(nearest) != 1 || nearest[0].ID != entries[2].ID || nearest[0].Similarity < 0.999 {
		t.Errorf("got the neighbours %+v", nearest)
	}
}

func wantFixtureService(t *testing.T, s store.Store, run string) {
	agent, agentErr := s.Item(t.Context(), fixtureAgent)
	key, keyErr := s.Item(t.Context(), fixtureKey)
	code, codeErr := s.Module(t.Context(), agent.Module)
	events, err := s.Events(t.Context(), run, 1, 10)
	NoError(t, agentErr, keyErr, codeErr, err)
	if string(agent.Value) != "\x00\xff" || agent.Version != 1 || !bytes.Equal(code, Prose(2, 1000)) || key.Run != run {
		t.Errorf("got the items %+v and %+v", agent, key)
	}
	if len(events) != 1 || events[0].Number != 2 || string(events[0].Data) != "ended" {
		t.Errorf("got the events %+v", events)
	}
}
