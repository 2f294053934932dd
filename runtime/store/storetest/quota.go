package storetest

import (
	"errors"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/sample"
)

func wantOverQuota(t *testing.T, err error, words ...string) {
	t.Helper()
	if sample.WantWords(t, err, words...); !errors.Is(err, journal.ErrFull) {
		t.Fatalf("got %v, want ErrFull", err)
	}
}

func rootFor(tenant, run string) journal.Start {
	return journal.Start{Run: run, Path: lineage.Root, Tenant: tenant}
}

func saving(size int) journal.Intent {
	return journal.Intent{Request: []byte(`{"op":"save","name":"a","text":"` + strings.Repeat("x", size) + `"}`)}
}

func leaving(size int) journal.Ending {
	return journal.Ending{Result: abi.Result{Artifacts: []abi.Artifact{{Name: "a", Bytes: int64(size), Content: strings.Repeat("x", size)}}}}
}

// fill writes exchanges until one is refused, and returns how many were not.
func fill(t *testing.T, s store.Store, w journal.Writer) (whole int, err error) {
	for ; whole < 100; whole++ {
		if err = sample.Exchange(t, s, w, whole, 2000); err != nil {
			break
		}
	}
	return whole, err
}

func theJournalQuotaStopsOneTenantUntilItPrunes(t *testing.T, open Opener) {
	ctx, s := t.Context(), open(store.Options{JournalQuota: 64 << 10})
	var held int64
	for _, run := range []string{"a", "b", "c", "d", "e"} {
		sample.Record(t, s, rootFor("acme", run), 4, 2500, journal.Ending{})
		held += sample.BytesOf(t, s, run)
	}
	w := sample.Begin(t, s, rootFor("acme", "full"))
	whole, err := fill(t, s, w)
	wantOverQuota(t, err, "store.journal_quota", "64KiB", `"acme"`, "airlock prune")
	if held += sample.BytesOf(t, s, "full"); held < 61<<10 || held > 67<<10 {
		t.Errorf("it stopped at %d bytes", held)
	}
	must(t, s.End(ctx, w, journal.Ending{Output: string(sample.Prose(999, 20_000)), Result: abi.Result{Status: abi.Failed}}))
	sample.WantExchanges(t, s, "full", 2000, whole)
	sample.WantStatus(t, s, "full", abi.Failed)

	wantOverQuota(t, errorOf(s.Begin(ctx, rootFor("acme", "next"), nil)))
	wantError(t, "a run that was refused", errorOf(s.Run(ctx, "next")), journal.ErrNotFound)
	sample.Record(t, s, rootFor("other", "beside"), 3, 2000, journal.Ending{})
	must(t, errorOf(s.Prune(ctx, store.Filter{Tenant: new("acme")})))
	sample.Record(t, s, rootFor("acme", "next"), 3, 2000, journal.Ending{})
}

func oneRunGetsAShareOfTheQuotas(t *testing.T, open Opener) {
	ctx, s := t.Context(), open(store.Options{JournalQuota: 64 << 10, ArtifactQuota: 1000})
	_, err := fill(t, s, sample.Begin(t, s, rootFor("", "wordy")))
	wantOverQuota(t, err, "one run", "store.journal_quota")
	if held := sample.BytesOf(t, s, "wordy"); held < 13<<10 || held > 19<<10 {
		t.Errorf("it stopped at %d bytes", held)
	}
	wantOverQuota(t, errorOf(s.Begin(ctx, journal.Start{Run: "wordy", Path: "0.1", Spec: sample.Prose(999, 9000)}, nil)), "one run")

	w := sample.Begin(t, s, rootFor("", "hoarder"))
	sample.Record(t, s, journal.Start{Run: "hoarder", Path: "0.1"}, 0, 0, leaving(200))
	wantOverQuota(t, s.Intend(ctx, w, 0, saving(51)), "one run", "store.artifact_quota")
	must(t, s.Intend(ctx, w, 0, saving(50)), s.Intend(ctx, sample.Begin(t, s, rootFor("", "beside")), 0, saving(250)))
}

func aReplyThatWasPaidForIsKeptPastTheQuota(t *testing.T, open Opener) {
	ctx, s := t.Context(), open(store.Options{JournalQuota: 4 << 10})
	w := sample.Begin(t, s, rootFor("", "run"))
	must(t, s.Intend(ctx, w, 0, journal.Intent{}), s.Stake(ctx, w, 0, abi.Usage{}), s.Conclude(ctx, w, 0, journal.Outcome{Reply: sample.Prose(1, 50_000)}))
	wantOverQuota(t, s.Intend(ctx, w, 1, journal.Intent{}))
}

func aModuleCountsOnceForEachTenant(t *testing.T, open Opener) {
	s, start := open(store.Options{JournalQuota: 16 << 10}), journal.Start{Path: lineage.Root, Module: "first"}
	for _, run := range []string{"a1", "a2", "a3", "b1"} {
		start.Run, start.Tenant = run, run[:1]
		sample.Record(t, s, start, 0, 0, journal.Ending{})
	}
	start.Run, start.Module = "b2", "second"
	wantOverQuota(t, errorOf(s.Begin(t.Context(), start, sample.Prose(9, 30_000))), `"b"`)
	wantError(t, "the module that was refused", errorOf(s.Module(t.Context(), "second")), journal.ErrNotFound)
}

func theArtifactQuotaRefusesSavesAndThenRuns(t *testing.T, open Opener) {
	ctx, s := t.Context(), open(store.Options{ArtifactQuota: 1000})
	sample.Record(t, s, rootFor("", "first"), 0, 0, leaving(900))
	w, beside := sample.Begin(t, s, rootFor("", "second")), sample.Begin(t, s, rootFor("", "beside"))
	wantOverQuota(t, s.Intend(ctx, w, 0, saving(101)), "store.artifact_quota", "1000B", "airlock prune")
	must(t, s.Intend(ctx, w, 0, saving(100)), s.End(ctx, w, leaving(200)))

	must(t, s.Intend(ctx, beside, 0, journal.Intent{Request: []byte(`{"op":"log","status":"save","text":"no artifact"}`)}))
	wantOverQuota(t, errorOf(s.Begin(ctx, rootFor("", "third"), nil)), "store.artifact_quota")
	must(t, errorOf(s.Prune(ctx, store.Filter{Prefix: "first"})))
	sample.Begin(t, s, rootFor("", "third"))
}
