package postgres

import (
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/host/memory/memorytest"
	"github.com/airlock/airlock/runtime/store/postgres/postgrestest"
)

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
	s := openAt(t, postgrestest.URL(t))
	memorytest.Run(t, func(check *testing.T, quota abi.Size) memory.Store {
		s.options.MemoryQuota = quota
		check.Cleanup(func() {
			wantMemorySound(t, s)
			const empty = `TRUNCATE memory_usage, memory_shares, memory_places, memory_entries, memory_terms, memory_vectors, memory_proposals, memory_log`
			if err := execute(t.Context(), s, empty); err != nil {
				t.Error(err)
			}
		})
		return s.Memory()
	})
}
