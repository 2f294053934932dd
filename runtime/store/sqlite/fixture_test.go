package sqlite

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

var writeFixture = flag.Bool("write-fixture", false, "write a store of the current format to testdata")

// Fixtures of earlier formats hold these same requests, so they must not change.
var (
	fixtureChat  = fmt.Sprintf(`{"op":"chat","messages":[{"role":"user","content":%q}]}`, prose(1, 12_000))
	fixtureChild = []string{fixtureChat, `{"op":"finish","result":{"conclusion":"read"}}`}
	fixtureRoot  = []string{
		"not JSON \xff",
		`{"op":"tool","name":"MemoryWrite","args":{"key":"ferry","text":"渡轮九点开 leaves at nine","layer":"working","tags":["times"]}}`,
		`{"op":"tool","name":"MemoryWrite","args":{"key":"port","text":"Piraeus","layer":"long"}}`,
		`{"op":"delegate","tasks":[{"agent":"child","brief":{"goal":"read"}}]}`,
		fixtureChat,
		`{"op":"save","name":"notes.md","text":"nine"}`,
		`{"op":"finish","result":{"conclusion":"at nine","handoff":{"goal":"timetable","to_do":["the way back"]}}}`,
	}
)

// makeFixture runs the root twice. The second time, its store closes during the child's model call.
func makeFixture(t *testing.T) []byte {
	ctx, path, calls := t.Context(), freshPath(t), 0
	s := openAt(t, path, store.Options{})
	shared, err := memory.New(s.Memory(), memory.Options{})
	noError(t, err)
	addFixtureEntries(t, shared)
	airlock, err := runtime.New(runtime.Options{Journal: s, Tools: shared.Tools(), Model: modelFunc(func(host.Prompt) string {
		if calls++; calls == 3 {
			_ = s.Close()
		}
		return "Nine."
	})})
	noError(t, err)
	defer airlock.Close()
	child, childErr := airlock.Load(ctx, senderOf(fixtureChild...))
	root, rootErr := airlock.Load(ctx, senderOf(fixtureRoot...))
	noError(t, childErr, rootErr, airlock.Register("child", child))
	for _, tenant := range []string{"acme", "other"} {
		result, err := airlock.Run(ctx, root, abi.Brief{Goal: "timetable"}, runtime.RunOptions{Tenant: tenant, Task: "trip", Allow: []string{"MemoryWrite", "Agent(child)"}})
		if noError(t, err); tenant == "acme" {
			_, err = airlock.Replay(ctx, result.RunID, runtime.ReplayOptions{})
			noError(t, err)
		}
	}
	return fileBytes(t, path)
}

type fixtureEmbedder struct{}

func (fixtureEmbedder) Name() string { return "fixture" }

// Embed gives all texts one meaning.
func (e fixtureEmbedder) Embed(_ context.Context, texts []string) (host.Embedding, error) {
	return host.Embedding{Model: e.Name(), Vectors: slices.Repeat([][]float32{{3, -4}}, len(texts))}, nil
}

// addFixtureEntries leaves a version of each status, and a vector, which a search adds.
func addFixtureEntries(t *testing.T, shared *memory.Memory) {
	for _, change := range []memory.Change{
		{Action: memory.Write, Key: "bus", Content: memory.Content{Text: "hourly"}},
		{Action: memory.Deprecate, Key: "bus", Base: 1},
		{Action: memory.Write, Key: "fare", Content: memory.Content{Text: "ten euros", Priority: 2}},
	} {
		change.Place = memory.Place{Tenant: "operator", Layer: memory.Long, Scope: memory.Global}
		_, err := shared.Apply(t.Context(), change)
		noError(t, err)
	}
	_, err := shared.Search(t.Context(), memory.Filter{Tenant: "operator"}, memory.Query{Text: "price"}, fixtureEmbedder{})
	noError(t, err)
}

func openCopy(t *testing.T, data []byte) *Store {
	path := filepath.Join(t.TempDir(), "store.db")
	noError(t, os.WriteFile(path, data, 0o600))
	return openAt(t, path, store.Options{})
}

func TestStoresOfEveryFormatOpenWhole(t *testing.T) {
	made := makeFixture(t)
	current := openCopy(t, made)
	wantFixture(t, current)
	latest := filepath.Join("testdata", fmt.Sprintf("format-%d.db.gz", current.format))
	if *writeFixture {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, err := packer.Write(made)
		noError(t, err, packer.Close(), os.WriteFile(latest, packed.Bytes(), 0o644))
	}
	fixtures, err := filepath.Glob(filepath.Join("testdata", "format-*.db.gz"))
	if noError(t, err); !slices.Contains(fixtures, latest) {
		t.Errorf("%s is missing: run this test with -write-fixture", latest)
	}
	for _, name := range fixtures {
		t.Run(filepath.Base(name), func(t *testing.T) {
			packed, err := gzip.NewReader(bytes.NewReader(fileBytes(t, name)))
			noError(t, err)
			data, err := io.ReadAll(packed)
			noError(t, err)
			s, layout := openCopy(t, data), `SELECT checksum FROM layout`
			if queryOne[int64](t, s, layout) != queryOne[int64](t, current, layout) {
				t.Fatal("a migration has changed. Add a new one instead or, if it was never released, run this test with -write-fixture")
			}
			wantFixture(t, s)
		})
	}
}

func wantFixture(t *testing.T, s *Store) {
	ctx := t.Context()
	runs, err := s.Runs(ctx, store.Filter{})
	if noError(t, err); len(runs) != 2 {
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
	if noError(t, err); id != done.ID || !slices.Equal(result.Handoff.ToDo, []string{"the way back"}) || result.Artifacts[0].Content != "nine" {
		t.Errorf("the hand-off is %s with %+v", id, result)
	}
	wantFixtureMemory(t, s, done.ID)

	recordRun(t, s, rootOf("later"), 1, 500, journal.Ending{})
	if pruned, err := s.Prune(ctx, store.Filter{}); err != nil || len(pruned) != 3 {
		t.Errorf("pruned %+v: %v", pruned, err)
	}
	wantSound(t, s)
}

func wantRequests(t *testing.T, s *Store, run string, want ...[]string) {
	records, err := s.Records(t.Context(), run)
	if noError(t, err); len(records) != len(want) {
		t.Fatalf("got %d records, want %d", len(records), len(want))
	}
	for i, record := range records {
		code, err := s.Module(t.Context(), record.Start.Module)
		if noError(t, err); !strings.HasSuffix(record.Start.Module, fmt.Sprintf("%x", sha256.Sum256(code))) {
			t.Errorf("the module %s has changed", record.Start.Module)
		}
		var got []string
		for frame, err := range s.Frames(t.Context(), record.Writer) {
			noError(t, err)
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

func wantFixtureMemory(t *testing.T, s *Store, run string) {
	// The clock stands at the run's time, so that the entries never go cold.
	summary, err := s.Run(t.Context(), run)
	noError(t, err)
	shared, err := memory.New(s.Memory(), memory.Options{Now: func() time.Time { return summary.Time.Add(time.Hour) }})
	noError(t, err)
	ctx, filter := t.Context(), memory.Filter{Tenant: "acme", Task: "trip"}
	entries, err := shared.Search(ctx, filter, memory.Query{Text: "渡轮"}, nil)
	if noError(t, err); len(entries) != 1 || entries[0].Text != "渡轮九点开 leaves at nine" || entries[0].Source.Run != run {
		t.Errorf("got the entries %+v", entries)
	}
	pending, err := shared.Pending(ctx, filter)
	if noError(t, err); len(pending) != 1 || pending[0].Text != "Piraeus" {
		t.Errorf("got the proposals %+v", pending)
	}
	log, err := shared.Log(ctx, filter)
	if noError(t, err); len(log) != 2 {
		t.Errorf("got the log %+v", log)
	}
	entries, err = shared.List(ctx, memory.Filter{Tenant: "operator"}, "")
	if noError(t, err); len(entries) != 3 || entries[0].Status != memory.Updated || entries[1].Status != memory.Deprecated || entries[2].Priority != 2 {
		t.Fatalf("got the operator's entries %+v", entries)
	}
	nearest, _, err := s.Memory().Nearest(ctx, []memory.Place{entries[2].Place}, nil, memory.Vector{Model: "fixture/2", Values: []float32{0.6, -0.8}}, 5)
	if noError(t, err); len(nearest) != 1 || nearest[0].ID != entries[2].ID || nearest[0].Similarity < 0.999 {
		t.Errorf("got the neighbours %+v", nearest)
	}
	wantMemorySound(t, s)
}
