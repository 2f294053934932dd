package sqlite

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/membench"
)

func memoryOver(t testing.TB, s memory.Store, options memory.Options) *memory.Memory {
	t.Helper()
	m, err := memory.New(s, options)
	noError(t, err)
	return m
}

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
