package sample

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/store"
)

// Fixtures of earlier formats hold these same requests, so they must not change.
var (
	fixtureChat  = fmt.Sprintf(`{"op":"chat","messages":[{"role":"user","content":%q}]}`, Prose(1, 12_000))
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

// MakeFixture runs the root twice. The second time, s closes during the child's model call.
func MakeFixture(t *testing.T, s store.Store) {
	ctx, calls := t.Context(), 0
	shared, err := memory.New(s.Memory(), memory.Options{})
	NoError(t, err)
	addFixtureEntries(t, shared)
	airlock, err := runtime.New(runtime.Options{Journal: s, Tools: shared.Tools(), Model: ModelFunc(func(host.Prompt) string {
		if calls++; calls == 3 {
			_ = s.Close()
		}
		return "Nine."
	})})
	NoError(t, err)
	defer airlock.Close()
	child, childErr := airlock.Load(ctx, SenderOf(fixtureChild...))
	root, rootErr := airlock.Load(ctx, SenderOf(fixtureRoot...))
	NoError(t, childErr, rootErr, airlock.Register("child", child))
	for _, tenant := range []string{"acme", "other"} {
		result, err := airlock.Run(ctx, root, abi.Brief{Goal: "timetable"}, runtime.RunOptions{Tenant: tenant, Task: "trip", Allow: []string{"MemoryWrite", "Agent(child)"}})
		if NoError(t, err); tenant == "acme" {
			_, err = airlock.Replay(ctx, result.RunID, runtime.ReplayOptions{})
			NoError(t, err)
			addFixtureService(t, s, result.RunID)
		}
	}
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
		NoError(t, err)
	}
	_, err := shared.Search(t.Context(), memory.Filter{Tenant: "operator"}, memory.Query{Text: "price"}, fixtureEmbedder{})
	NoError(t, err)
}

var (
	fixtureAgent = store.ItemName{Tenant: "acme", Kind: "agent", Key: "渡轮"}
	fixtureKey   = store.ItemName{Tenant: "acme", Kind: "key", Key: "once"}
)

// addFixtureService leaves an item with a module, and an item and events of a run.
func addFixtureService(t *testing.T, s store.Store, run string) {
	_, agentErr := s.Put(t.Context(), store.Item{ItemName: fixtureAgent, Value: []byte("\x00\xff"), Module: "uploaded"}, Prose(2, 1000))
	_, keyErr := s.Put(t.Context(), store.Item{ItemName: fixtureKey, Run: run}, nil)
	NoError(t, agentErr, keyErr, s.AddEvents(t.Context(), []store.Event{{Run: run, Data: []byte("began")}, {Run: run, Data: []byte("ended")}}))
}
