// Package memrow has what both stores agree on about the rows of shared memory:
// how they are written, and what they count for.
package memrow

import (
	"cmp"
	"slices"

	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/runtime/store/internal/pack"
)

// Overhead stands for a row's share of the tables and indexes.
const Overhead = 128

// Oversampling is how many vectors are compared in full for each that is wanted.
const Oversampling = 8

// The states of a stored entry, beside the statuses updated and deprecated.
const (
	Indexed  = "indexed"
	Archived = "archived"
)

// Share is what one run may add: an eighth of its tenant's quota, or 1 MiB if that is more.
func Share(quota int64) int64 { return max(quota/8, 1<<20) }

// StateOf returns the state in which an entry is first stored.
func StateOf(entry memory.Entry) string {
	if entry.Status == memory.Valid {
		return Indexed
	}
	return string(entry.Status)
}

// Expiry is in Unix milliseconds, and nil for an entry that has none.
func Expiry(entry memory.Entry) *int64 {
	if entry.Expires.IsZero() {
		return nil
	}
	return new(entry.Expires.UnixMilli())
}

// A Scanner is a row of either driver's.
type Scanner interface{ Scan(into ...any) error }

// ScanBody reads a row that is just a body.
func ScanBody[T any](row Scanner) (value T, _ error) {
	var body []byte
	if err := row.Scan(&body); err != nil {
		return value, err
	}
	err := pack.UnsealJSON(body, &value)
	return value, err
}

// ScanEntry reads a row of an id, a state and a body.
func ScanEntry(row Scanner) (entry memory.Entry, _ error) {
	var state string
	var body []byte
	if err := row.Scan(&entry.ID, &state, &body); err != nil {
		return entry, err
	}
	err := pack.UnsealJSON(body, &entry)
	if entry.Archived = state == Archived; state == string(memory.Updated) {
		entry.Status = memory.Updated
	}
	return entry, err
}

// First is for a query that finds one row or none.
func First[T any](values []T, err error) (zero T, _ error) {
	if err != nil || len(values) == 0 {
		return zero, err
	}
	return values[0], nil
}

// Closest sorts by falling likeness, and then the newest first, and keeps at most limit.
func Closest(neighbours []memory.Neighbour, limit int) []memory.Neighbour {
	slices.SortFunc(neighbours, func(a, b memory.Neighbour) int {
		return cmp.Or(cmp.Compare(b.Similarity, a.Similarity), cmp.Compare(b.ID, a.ID))
	})
	return neighbours[:min(len(neighbours), limit)]
}
