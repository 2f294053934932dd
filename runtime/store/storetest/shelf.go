package storetest

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/sample"
)

func named(tenant, key string) store.ItemName {
	return store.ItemName{Tenant: tenant, Kind: "agent", Key: key}
}

func anItemIsWrittenOverItsOwnVersion(t *testing.T, open Opener) {
	ctx, stores := t.Context(), []store.Store{open(store.Options{}), open(store.Options{})}
	s, item := stores[0], store.Item{ItemName: named("acme", "a"), Value: []byte("\x00\xff"), Run: "run", Version: 1}
	wantError(t, "a version of nothing", errorOf(s.Put(ctx, item, nil)), store.ErrStale)
	for item.Version = 0; item.Version < 3; item.Version++ {
		var won atomic.Int64
		var racing sync.WaitGroup
		for i := range 8 {
			racing.Go(func() {
				if version, err := stores[i%2].Put(ctx, item, nil); err == nil {
					won.Add(version)
				} else {
					wantError(t, "a write that lost", err, store.ErrStale)
				}
			})
		}
		if racing.Wait(); won.Load() != item.Version+1 {
			t.Fatalf("the versions that followed %d add up to %d", item.Version, won.Load())
		}
	}
	got, err := s.Item(ctx, item.ItemName)
	if must(t, err); got.ItemName != item.ItemName || got.Version != 3 || got.Run != "run" || !bytes.Equal(got.Value, item.Value) {
		t.Errorf("got %+v, want %+v", got, item)
	}
	for _, key := range []string{"a\x00", "\xff", string(sample.Prose(1, 10_000))} {
		sample.WantWords(t, errorOf(s.Put(ctx, store.Item{ItemName: named("acme", key)}, nil)), "UTF-8 with no NUL")
		wantError(t, "an unfit name", errorOf(s.Item(ctx, named("acme", key))), store.ErrNoItem)
		must(t, s.Delete(ctx, named("acme", key)))
	}
	must(t, errorOf(s.Item(ctx, item.ItemName)), s.Delete(ctx), s.Delete(ctx, named("other", "a"), item.ItemName))
	wantError(t, "a deleted item", errorOf(s.Item(ctx, item.ItemName)), store.ErrNoItem)
}

func itemsAreListedInByteOrder(t *testing.T, open Opener) {
	s := open(store.Options{})
	for _, name := range []store.ItemName{named("b", "a"), named("a", "é"), named("a", "a%"), named("a", "ab"), named("a", "Z"), named("", "z"), {Tenant: "a", Kind: "token"}} {
		must(t, errorOf(s.Put(t.Context(), store.Item{ItemName: name}, nil)))
	}
	for want, filter := range map[string]store.ItemFilter{
		"/z a/Z a/a% a/ab a/é b/a ": {},
		"/z a/Z ":                   {Limit: 2},
		"/z ":                       {Tenant: new("")},
		"a/a% a/ab b/a ":            {Prefix: "a"},
		"a/a% ":                     {Tenant: new("a"), Prefix: "a%"},
		"":                          {Prefix: "\x00"},
	} {
		filter.Kind = "agent"
		items, err := s.Items(t.Context(), filter)
		var got strings.Builder
		for _, item := range items {
			got.WriteString(item.Tenant + "/" + item.Key + " ")
		}
		if must(t, err); got.String() != want {
			t.Errorf("got %q, want %q", &got, want)
		}
	}
}

func anItemKeepsItsModule(t *testing.T, open Opener) {
	ctx, s := t.Context(), open(store.Options{JournalQuota: 16 << 10})
	put := func(tenant, key string, version int64, module string, code []byte) error {
		return errorOf(s.Put(ctx, store.Item{ItemName: named(tenant, key), Version: version, Module: module}, code))
	}
	first, second := sample.Prose(1, 25_000), sample.Prose(2, 25_000)
	must(t, put("acme", "a", 0, "first", first), put("acme", "b", 0, "first", nil), put("acme", "b", 1, "first", nil))
	wantError(t, "another tenant's module", put("other", "a", 0, "first", nil), journal.ErrNotFound)
	wantError(t, "an unknown module", put("acme", "c", 0, "second", nil), journal.ErrNotFound)
	wantOverQuota(t, put("acme", "a", 1, "second", second), "store.journal_quota")

	sample.Record(t, s, journal.Start{Run: "run", Path: lineage.Root, Tenant: "acme", Module: "first"}, 0, 0, journal.Ending{})
	must(t, errorOf(s.Prune(ctx, store.Filter{})), s.Delete(ctx, named("acme", "b")))
	if code, err := s.Module(ctx, "first"); err != nil || !bytes.Equal(code, first) {
		t.Errorf("the module has changed: %v", err)
	}
	must(t, put("acme", "a", 1, "second", second))
	wantError(t, "a module that was replaced", errorOf(s.Module(ctx, "first")), journal.ErrNotFound)

	sample.Record(t, s, journal.Start{Run: "run", Path: lineage.Root, Tenant: "acme", Module: "second"}, 0, 0, journal.Ending{})
	must(t, s.Delete(ctx, named("acme", "a")), errorOf(s.Module(ctx, "second")), errorOf(s.Prune(ctx, store.Filter{})))
	wantError(t, "a module that nothing has", errorOf(s.Module(ctx, "second")), journal.ErrNotFound)
}

func eventsAreNumberedWithoutGaps(t *testing.T, open Opener) {
	const writers, batches = 6, 10
	ctx, stores := t.Context(), []store.Store{open(store.Options{}), open(store.Options{})}
	must(t, stores[0].AddEvents(ctx, nil))
	var added sync.Map
	var writing sync.WaitGroup
	for i := range writers {
		writing.Go(func() {
			for n := range batches {
				data := fmt.Appendf(nil, "%d\x00%d", i, n)
				batch := []store.Event{{Run: "b"}, {Run: "a", Data: data}, {Run: "a", Data: []byte("next")}, {Run: "b"}}[i%2:]
				wantError(t, "adding", stores[i%2].AddEvents(ctx, batch), nil)
				added.Store(string(data), batch[1-i%2].Number)
			}
		})
	}
	defer writing.Wait()
	var read []store.Event
	for len(read) < 2*writers*batches && !t.Failed() {
		page, err := stores[0].Events(ctx, "a", int64(len(read)), 7)
		if must(t, err); len(page) > 7 {
			t.Fatalf("got %d events", len(page))
		}
		read = append(read, page...)
	}
	writing.Wait()
	for i, event := range read {
		number, _ := added.Load(string(event.Data))
		if event.Run != "a" || event.Number != int64(i+1) || i%2 == 0 && number != event.Number || i%2 == 1 && string(event.Data) != "next" {
			t.Fatalf("event %d is %+v, and was added as %v", i+1, event, number)
		}
	}
}
