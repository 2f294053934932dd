package postgres

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/host/memory/memorytest"
	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

func mustRemember(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// wantMemorySound checks that the quota's sums and the index match the entries.
func wantMemorySound(t *testing.T, s *Store) {
	t.Helper()
	const indexed = `(SELECT place, id, unnest(terms) FROM memory_entries WHERE state = 'indexed')`
	for fault, sql := range map[string]string{
		"bytes are charged for nothing": `SELECT coalesce(sum(bytes), 0) FROM (SELECT -bytes AS bytes FROM memory_entries UNION ALL SELECT -bytes FROM memory_vectors
			UNION ALL SELECT -bytes FROM memory_proposals UNION ALL SELECT -bytes FROM memory_log UNION ALL SELECT bytes FROM memory_usage) rows`,
		"terms are missing or left over": `SELECT count(*) FROM ((` + indexed + ` EXCEPT TABLE memory_terms) UNION ALL (TABLE memory_terms EXCEPT ` + indexed + `)) rows`,
		"vectors are missing or left over": `SELECT count(*) FROM memory_vectors v FULL JOIN (SELECT id, model FROM memory_entries WHERE state = 'indexed' AND model <> '') e
			ON id = entry WHERE v.model IS DISTINCT FROM e.model`,
	} {
		if n := numberFrom(t, s, sql); n != 0 {
			t.Errorf("%d %s", n, fault)
		}
	}
}

func TestMemoryConforms(t *testing.T) {
	for name, extensions := range map[string]int64{"with pgvector": 1, "without": 0} {
		t.Run(name, func(t *testing.T) {
			url := postgrestest.URL(t)
			if extensions == 0 {
				url = asPlainRole(t, url)
			}
			s := openAt(t, url)
			memorytest.Run(t, func(check *testing.T, quota abi.Size) memory.Store {
				s.options.MemoryQuota = quota
				check.Cleanup(func() {
					wantMemorySound(t, s)
					mustRemember(t, execute(t.Context(), s,
						`TRUNCATE memory_usage, memory_shares, memory_places, memory_entries, memory_terms, memory_vectors, memory_proposals, memory_log`))
				})
				return s.Memory()
			})
			if got := numberFrom(t, s, `SELECT count(*) FROM pg_extension WHERE extname = 'vector'`); got != extensions {
				t.Errorf("pgvector is installed %d times", got)
			}
		})
	}
}

func remember(ctx context.Context, m *memory.Memory, task, run, layer string) error {
	_, err := m.Tools()[1].Call(ctx, host.Call{
		Task: task, Run: run, Scope: host.Grants{{{Tool: "*"}}}.Scope(memory.WriteTool),
		Args: fmt.Appendf(nil, `{"key":"%s-%s","text":"t","layer":%[2]q}`, run, layer),
		Embed: func(...string) (host.Embedding, error) {
			return host.Embedding{Model: "m", Vectors: [][]float32{{1}}}, nil
		},
	})
	return err
}

func TestMemoryRefusesASupersededWriter(t *testing.T) {
	s := openAt(t, postgrestest.URL(t))
	m, err := memory.New(s.Memory(), memory.Options{})
	old, current := mustClaim(t, s, "run", "0", 1), mustClaim(t, s, "run", "0", 2)
	if err := remember(old, m, "task", "run", "working"); !errors.Is(err, journal.ErrSuperseded) {
		t.Errorf("got %v", err)
	}
	// It would be a conflict if the first had been kept.
	mustRemember(t, err, remember(current, m, "task", "run", "working"))
}

func TestMemoryIsPrunedWithItsRunOrTask(t *testing.T) {
	s, ctx := openAt(t, postgrestest.URL(t)), t.Context()
	m, err := memory.New(s.Memory(), memory.Options{})
	for _, run := range []string{"a1", "a2", "b1"} {
		for _, layer := range []string{"short", "working", "long", "long"} {
			mustRemember(t, err, remember(ctx, m, run[:1], run, layer))
		}
		pending, listErr := m.Pending(ctx, memory.Filter{Run: run})
		_, err := m.Decide(ctx, "", pending[0].ID, memory.Accepted)
		mustRemember(t, listErr, err)
	}
	for _, step := range []struct {
		run    string
		isLast bool
		before time.Time
		left   string
	}{
		{"a1", false, time.Time{}, "[a1-working a1-long a2-short a2-working a2-long b1-short b1-working b1-long], 10 accesses, 3 pending"},
		{"a2", true, time.Time{}, "[a1-long a2-long b1-short b1-working b1-long], 5 accesses, 3 pending"},
		{"b1", true, time.Now().Add(-time.Hour), "[a1-long a2-long b1-working b1-long], 0 accesses, 3 pending"},
		{"b1", true, time.Now().Add(time.Hour), "[a1-long a2-long b1-long], 0 accesses, 3 pending"},
	} {
		pruneErr := s.write(ctx, func(ctx context.Context, t *tx) error {
			return pruneMemory(ctx, t, store.Summary{ID: step.run, Task: step.run[:1]}, step.isLast, step.before)
		})
		entries, listErr := m.List(ctx, memory.Filter{}, "")
		log, logErr := m.Log(ctx, memory.Filter{})
		pending, pendingErr := m.Pending(ctx, memory.Filter{})
		mustRemember(t, pruneErr, listErr, logErr, pendingErr)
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
