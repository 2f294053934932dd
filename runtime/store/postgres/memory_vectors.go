package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/runtime/store/internal/memrow"
)

const (
	// oversampling makes up for comparing a sketch with the query's signs, and not its values.
	oversampling = 2 * memrow.Oversampling
	// maxSketchBits keeps a sketch within what an index can hold.
	maxSketchBits = 8192
	// maxPgvectorSize is the most values that pgvector takes.
	maxPgvectorSize = 16000
)

func vectorBytes(vector memory.Vector) int { return 4 * len(vector.Values) }

func sketchOf(vector memory.Vector) pgtype.Bits {
	size := min(len(vector.Values), maxSketchBits)
	bits := pgtype.Bits{Bytes: make([]byte, (size+7)/8), Len: int32(size), Valid: true}
	for i, value := range vector.Values[:size] {
		if value > 0 {
			bits.Bytes[i/8] |= 0x80 >> (i % 8)
		}
	}
	return bits
}

func (m *memoryStore) Unembedded(ctx context.Context, places []memory.Place, model string, limit int) ([]memory.Entry, error) {
	// With <> the index would be read from end to end.
	const others = `(SELECT id FROM memory_entries WHERE state = 'indexed' AND place = p AND model %s $2 ORDER BY model LIMIT $3)`
	return findInMemory(ctx, m, memrow.ScanEntry, selectMemory+fmt.Sprintf(
		`id = ANY (ARRAY (SELECT id FROM unnest($1::uuid[]) p, LATERAL (`+others+` UNION ALL `+others+`) others LIMIT $3))`, "<", ">"),
		placeIDs(places), label(model), limit)
}

// Nearest compares the sketches of all the places' vectors, and then the whole of the
// best. A graph index would be shared by all tenants, and so make what one finds
// depend on what the others have stored.
func (m *memoryStore) Nearest(ctx context.Context, places []memory.Place, terms []string, vector memory.Vector, limit int) (nearest []memory.Neighbour, work int, err error) {
	schema, err := m.pgvector(ctx)
	if err != nil {
		return nil, 0, err
	}
	sketch := sketchOf(vector)
	args := []any{placeIDs(places), label(vector.Model), vectorBytes(vector), labels(terms), sketch, oversampling * limit}
	// Without pgvector, the whole vectors come here to be compared.
	distance, measure := `bit_count(sketch # $5)`, `0::float8, vector`
	if schema != "" && len(vector.Values) <= maxPgvectorSize {
		distance = schema + `.hamming_distance(sketch, $5::varbit)`
		measure = fmt.Sprintf(`%[1]s.inner_product(vector::%[1]s.vector, (SELECT $7::real[]::%[1]s.vector)), NULL::real[]`, schema)
		args = append(args, vector.Values)
	}
	const sketches = `unnest($1::uuid[]) p, LATERAL (SELECT entry, sketch FROM memory_vectors v WHERE place = p AND model = $2 AND bytes = $3
		AND (cardinality($4::bytea[]) = 0 OR NOT EXISTS (SELECT FROM unnest($4) word
			WHERE (SELECT true FROM memory_terms WHERE place = p AND term = word AND entry = v.entry) IS NULL)) OFFSET 0) sketches`
	err = m.look(ctx, func(ctx context.Context, t *tx) error {
		nearest = nil
		var scanned int
		var values []float32
		err := t.each(ctx, func(rows pgx.Rows) error {
			var found memory.Neighbour
			err := rows.Scan(&scanned, &found.ID, &found.Similarity, &values)
			for i, value := range values {
				found.Similarity += float64(value * vector.Values[i])
			}
			nearest = append(nearest, found)
			return err
		}, `SELECT (SELECT count(*) FROM `+sketches+`), entry, `+measure+` FROM memory_vectors
			WHERE entry = ANY (ARRAY (SELECT entry FROM `+sketches+` ORDER BY `+distance+`, entry DESC LIMIT $6))`, args...)
		work = scanned*len(sketch.Bytes) + len(nearest)*vectorBytes(vector)
		return err
	})
	return memrow.Closest(nearest, limit), work, err
}

// pgvector returns the quoted name of the extension's schema, or "" if this role has
// none of 0.7 or later to use. It looks each time, as the answer can change.
func (m *memoryStore) pgvector(ctx context.Context) (schema string, err error) {
	err = m.store.peek(ctx, func(ctx context.Context, t *tx) error {
		return t.row(ctx, `SELECT coalesce((SELECT extnamespace::regnamespace::text FROM pg_extension
			WHERE extname = 'vector' AND extversion !~ '^0\.[0-6]\.' AND has_schema_privilege(extnamespace, 'USAGE')), '')`).Scan(&schema)
	})
	if err != nil || schema != "" || m.triedPgvector.Swap(true) {
		return schema, err
	}
	// The server may not have it, or the role may not create it.
	err = m.store.write(ctx, func(_ context.Context, t *tx) error {
		t.queue(`DO $$ BEGIN CREATE EXTENSION IF NOT EXISTS vector; EXCEPTION WHEN OTHERS THEN NULL; END $$`)
		return nil
	})
	if err != nil {
		return "", err
	}
	return m.pgvector(ctx)
}
