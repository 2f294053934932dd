// Package limittest holds the code to the table in docs/limits.md. Each row has an
// id in a comment, by which a test takes its figure from the table itself.
package limittest

import (
	"fmt"
	"strings"
	"testing"
)

// Figure returns a row's default: a count, bytes, nanoseconds, or a fraction's numerator.
func Figure(t *testing.T, id string) int {
	t.Helper()
	return int(figure(t, id))
}

func figure(t *testing.T, id string) int64 {
	t.Helper()
	rows, err := table()
	found, listed := rows[id]
	if !listed {
		t.Fatalf("docs/limits.md gives no row %s (%v)", id, err)
	}
	return found.figure
}

// Pin wants the code's value to be the row's. Alone it tests no refusal, so the row
// must then name a test that does.
func Pin[T ~int | ~int32 | ~int64](t *testing.T, id string, value T) {
	t.Helper()
	if want := figure(t, id); int64(value) != want {
		t.Errorf("%s is %v in the code, and %v in docs/limits.md", id, value, T(want))
	}
}

// Edge tries the row's figure, and one more. try returns an error, or else what a user
// would see. The figure must pass, and one more must give all the words.
func Edge(t *testing.T, id string, try func(n int) any, words ...string) {
	t.Helper()
	limit := Figure(t, id)
	straddle(t, id, func(excess int) any { return try(limit + excess) }, words)
}

// Lowered is [Edge] for a default that takes too much to reach. It pins the default,
// and try passes a lower setting by an excess of 0, and then of 1.
func Lowered[T ~int | ~int64](t *testing.T, id string, value T, try func(excess int) any, words ...string) {
	t.Helper()
	Pin(t, id, value)
	straddle(t, id, try, words)
}

func straddle(t *testing.T, id string, try func(excess int) any, words []string) {
	t.Helper()
	at := try(0)
	if _, failed := at.(error); failed || says(at, words) {
		t.Errorf("%s, at the limit: %.500s", id, fmt.Sprint(at))
	}
	if above := try(1); !says(above, words) {
		t.Errorf("%s, just above the limit: want %q in %.500s", id, words, fmt.Sprint(above))
	}
}

func says(outcome any, words []string) bool {
	text := fmt.Sprint(outcome)
	for _, word := range words {
		if !strings.Contains(text, word) {
			return false
		}
	}
	return true
}

// Outcome returns the error, or else the value.
func Outcome[T any](value T, err error) any {
	if err != nil {
		return err
	}
	return value
}

// Text returns n letters.
func Text(n int) string { return strings.Repeat("x", n) }

// Padded replaces the one … in a text by as many letters as make it n bytes long.
func Padded(text string, n int) string {
	before, after, _ := strings.Cut(text, "…")
	return before + Text(n-len(before)-len(after)) + after
}

// List joins n items with commas. A # in the item becomes its number.
func List(item string, n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
	}
	return strings.Join(items, ",")
}
