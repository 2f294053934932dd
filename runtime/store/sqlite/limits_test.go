package sqlite

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/internal/limittest"
	"github.com/airlock/airlock/runtime/store"
)

func openForLimits(t *testing.T, options store.Options) *Store {
	s, err := Open(filepath.Join(t.TempDir(), "store.db"), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestLimits(t *testing.T) {
	s := openForLimits(t, store.Options{})
	limittest.Pin(t, "store.journal", s.options.JournalQuota)
	limittest.Pin(t, "store.artifacts", s.options.ArtifactQuota)
	limittest.Pin(t, "store.memory", s.options.MemoryQuota)
	limittest.Edge(t, "store.item-name", func(n int) any {
		return limittest.Outcome(s.Put(t.Context(), store.Item{ItemName: store.ItemName{Kind: "a", Key: limittest.Text(n - 1)}}, nil))
	}, "at most 2000 bytes")

	held, err := s.lockSetup()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = held.Unlock() }()
	wait := time.Duration(limittest.Figure(t, "store.lock"))
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		if _, err := s.lockSetup(); !strings.Contains(fmt.Sprint(s.explain(err)), "kept it locked for 1m0s") || time.Since(start) != wait {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestLimitsOfMemory(t *testing.T) {
	m, err := memory.New(openForLimits(t, store.Options{}).Memory(), memory.Options{})
	if err != nil {
		t.Fatal(err)
	}
	calls, embedded := 0, ""
	try := func(tool int, format string, values ...any) any {
		calls++
		output, err := m.Tools()[tool].Call(t.Context(), host.Call{
			Task: "task", Run: "run", Path: "0", AgentID: "id", Key: fmt.Sprint(calls), Args: fmt.Appendf(nil, format, values...),
			Scope: host.Grants{{{Tool: "*"}}}.Scope(m.Tools()[tool].Spec().Name),
			Embed: func(texts ...string) (host.Embedding, error) {
				embedded = texts[0]
				return host.Embedding{Model: "m", Vectors: slices.Repeat([][]float32{{1}}, len(texts))}, nil
			},
		})
		return limittest.Outcome(output.Text, err)
	}
	const read, write = 0, 1
	entry := func(fields string) any { return try(write, `{"key":"%d",%s}`, calls, fields) }
	written := 0
	limittest.Edge(t, "memory.found", func(n int) any {
		for ; written < n; written++ {
			entry(`"text":"a"`)
		}
		return try(read, "{}")
	}, "There are more")
	limittest.Edge(t, "memory.key", func(n int) any { return try(write, `{"key":%q,"text":"a"}`, limittest.Text(n)) }, "bad_request", "1 to 128 bytes")
	limittest.Edge(t, "memory.text", func(n int) any { return entry(`"text":"` + limittest.Text(n) + `"`) }, "too_large", "at most 8192")
	limittest.Edge(t, "memory.tags", func(n int) any { return entry(`"text":"a","tags":[` + limittest.List(`"#"`, n) + `]`) }, "too_large", "9 tags")
	limittest.Edge(t, "memory.tag", func(n int) any { return entry(`"text":"a","tags":["` + limittest.Text(n) + `"]`) }, "bad_request", "1 to 64 bytes")
	limittest.Edge(t, "memory.priority", func(n int) any { return entry(fmt.Sprint(`"text":"a","priority":`, n)) }, "bad_request", "from 0 to 9")
	limittest.Edge(t, "memory.query", func(n int) any { return try(read, `{"query":%q}`, limittest.Text(n)) }, "too_large", "the limit is 2000")
	limittest.Edge(t, "memory.terms", func(n int) any { return try(read, `{"query":%q}`, limittest.List(" w#", n)) }, "Only the first 128 terms")
	limittest.Edge(t, "memory.most-found", func(n int) any { return try(read, `{"limit":%d}`, n) }, "bad_request", "from 1 to 20")
	limittest.Edge(t, "memory.embedded", func(n int) any {
		try(read, `{"query":%q}`, limittest.Text(n))
		return fmt.Sprint(n-len(embedded), " left out")
	}, "1 left out")
}
