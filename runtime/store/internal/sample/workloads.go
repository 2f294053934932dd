package sample

import (
	"cmp"
	"fmt"
	"sync"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

// BenchmarkChildren writes 16 children at once, each with 20 frames, of which one reaches a model.
func BenchmarkChildren(b *testing.B, s store.Store) {
	ctx, run, child := b.Context(), runtime.NewRunID(), 0
	Begin(b, s, RootOf(run))
	var children sync.WaitGroup
	for b.Loop() {
		for range 16 {
			child++
			start, text := journal.Start{Run: run, Path: fmt.Sprint("0.", child), Module: "m"}, Prose(uint64(child), 4000)
			children.Go(func() {
				w, err := s.Begin(ctx, start, []byte("code"))
				for seq := 0; seq < 20 && err == nil; seq++ {
					if err = s.Intend(ctx, w, seq, journal.Intent{Request: text[:200*seq]}); err == nil && seq == 10 {
						err = s.Stake(ctx, w, seq, abi.Usage{ModelCalls: 1})
					}
					err = cmp.Or(err, s.Conclude(ctx, w, seq, journal.Outcome{Reply: text[:100]}))
				}
				if err := cmp.Or(err, s.End(ctx, w, journal.Ending{})); err != nil {
					b.Error(err)
				}
			})
		}
		children.Wait()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(b.Elapsed().Seconds()*1e3/float64(child), "ms/child")
}

// WantStraysSwept checks that pruning takes the items and events of a run that never
// began, but only once age has made all that the store holds more than a day older.
func WantStraysSwept(t *testing.T, s store.Store, age func() error) {
	ctx := t.Context()
	add := func(run string) {
		_, err := s.Put(ctx, store.Item{ItemName: store.ItemName{Key: run}, Run: run}, nil)
		NoError(t, err, s.AddEvents(ctx, []store.Event{{Run: run}, {Run: run}}))
	}
	Begin(t, s, RootOf("begun"))
	add("begun")
	add("stray")
	NoError(t, age())
	add("young")
	_, err := s.Prune(ctx, store.Filter{})
	NoError(t, err)
	for run, want := range map[string]int{"begun": 3, "stray": 0, "young": 3} {
		items, itemsErr := s.Items(ctx, store.ItemFilter{Prefix: run})
		events, err := s.Events(ctx, run, 0, 10)
		if NoError(t, itemsErr, err); len(items)+len(events) != want {
			t.Errorf("%s has %d items and %d events", run, len(items), len(events))
		}
	}
}
