package sqlite

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/host/memory/memorytest"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/membench"
)

func memoryOver(t testing.TB, s memory.Store, options memory.Options) *memory.Memory {
	t.Helper()
	m, err := memory.New(s, options)
	noError(t, err)
	return m
}

func wholeGrant(tool string) host.Scope { return host.Grants{{{Tool: tool}}}.Scope(tool) }

// wantMemorySound checks that the quota's sums and the index match the rows.
func wantMemorySound(t *testing.T, s *Store) {
	t.Helper()
	var charged, stored int64
	var indexed, live string
	noError(t, s.readers.QueryRow(`SELECT
		(SELECT ifnull(sum(bytes), 0) FROM memory_usage),
		(SELECT ifnull(sum(bytes), 0) FROM (SELECT bytes + length(vector) AS bytes FROM memory_entries
			UNION ALL SELECT bytes FROM memory_proposals UNION ALL SELECT bytes FROM memory_log)),
		(SELECT json_group_array(rowid) FROM memory_terms),
		(SELECT json_group_array(id ORDER BY id) FROM memory_entries WHERE state = 'indexed')`).Scan(&charged, &stored, &indexed, &live))
	if charged != stored || indexed != live {
		t.Errorf("%d bytes are charged for %d, and the index has %.200s for %.200s", charged, stored, indexed, live)
	}
}

func TestMemoryConforms(t *testing.T) {
	memorytest.Run(t, func(t *testing.T, quota abi.Size) memory.Store {
		s := openAt(t, freshPath(t), store.Options{MemoryQuota: quota})
		t.Cleanup(func() { wantMemorySound(t, s) })
		return s.Memory()
	})
}

func TestPruningDropsWhatEndsWithARunOrATask(t *testing.T) {
	s := openAt(t, freshPath(t), store.Options{})
	m := memoryOver(t, s.Memory(), memory.Options{})
	for _, run := range []string{"a1", "a2", "b1"} {
		start := rootOf(run)
		start.Task = run[:1]
		recordRun(t, s, start, 0, 0, journal.Ending{})
		for _, layer := range []string{"short", "working", "long", "long"} {
			_, err := m.Tools()[1].Call(t.Context(), host.Call{
				Task: start.Task, Run: run, Scope: wholeGrant(memory.WriteTool), Args: fmt.Appendf(nil, `{"key":"%s-%s","text":"t","layer":%[2]q}`, run, layer),
				Embed: func(...string) (host.Embedding, error) {
					return host.Embedding{Model: "m", Vectors: [][]float32{{1}}}, nil
				},
			})
			noError(t, err)
		}
		pending, err := m.Pending(t.Context(), memory.Filter{Run: run})
		noError(t, err)
		_, err = m.Decide(t.Context(), "", pending[0].ID, memory.Accepted)
		noError(t, err)
	}
	for _, step := range []struct{ run, left string }{
		{"a1", "[a1-working a1-long a2-short a2-working a2-long b1-short b1-working b1-long], 10 accesses, 3 pending"},
		{"a2", "[a1-long a2-long b1-short b1-working b1-long], 5 accesses, 3 pending"},
	} {
		_, pruneErr := s.Prune(t.Context(), store.Filter{Prefix: step.run})
		entries, listErr := m.List(t.Context(), memory.Filter{}, "")
		log, logErr := m.Log(t.Context(), memory.Filter{})
		pending, pendingErr := m.Pending(t.Context(), memory.Filter{})
		noError(t, pruneErr, listErr, logErr, pendingErr)
		var keys []string
		for _, entry := range entries {
			keys = append(keys, entry.Key)
		}
		if got := fmt.Sprintf("%s, %d accesses, %d pending", keys, len(log), len(pending)); got != step.left {
			t.Errorf("without %s there are %s, want %s", step.run, got, step.left)
		}
		wantMemorySound(t, s)
	}
}

func TestPruningByAgeSparesATaskWithNewerEntries(t *testing.T) {
	s, now := openAt(t, freshPath(t), store.Options{}), time.Now()
	for task, written := range map[string]time.Time{"dormant": now, "revived": now.Add(2 * time.Hour)} {
		start := rootOf(task)
		start.Task = task
		recordRun(t, s, start, 0, 0, journal.Ending{})
		_, err := memoryOver(t, s.Memory(), memory.Options{Now: func() time.Time { return written }}).Apply(t.Context(), memory.Change{
			Action: memory.Write, Place: memory.Place{Layer: memory.Working, Scope: memory.Task, Task: task}, Key: "k", Content: memory.Content{Text: "t"},
		})
		noError(t, err)
	}
	pruned, pruneErr := s.Prune(t.Context(), store.Filter{Before: now.Add(time.Hour)})
	entries, listErr := memoryOver(t, s.Memory(), memory.Options{}).List(t.Context(), memory.Filter{}, "")
	if noError(t, pruneErr, listErr); len(pruned) != 2 || len(entries) != 1 || entries[0].Task != "revived" {
		t.Errorf("pruning %d runs left %+v", len(pruned), entries)
	}
	wantMemorySound(t, s)
}

func TestTheOperatorSearchesAnyNumberOfPlaces(t *testing.T) {
	s := openAt(t, freshPath(t), store.Options{})
	noError(t, s.Memory().Update(t.Context(), "", func(tx memory.Tx) error {
		for i := range 300 {
			place := memory.Place{Layer: memory.Short, Scope: memory.Task, Run: fmt.Sprint(i)}
			entry := memory.Entry{Place: place, Key: fmt.Sprint("k", i), Version: 1, Status: memory.Valid}
			if _, err := tx.Put(entry, []string{"*", entry.Key}, time.Now()); err != nil {
				return err
			}
		}
		return nil
	}))
	found, err := memoryOver(t, s.Memory(), memory.Options{}).Search(t.Context(), memory.Filter{}, memory.Query{Text: "k7"}, nil)
	if err != nil || len(found) != 1 || found[0].Run != "7" {
		t.Errorf("got %+v and %v", found, err)
	}
}

func TestSketchesKeepTheNearestVector(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{61, 384} {
		var sketches []byte
		vectors := make([][]float32, 1000)
		for id := range vectors {
			vectors[id] = membench.Near(random, make([]float32, size))
			sketches = append(sketches, sketchOf(int64(id), vectors[id])...)
		}
		for id := 0; id < len(vectors); id += 111 {
			if got := likeliest(sketches, membench.Near(random, vectors[id]), 10); len(got) != 10 || !slices.Contains(got, int64(id)) {
				t.Errorf("near vector %d of size %d, got %v", id, size, got)
			}
		}
	}
}

func BenchmarkMemorySearch(b *testing.B) {
	membench.Search(b, func(b *testing.B) (memory.Store, func()) {
		return openAt(b, freshPath(b), store.Options{MemoryQuota: 1 << 30}).Memory(), nil
	})
}
