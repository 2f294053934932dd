package postgres

import (
	"context"
	"fmt"
	"testing"

	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/record"
	"github.com/airlock/airlock/runtime/store/internal/sample"
	"github.com/airlock/airlock/runtime/store/storetest"
)

// TestStoreConforms empties one database again and again, which is quicker than making new ones.
func TestStoreConforms(t *testing.T) {
	url := postgrestest.URL(t)
	keeper := openAt(t, url)
	storetest.Run(t, func(check *testing.T) storetest.Opener {
		check.Cleanup(func() {
			wantSound(check, keeper)
			sample.NoError(check, execute(t.Context(), keeper, `DO $$ DECLARE name text; BEGIN
				FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND tablename NOT IN ('airlock_formats', 'receipts')
					ORDER BY tablename IN ('memory_usage', 'memory_shares') LOOP -- Triggers write to these.
					EXECUTE 'DELETE FROM ' || name;
				END LOOP; END $$`))
		})
		return func(options store.Options) store.Store {
			s, err := Open(check.Context(), url, options)
			sample.NoError(check, err)
			check.Cleanup(func() { _ = s.Close() })
			return s
		}
	})
}

// wantSound checks that the quotas' sums match what is stored, and that nothing is left of pruned runs.
func wantSound(t *testing.T, s *Store) {
	t.Helper()
	stored := fmt.Sprintf(`SELECT run, length(pack) + length(stake) + %d AS bytes FROM entries`, record.EntryOverhead)
	for fault, query := range map[string]string{
		"bytes are charged to tenants for nothing": `SELECT coalesce(sum(bytes), 0) FROM (SELECT journal AS bytes FROM holdings WHERE run = 0
			UNION ALL SELECT -bytes FROM module_uses UNION ALL SELECT -bytes FROM (` + stored + `) AS stored) AS sums`,
		"runs are charged wrongly": `SELECT count(*) FROM (SELECT FROM (` + stored + ` UNION ALL SELECT run, -journal FROM holdings WHERE run <> 0) AS sums
			GROUP BY run HAVING sum(bytes) <> 0) AS wrong`,
		"bytes of artifacts belong to no run": `SELECT coalesce(sum(CASE run WHEN 0 THEN artifacts ELSE -artifacts END), 0) FROM holdings`,
		"rows belong to no run": `SELECT count(*) FROM (SELECT run FROM entries UNION ALL SELECT run FROM records UNION ALL SELECT run FROM holdings) AS parts
			WHERE run <> 0 AND run NOT IN (SELECT id FROM runs)`,
	} {
		var n int64
		if err := s.pool.QueryRow(context.Background(), query).Scan(&n); err != nil || n != 0 {
			t.Errorf("%d %s (%v)", n, fault, err)
		}
	}
}
