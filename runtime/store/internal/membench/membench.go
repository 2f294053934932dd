// Package membench measures how the search of shared memory grows in a store.
package membench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/runtime/store/internal/memrow"
)

const (
	vocabulary = 50_000
	dimensions = 384
	topics     = 200
)

// Near returns a vector of length 1: the centre, plus noise of about that length.
func Near(random *rand.Rand, centre []float32) []float32 {
	vector, squares := make([]float32, len(centre)), 0.0
	for i := range vector {
		vector[i] = centre[i] + float32(random.NormFloat64()/math.Sqrt(float64(len(centre))))
		squares += float64(vector[i] * vector[i])
	}
	for i := range vector {
		vector[i] /= float32(math.Sqrt(squares))
	}
	return vector
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i] * b[i])
	}
	return sum
}

// An author draws words by Zipf's law, and vectors from around its topics.
type author struct {
	*rand.Rand
	ranks  *rand.Zipf
	topics [][]float32
}

func newAuthor(seed uint64) *author {
	a, shared := &author{Rand: rand.New(rand.NewPCG(seed, 1))}, rand.New(rand.NewPCG(0, 0))
	a.ranks = rand.NewZipf(a.Rand, 1.07, 2, vocabulary)
	for range topics {
		a.topics = append(a.topics, Near(shared, make([]float32, dimensions)))
	}
	return a
}

func latinWord(rank uint64) string {
	var word []byte
	for n := rank + 100; n > 0; n /= 75 {
		word = append(word, "bdfgklmnprstvwz"[n%15], "aeiou"[n/15%5])
	}
	return string(word) + " "
}

// chineseWord has two of 3,000 characters, and no space to end it.
func chineseWord(rank uint64) string {
	return string([]rune{0x5B00 + rune(rank%3000), 0x5B00 + rune((rank*rank+rank/3000+1)%3000)})
}

func (a *author) words(count int, spell func(uint64) string, rank func() uint64) string {
	var text strings.Builder
	for range count {
		text.WriteString(spell(rank()))
	}
	return text.String()
}

func (a *author) commonRank() uint64 { return a.Uint64N(10) }

func (a *author) vector() []float32 { return Near(a.Rand, a.topics[a.IntN(topics)]) }

// oneTransaction puts many changes in one commit.
type oneTransaction struct {
	memory.Store
	tx memory.Tx
}

func (o oneTransaction) Update(_ context.Context, _ string, change func(memory.Tx) error) error {
	return change(o.tx)
}

var benchmarkPlace = memory.Place{Layer: memory.Working, Scope: memory.Task, Task: "task"}

func noError(b *testing.B, errs ...error) {
	b.Helper()
	if err := errors.Join(errs...); err != nil {
		b.Fatal(err)
	}
}

func memoryOver(b *testing.B, s memory.Store, options memory.Options) *memory.Memory {
	m, err := memory.New(s, options)
	noError(b, err)
	return m
}

// An Opener returns an empty store with a quota of 1 GiB, and what to do, if anything, once it is filled.
type Opener func(*testing.B) (_ memory.Store, settle func())

func filledMemory(b *testing.B, open Opener, entries int) (memory.Store, map[int64][]float32) {
	s, settle := open(b)
	a, vectors := newAuthor(1), map[int64][]float32{}
	for range entries / 1000 {
		noError(b, s.Update(b.Context(), "", func(tx memory.Tx) error {
			m := memoryOver(b, oneTransaction{s, tx}, memory.Options{})
			for i := range 1000 {
				spell := []func(uint64) string{latinWord, latinWord, chineseWord}[i%3]
				content := memory.Content{Text: a.words(10+a.IntN(41), spell, a.ranks.Uint64)}
				entry, err := m.Apply(b.Context(), memory.Change{Action: memory.Write, Place: benchmarkPlace, Key: fmt.Sprint("k", len(vectors)), Content: content})
				vectors[entry.ID] = a.vector()
				noError(b, err, tx.SetVector(entry.ID, memory.Vector{Model: fmt.Sprint("m/", dimensions), Values: vectors[entry.ID]}))
			}
			return nil
		}))
	}
	if settle != nil {
		settle()
	}
	return s, vectors
}

// Search times whole calls of MemoryRead, with their logging. Each
// query goes to both stores in turn, and the figures are medians.
func Search(b *testing.B, open Opener) {
	small, _ := filledMemory(b, open, 10_000)
	large, vectors := filledMemory(b, open, 100_000)
	a := newAuthor(2)
	for _, kind := range []struct {
		name  string
		query func() string
	}{
		{"typical", func() string { return a.words(4, latinWord, a.ranks.Uint64) }},
		{"common", func() string { return a.words(3, latinWord, a.commonRank) }},
		{"goal", func() string { return a.words(30, latinWord, a.ranks.Uint64) }},
		{"chinese", func() string { return a.words(4, chineseWord, a.ranks.Uint64) }},
		{"chinese-common", func() string { return a.words(1, chineseWord, a.commonRank) }},
	} {
		b.Run(kind.name+"/words", func(b *testing.B) { compareSearches(b, small, large, kind.query, nil) })
		b.Run(kind.name+"/vectors", func(b *testing.B) { compareSearches(b, small, large, kind.query, a.vector) })
	}
	b.Run("nearest", func(b *testing.B) {
		found := 0
		for b.Loop() {
			query := a.vector()
			got, _, err := large.Nearest(b.Context(), []memory.Place{benchmarkPlace}, nil, memory.Vector{Model: fmt.Sprint("m/", dimensions), Values: query}, 50)
			noError(b, err)
			b.StopTimer()
			var all []memory.Neighbour
			for id, vector := range vectors {
				all = append(all, memory.Neighbour{ID: id, Similarity: dot(query, vector)})
			}
			for _, best := range memrow.Closest(all, 10) {
				if slices.ContainsFunc(got, func(n memory.Neighbour) bool { return n.ID == best.ID }) {
					found++
				}
			}
			b.StartTimer()
		}
		b.ReportMetric(10*float64(found)/float64(b.N), "%-of-best-10")
	})
}

func compareSearches(b *testing.B, small, large memory.Store, query func() string, vector func() []float32) {
	var times [2][]float64
	for b.Loop() {
		call := host.Call{Task: benchmarkPlace.Task, Run: "run", Scope: host.Grants{{{Tool: memory.ReadTool}}}.Scope(memory.ReadTool), Args: fmt.Appendf(nil, `{"query":%q}`, query())}
		if vector != nil {
			embedding := host.Embedding{Model: "m", Vectors: [][]float32{vector()}}
			call.Embed = func(...string) (host.Embedding, error) { return embedding, nil }
		}
		for i, s := range []memory.Store{small, large} {
			read := memoryOver(b, s, memory.Options{Warn: func(err error) { b.Error(err) }}).Tools()[0]
			began := time.Now()
			_, err := read.Call(b.Context(), call)
			times[i] = append(times[i], time.Since(began).Seconds()*1000)
			noError(b, err)
		}
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times[0]), "ms-10k")
	b.ReportMetric(median(times[1]), "ms-100k")
	b.ReportMetric(median(times[1])/median(times[0]), "ratio")
}
