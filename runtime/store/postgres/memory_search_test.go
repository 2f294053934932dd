package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	mathrand "math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/runtime/store/internal/membench"
)

func administer(t testing.TB, address, sql string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), address)
	mustRemember(t, err)
	_, err = conn.Exec(t.Context(), sql)
	mustRemember(t, err, conn.Close(t.Context()))
}

// asPlainRole returns the address for a role that may create tables, but not pgvector.
func asPlainRole(t testing.TB, address string) string {
	role := "plain_" + strings.ToLower(rand.Text())
	administer(t, address, fmt.Sprintf(`CREATE ROLE %s LOGIN PASSWORD '%[1]s'; GRANT CREATE ON SCHEMA public TO %[1]s`, role))
	plain, err := url.Parse(address)
	mustRemember(t, err)
	plain.User = url.UserPassword(role, role)
	return plain.String()
}

func taskPlace(tenant string) memory.Place {
	return memory.Place{Tenant: tenant, Layer: memory.Working, Scope: memory.Task, Task: "task"}
}

// addEntries gives each the terms "all" and "even" or "odd", its key, and a vector.
func addEntries(t *testing.T, m memory.Store, tenant string, from, to int, vector func() []float32) {
	t.Helper()
	mustRemember(t, m.Update(t.Context(), tenant, func(tx memory.Tx) error {
		for i := from; i < to; i++ {
			entry := memory.Entry{Place: taskPlace(tenant), Key: fmt.Sprint(i), Version: 1, Status: memory.Valid}
			id, err := tx.Put(entry, []string{"all", []string{"even", "odd"}[i%2], entry.Key}, time.Now())
			if err := errors.Join(err, tx.SetVector(id, memory.Vector{Model: "m", Values: vector()})); err != nil {
				return err
			}
		}
		return nil
	}))
}

func TestMemoryFindsTheSameAsPgvectorComesAndGoes(t *testing.T) {
	for _, size := range []int{61, maxPgvectorSize + 1} {
		admin, random := postgrestest.URL(t), mathrand.New(mathrand.NewPCG(1, 2))
		m := openAt(t, asPlainRole(t, admin)).Memory().(*memoryStore)
		var vectors [][]float32
		addEntries(t, m, "", 0, 4+20_000/size, func() []float32 {
			vectors = append(vectors, membench.Near(random, make([]float32, size)))
			return vectors[len(vectors)-1]
		})
		query := memory.Vector{Model: "m", Values: membench.Near(random, vectors[2])}
		var first []memory.Neighbour
		var firstWork int
		for i, step := range []struct{ sql, schema string }{
			{`SELECT`, ""},
			{`CREATE SCHEMA "Extras"; CREATE EXTENSION vector SCHEMA "Extras"`, ""},
			{`GRANT USAGE ON SCHEMA "Extras" TO PUBLIC`, `"Extras"`},
			{`DROP EXTENSION vector`, ""},
		} {
			administer(t, admin, step.sql)
			got, work, err := m.Nearest(t.Context(), []memory.Place{taskPlace("")}, []string{"even"}, query, 3)
			schema, schemaErr := m.pgvector(t.Context())
			if mustRemember(t, err, schemaErr); i == 0 {
				first, firstWork = got, work
			}
			alike := func(a, b memory.Neighbour) bool {
				return a.ID == b.ID && a.ID%2 == 1 && math.Abs(a.Similarity-b.Similarity) < 1e-5
			}
			if schema != step.schema || len(got) != 3 || got[0].ID != 3 || !slices.EqualFunc(got, first, alike) || work != firstWork {
				t.Errorf("size %d, after %s: got %v for %d with the schema %q, and at first %v for %d", size, step.sql, got, work, schema, first, firstWork)
			}
		}
	}
}

// rowsRead counts what the server reads of memory's tables and indexes for work, which it then undoes.
func rowsRead(t *testing.T, s *Store, work func(context.Context) error) (rows int64) {
	// Until a vacuum, these indexes also return the rows that updates left behind.
	const count = `SELECT sum(CASE WHEN relname LIKE 'memory_by%' THEN pg_stat_get_xact_tuples_fetched(oid) ELSE pg_stat_get_xact_tuples_returned(oid) END)
		FROM pg_class WHERE relname LIKE 'memory%'`
	undo := errors.New("undo")
	err := s.write(t.Context(), func(ctx context.Context, tx *tx) error {
		var before int64
		mustRemember(t, tx.row(ctx, count).Scan(&before), work(ctx), tx.row(ctx, count).Scan(&rows))
		rows -= before
		return undo
	})
	if !errors.Is(err, undo) {
		t.Fatal(err)
	}
	return rows
}

func TestMemoryReadsNoMoreRowsAsItGrows(t *testing.T) {
	const few, many = 40, 1500
	address := postgrestest.URL(t)
	s := openAt(t, address)
	m, vector := s.Memory(), memory.Vector{Model: "m", Values: []float32{1}}
	values := func() []float32 { return vector.Values }
	check := func(when, tenant, name string, most int64, work func(context.Context, []memory.Place) error) {
		rows := rowsRead(t, s, func(ctx context.Context) error { return work(ctx, []memory.Place{taskPlace(tenant)}) })
		if rows > most {
			t.Errorf("%s, %s reads %d rows for the %s tenant, want at most %d", when, name, rows, tenant, most)
		}
	}
	checkAll := func(when, tenant string, entries int64) {
		check(when, tenant, "a common term", 20, func(ctx context.Context, places []memory.Place) error {
			_, err := m.Match(ctx, places, [][]string{{"all"}}, 10)
			return err
		})
		check(when, tenant, "a common and a rare term", min(entries, 1000)+20, func(ctx context.Context, places []memory.Place) error {
			_, err := m.Match(ctx, places, [][]string{{"all", "3"}}, 10)
			return err
		})
		check(when, tenant, "the scan of sketches", 2*entries+50, func(ctx context.Context, places []memory.Place) error {
			_, _, err := m.Nearest(ctx, places, nil, vector, 1)
			return err
		})
		check(when, tenant, "the rest of a search", 20, func(ctx context.Context, places []memory.Place) error {
			_, loadErr := m.Load(ctx, []int64{1, 2})
			_, err := m.Unembedded(ctx, places, "m", 9)
			return errors.Join(loadErr, err, m.Archive(ctx, places, time.Now(), time.Now().Add(-time.Hour)))
		})
		check(when, tenant, "a change", 150, func(ctx context.Context, places []memory.Place) error {
			return m.Update(ctx, tenant, func(tx memory.Tx) error {
				entry, getErr := tx.Current(places[0], "3")
				entry.Version++
				id, err := tx.Put(entry, []string{"all"}, time.Now())
				return errors.Join(getErr, err, tx.SetVector(id, vector), tx.Use(id, time.Now().Add(time.Hour)), tx.Forget(places[0], "3"))
			})
		})
	}
	addEntries(t, m, "small", 0, few, values)
	checkAll("at first", "small", few)
	addEntries(t, m, "large", 0, many, values)
	for _, when := range []string{"without statistics", "with statistics"} {
		checkAll(when, "small", few)
		checkAll(when, "large", many)
		administer(t, address, `VACUUM ANALYZE`)
	}
}

func BenchmarkMemorySearch(b *testing.B) {
	server := postgrestest.NewServer(b, "shared_buffers = 1GB", "max_wal_size = 4GB")
	membench.Search(b, func(b *testing.B) (memory.Store, func()) {
		address := server.URL(b)
		s := openAt(b, address)
		s.options.MemoryQuota = 1 << 30
		return s.Memory(), func() { administer(b, address, `VACUUM ANALYZE`) }
	})
}
