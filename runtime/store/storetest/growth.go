package storetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/sample"
)

func largeRepliesAreStoredOnceAndCompressed(t *testing.T, open Opener) {
	s := open(store.Options{})
	c := sample.Converse(t, s, sample.RootOf("run"), 10, 40_000)
	if stored := sample.BytesOf(t, s, "run"); stored > int64(c.Fresh)*6/10 {
		t.Errorf("%d bytes of new text took %d", c.Fresh, stored)
	}
}

func forksAndResumedRunsShareTheHistory(t *testing.T, open Opener) {
	s := open(store.Options{})
	c := sample.Converse(t, s, sample.RootOf("run"), 10, 20_000)
	alone, spec := sample.BytesOf(t, s, "run"), json.RawMessage(fmt.Sprintf(`{"fork":[%s{}]}`, c.Messages))
	processes := []store.Store{s, open(store.Options{}), open(store.Options{})}
	for i := range 10 {
		sample.Begin(t, processes[i%3], journal.Start{Run: "run", Path: fmt.Sprint("0.", i+1), Spec: spec})
	}
	forked := sample.BytesOf(t, s, "run")
	must(t, s.Close())

	s = open(store.Options{})
	sample.Converse(t, s, sample.RootOf("run"), 10, 20_000)
	if resumed := sample.BytesOf(t, s, "run"); forked-alone > alone/10 || resumed-forked > alone/5 {
		t.Errorf("the run took %d bytes, %d with ten forks, and %d once resumed", alone, forked, resumed)
	}
	if records, err := s.Records(t.Context(), "run"); err != nil || !bytes.Equal(records[10].Start.Spec, spec) {
		t.Errorf("a fork's spec has changed: %v", err)
	}
}

func aTenantLearnsNothingFromWhatAnotherStored(t *testing.T, open Opener) {
	s := open(store.Options{})
	for _, name := range []string{"a", "b"} {
		sample.Converse(t, s, journal.Start{Run: name, Path: lineage.Root, Tenant: name}, 3, 20_000)
	}
	if first, second := sample.BytesOf(t, s, "a"), sample.BytesOf(t, s, "b"); second < first*99/100 {
		t.Errorf("the same text took %d bytes, and then only %d", first, second)
	}
}

func aConversationGrowsWithItsNewText(t *testing.T, open Opener) {
	s := open(store.Options{})
	sample.Converse(t, s, sample.RootOf("short"), 10, 2000)
	c := sample.Converse(t, s, sample.RootOf("long"), 50, 2000)
	// Five times the turns send about 20 times the bytes.
	if short, long := sample.BytesOf(t, s, "short"), sample.BytesOf(t, s, "long"); long > 6*short {
		t.Errorf("10 turns took %d bytes, and 50 took %d", short, long)
	}
	var read []uint32
	for frame, err := range s.Frames(t.Context(), c.Writer) {
		must(t, err)
		read = append(read, crc32.ChecksumIEEE(frame.Intent.Request))
	}
	if !slices.Equal(read, c.Requests) {
		t.Error("the requests have changed")
	}
}
