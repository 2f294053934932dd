package sqlite

import (
	"context"
	"database/sql"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/runtime/store/internal/memrow"
)

// A sketch keeps one bit of each of a vector's values. Nearest compares all the
// sketches, and then the whole vectors of the best.
const sketchIDBytes = 8

func (m memoryStore) Unembedded(ctx context.Context, places []memory.Place, model string, limit int) (entries []memory.Entry, err error) {
	// With != the index would be read from end to end.
	const others = `SELECT id FROM memory_entries INDEXED BY memory_by_model WHERE state = 'indexed' AND ` + inPlaces + ` AND model `
	err = m.readIn(ctx, places, func(tx *sql.Tx, ids []int64) error {
		entries, err = queryEntries(tx, `id IN (`+others+`< ?2 UNION ALL `+others+`> ?2 LIMIT ?3)`, jsonList(ids), model, limit)
		return err
	})
	return entries, err
}

func (m memoryStore) Nearest(ctx context.Context, places []memory.Place, terms []string, vector memory.Vector, limit int) (nearest []memory.Neighbour, work int, err error) {
	err = m.readIn(ctx, places, func(tx *sql.Tx, ids []int64) error {
		// As one value, the sketches cost a fraction of what rows would.
		query := `SELECT CAST(group_concat(sketch, '') AS BLOB) FROM memory_entries INDEXED BY memory_by_model
			WHERE state = 'indexed' AND ` + inPlaces + ` AND model = ?2 AND length(sketch) = ?3`
		args := []any{jsonList(ids), vector.Model, sketchSize(vector.Values)}
		if len(terms) > 0 {
			query, args = query+` AND +id IN (SELECT rowid FROM memory_terms(?4))`, append(args, withAllTerms(ids, terms))
		}
		var sketches []byte
		if err := tx.QueryRow(query, args...).Scan(&sketches); err != nil {
			return err
		}
		work = len(sketches)
		return eachRow(tx, func(rows *sql.Rows) error {
			var id int64
			var packed sql.RawBytes
			err := rows.Scan(&id, &packed)
			if work += len(packed); len(packed) == 4*len(vector.Values) {
				nearest = append(nearest, memory.Neighbour{ID: id, Similarity: dot(packed, vector.Values)})
			}
			return err
		}, `SELECT id, vector FROM memory_entries WHERE id IN (SELECT value FROM json_each(?))`, jsonList(likeliest(sketches, vector.Values, memrow.Oversampling*limit)))
	})
	return memrow.Closest(nearest, limit), work, err
}

// likeliest scores each sketch by its product with the whole of the query.
func likeliest(sketches []byte, query []float32, limit int) (ids []int64) {
	size := sketchSize(query)
	sums := make([][256]float32, size-sketchIDBytes)
	for i := range sums {
		for signs := uint(1); signs < 256; signs++ {
			sums[i][signs] = sums[i][signs&(signs-1)]
			if at := 8*i + bits.TrailingZeros(signs); at < len(query) {
				sums[i][signs] += query[at]
			}
		}
	}
	var kept []memory.Neighbour
	floor := math.Inf(-1)
	for sketch := range slices.Chunk(sketches, size) {
		var score float32
		for i, signs := range sketch[sketchIDBytes:] {
			score += sums[i][signs]
		}
		if float64(score) < floor {
			continue
		}
		if kept = append(kept, memory.Neighbour{ID: int64(binary.BigEndian.Uint64(sketch)), Similarity: float64(score)}); len(kept) == 2*limit {
			kept = memrow.Closest(kept, limit)
			floor = kept[limit-1].Similarity
		}
	}
	for _, neighbour := range memrow.Closest(kept, limit) {
		ids = append(ids, neighbour.ID)
	}
	return ids
}

func sketchSize(values []float32) int { return sketchIDBytes + (len(values)+7)/8 }

func sketchOf(id int64, values []float32) []byte {
	sketch := make([]byte, sketchSize(values))
	binary.BigEndian.PutUint64(sketch, uint64(id))
	for i, value := range values {
		if value > 0 {
			sketch[sketchIDBytes+i/8] |= 1 << (i % 8)
		}
	}
	return sketch
}

func packVector(values []float32) []byte {
	packed := make([]byte, 0, 4*len(values))
	for _, value := range values {
		packed = binary.LittleEndian.AppendUint32(packed, math.Float32bits(value))
	}
	return packed
}

func dot(packed []byte, values []float32) (sum float64) {
	for i, value := range values {
		sum += float64(value * math.Float32frombits(binary.LittleEndian.Uint32(packed[4*i:])))
	}
	return sum
}
