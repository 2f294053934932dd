package sqlite

import (
	"errors"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

func wantOverQuota(t *testing.T, err error, words ...string) {
	t.Helper()
	if wantWords(t, err, append(words, "airlock prune")...); !errors.Is(err, journal.ErrFull) {
		t.Fatalf("got %v, want ErrFull", err)
	}
}

func TestTheJournalQuotaStopsOneTenantUntilItPrunes(t *testing.T) {
	ctx, s, start := t.Context(), openAt(t, freshPath(t), store.Options{JournalQuota: 64 << 10}), rootOf("full")
	start.Tenant = "acme"
	w, seq := beginRecord(t, s, start), 0
	err := exchange(t, s, w, seq, 5000)
	for ; err == nil && seq < 100; err = exchange(t, s, w, seq, 5000) {
		seq++
	}
	wantOverQuota(t, err, "store.journal_quota", "64KiB", `"acme"`)
	if used := queryOne[int](t, s, `SELECT journal FROM tenants`); used < 59<<10 || used > 69<<10 {
		t.Errorf("it stopped at %d bytes", used)
	}
	noError(t, s.End(ctx, w, journal.Ending{Output: string(prose(999, 20_000)), Result: abi.Result{Status: abi.Failed}}))
	wantExchanges(t, s, "full", 5000, seq)
	wantStatus(t, s, "full", abi.Failed)

	start.Run = "next"
	_, err = s.Begin(ctx, start, nil)
	wantOverQuota(t, err)
	if _, err := s.Run(ctx, "next"); !errors.Is(err, journal.ErrNotFound) {
		t.Errorf("a run that was refused: got %v, want ErrNotFound", err)
	}
	recordRun(t, s, rootOf("of another tenant"), 3, 5000, journal.Ending{})

	_, err = s.Prune(ctx, store.Filter{Tenant: new("acme")})
	noError(t, err)
	recordRun(t, s, start, 3, 5000, journal.Ending{})
	wantSound(t, s)
}

func TestAReplyThatWasPaidForIsKeptPastTheQuota(t *testing.T) {
	ctx, s := t.Context(), openAt(t, freshPath(t), store.Options{JournalQuota: 4 << 10})
	w := beginRecord(t, s, rootOf("run"))
	noError(t, s.Intend(ctx, w, 0, journal.Intent{}), s.Conclude(ctx, w, 0, journal.Outcome{Reply: prose(1, 50_000)}))
	wantOverQuota(t, s.Intend(ctx, w, 1, journal.Intent{}))
}

func TestAModuleCountsOnceForEachTenant(t *testing.T) {
	s, start := openAt(t, freshPath(t), store.Options{JournalQuota: 16 << 10}), rootOf("")
	start.Module = "first"
	for _, run := range []string{"a1", "a2", "a3", "b1"} {
		start.Run, start.Tenant = run, run[:1]
		recordRun(t, s, start, 0, 0, journal.Ending{})
	}
	start.Run, start.Module = "b2", "second"
	_, err := s.Begin(t.Context(), start, prose(9, 60_000))
	wantOverQuota(t, err)
	if got := queryOne[int](t, s, `SELECT count(*) FROM modules`); got != 1 {
		t.Errorf("%d modules are stored, want 1", got)
	}
}

func TestTheArtifactQuotaRefusesSavesAndThenRuns(t *testing.T) {
	ctx, s := t.Context(), openAt(t, freshPath(t), store.Options{ArtifactQuota: 1000})
	saving := func(size int) journal.Intent {
		return journal.Intent{Request: []byte(`{"op":"save","name":"a","text":"` + strings.Repeat("x", size) + `"}`)}
	}
	leaving := func(size int) journal.Ending {
		return journal.Ending{Result: abi.Result{Artifacts: []abi.Artifact{{Name: "a", Bytes: int64(size), Content: strings.Repeat("x", size)}}}}
	}
	recordRun(t, s, rootOf("first"), 0, 0, leaving(600))
	w, beside := beginRecord(t, s, rootOf("second")), beginRecord(t, s, rootOf("beside"))
	wantOverQuota(t, s.Intend(ctx, w, 0, saving(401)), "store.artifact_quota", "1000B")
	noError(t, s.Intend(ctx, w, 0, saving(400)), s.End(ctx, w, leaving(800)))

	noError(t, s.Intend(ctx, beside, 0, journal.Intent{Request: []byte(`{"op":"log","status":"save","text":"no artifact"}`)}))
	_, err := s.Begin(ctx, rootOf("third"), nil)
	wantOverQuota(t, err, "store.artifact_quota")
	_, err = s.Prune(ctx, store.Filter{Prefix: "first"})
	noError(t, err)
	beginRecord(t, s, rootOf("third"))
}
