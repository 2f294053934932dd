package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/airlock/airlock/host/memory"
)

// These take the places, the terms and a limit. The server compares terms only as bytes.
const (
	withOneTerm = `SELECT ARRAY (SELECT entry FROM unnest($1::uuid[]) p, LATERAL (
			SELECT entry FROM memory_terms WHERE place = p AND term = ($2::bytea[])[1] ORDER BY entry DESC LIMIT $3
		) newest ORDER BY entry DESC LIMIT $3)`

	// withAllTerms walks the entries of the rarest term, and looks up the others, the rarer first.
	withAllTerms = `SELECT ARRAY (SELECT entry FROM unnest($1::uuid[]) p, LATERAL (
			SELECT array_agg(word ORDER BY (SELECT count(*) FROM (
				SELECT FROM memory_terms WHERE place = p AND term = word ORDER BY entry DESC LIMIT 1000) counted)) AS words
			FROM unnest($2::bytea[]) word
		) by_rarity, LATERAL (
			SELECT entry FROM memory_terms t WHERE place = p AND term = words[1] AND NOT EXISTS (
				SELECT FROM unnest(words[2:]) word
				WHERE (SELECT true FROM memory_terms WHERE place = p AND term = word AND entry = t.entry) IS NULL OFFSET 0)
			ORDER BY entry DESC LIMIT $3
		) newest ORDER BY entry DESC LIMIT $3)`
)

func (m *memoryStore) Match(ctx context.Context, places []memory.Place, sets [][]string, limit int) ([][]int64, error) {
	ids, matches := placeIDs(places), make([][]int64, len(sets))
	return matches, m.look(ctx, func(_ context.Context, t *tx) error {
		for i, terms := range sets {
			sql := withAllTerms
			if len(terms) == 1 {
				sql = withOneTerm
			}
			t.queue(sql, ids, labels(terms), limit).QueryRow(func(row pgx.Row) error { return row.Scan(&matches[i]) })
		}
		return nil
	})
}
