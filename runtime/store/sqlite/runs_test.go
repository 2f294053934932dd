package sqlite

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

func wantStatus(t *testing.T, s *Store, run string, want abi.Status) {
	t.Helper()
	if got, err := s.Run(t.Context(), run); err != nil || got.Status != want {
		t.Errorf("%s is %q (%v), want %q", run, got.Status, err, want)
	}
}

func idsOf(runs []store.Summary) string {
	var ids []string
	for _, run := range runs {
		ids = append(ids, run.ID)
	}
	return strings.Join(ids, " ")
}

func TestASummaryCoversEveryAttemptAndChild(t *testing.T) {
	ctx, path, start := t.Context(), freshPath(t), rootOf("run")
	start.Tenant, start.Task, start.Time = "acme", "audit", time.UnixMilli(1_700_000_000_123).UTC()
	first, second := openAt(t, path, store.Options{}), openAt(t, path, store.Options{})
	root, child := beginRecord(t, first, start), beginRecord(t, first, journal.Start{Run: "run", Path: "0.1", Agent: "child"})
	noError(t, first.Intend(ctx, root, 0, journal.Intent{}), first.Stake(ctx, root, 0, abi.Usage{TotalTokens: 900}),
		first.Conclude(ctx, root, 0, journal.Outcome{Charge: abi.Usage{TotalTokens: 10, ModelCalls: 1}}),
		first.Intend(ctx, child, 0, journal.Intent{}), first.Stake(ctx, child, 0, abi.Usage{TotalTokens: 500, ModelCalls: 1}))
	wantStatus(t, second, "run", store.Running)
	noError(t, first.Close())
	wantStatus(t, second, "run", store.Interrupted)

	again := start
	again.Attempt, again.Time = 1, time.Now()
	recordRun(t, second, again, 0, 0, journal.Ending{Result: abi.Result{Status: abi.Failed, Failure: abi.Failf(abi.TokensExceeded, "spent")}})
	got, err := second.Run(ctx, "run")
	want := store.Summary{
		ID: "run", Agent: "reader", Goal: "read", Tenant: "acme", Task: "audit", Time: start.Time, Status: abi.Failed, Reason: abi.TokensExceeded,
		Attempts: 2, Usage: abi.Usage{TotalTokens: 510, ModelCalls: 2}, Bytes: queryOne[int64](t, second, `SELECT journal FROM tenants`),
	}
	if err != nil || got != want {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}
	if _, err := second.Run(ctx, "ru"); !errors.Is(err, journal.ErrNotFound) {
		t.Errorf("got %v, want ErrNotFound", err)
	}
	again.Tenant = "other"
	_, err = second.Begin(ctx, again, nil)
	wantWords(t, err, "another tenant")
}

func TestARunIsSeenAliveThroughALink(t *testing.T) {
	path, link := freshPath(t), filepath.Join(t.TempDir(), "link.db")
	beginRecord(t, openAt(t, path, store.Options{}), rootOf("run"))
	if err := os.Symlink(path, link); err != nil {
		t.Skip(err)
	}
	wantStatus(t, openAt(t, link, store.Options{}), "run", store.Running)
}

func TestFiltersPickTheSameRunsToListAndToPrune(t *testing.T) {
	now := time.Now()
	for want, filter := range map[string]store.Filter{
		"b% b2 a2 a1": {},
		"b% b2":       {Limit: 2},
		"b%":          {Prefix: "b%"},
		"a2 a1":       {Tenant: new("a")},
		"b2 a2":       {Task: new("two")},
		"b2":          {Tenant: new(""), Task: new("two")},
		"a1":          {Before: now.Add(-time.Hour)},
		"":            {Tenant: new("A")},
	} {
		s := openAt(t, freshPath(t), store.Options{})
		for i, run := range [][3]string{{"a1", "a", "one"}, {"a2", "a", "two"}, {"b2", "", "two"}, {"b%", "", ""}} {
			start, ending := journal.Start{Run: run[0], Path: rootPath, Tenant: run[1], Task: run[2], Time: now.Add(-3 * time.Hour)}, journal.Ending{Time: now}
			if i == 0 {
				ending.Time = now.Add(-2 * time.Hour)
			}
			recordRun(t, s, start, 1, 100, ending)
		}
		listed, listErr := s.Runs(t.Context(), filter)
		pruned, pruneErr := s.Prune(t.Context(), filter)
		left, err := s.Runs(t.Context(), store.Filter{})
		if noError(t, listErr, pruneErr, err); idsOf(listed) != want || idsOf(pruned) != want || len(left)+len(pruned) != 4 {
			t.Errorf("listed %q, pruned %q and left %q, want %q", idsOf(listed), idsOf(pruned), idsOf(left), want)
		}
		for _, run := range left {
			wantExchanges(t, s, run.ID, 100, 1)
		}
		wantSound(t, s)
	}
}

func TestPruneGivesSpaceBackAndKeepsWhatOthersUse(t *testing.T) {
	ctx, s := t.Context(), openAt(t, freshPath(t), store.Options{})
	for _, run := range [][3]string{{"large", "old", "its own"}, {"small", "old", "shared"}, {"kept", "new", "shared"}} {
		start, frames := rootOf(run[0]), 1
		if start.Tenant, start.Module = run[1], run[2]; run[0] == "large" {
			frames, start.Goal = 30, "a secret goal"
		}
		recordRun(t, s, start, frames, 30_000, journal.Ending{})
	}
	live := rootOf("live")
	live.Tenant = "old"
	w := beginRecord(t, s, live)
	noError(t, exchange(t, s, w, 0, 30_000), s.emptyLog())
	before := sizeOf(s.path)

	pruned, err := s.Prune(ctx, store.Filter{Tenant: new("old")})
	if noError(t, err); idsOf(pruned) != "small large" {
		t.Fatalf("pruned %q", idsOf(pruned))
	}
	if freed := before - sizeOf(s.path) - sizeOf(s.path+logSuffix); freed < pruned[1].Bytes {
		t.Errorf("the files shrank by %d bytes, but a run had %d", freed, pruned[1].Bytes)
	}
	if _, err := s.Module(ctx, "its own"); !errors.Is(err, journal.ErrNotFound) {
		t.Errorf("a module that no run uses: got %v, want ErrNotFound", err)
	}
	noError(t, exchange(t, s, w, 1, 30_000))
	wantExchanges(t, s, "live", 30_000, 2)
	wantExchanges(t, s, "kept", 30_000, 1)
	wantSound(t, s)
	if noError(t, s.Close()); strings.Contains(string(fileBytes(t, s.path)), "a secret goal") {
		t.Error("the file still holds a pruned run's goal")
	}
}

func TestLastHandoffStaysWithinItsTenantAndTask(t *testing.T) {
	s := openAt(t, freshPath(t), store.Options{})
	end := func(run, path, tenant, task string, minute int64, handoff *abi.Handoff) {
		result := abi.Result{Conclusion: run, Handoff: handoff, Artifacts: []abi.Artifact{{Name: "notes", Bytes: 2, Content: "hi"}}}
		recordRun(t, s, journal.Start{Run: run, Path: path, Tenant: tenant, Task: task}, 0, 0, journal.Ending{Result: result, Time: time.Unix(60*minute, 0)})
	}
	end("ended last", "0", "a", "t", 3, &abi.Handoff{})
	end("began last", "0", "a", "t", 2, &abi.Handoff{})
	end("no sheet", "0", "a", "t", 4, nil)
	end("no sheet", "0.1", "a", "t", 4, &abi.Handoff{})
	end("other tenant", "0", "b", "t", 5, &abi.Handoff{})
	end("other task", "0", "a", "u", 5, &abi.Handoff{})
	run, result, err := s.LastHandoff(t.Context(), "a", "t")
	if noError(t, err); run != "ended last" || result.Conclusion != run || result.Handoff == nil || result.Artifacts[0].Content != "hi" {
		t.Errorf("got %q with %+v", run, result)
	}
	if _, _, err := s.LastHandoff(t.Context(), "", "t"); !errors.Is(err, journal.ErrNotFound) {
		t.Errorf("got %v, want ErrNotFound", err)
	}
}

func TestTheNextPruneFinishesOneThatWasCutShort(t *testing.T) {
	ctx, s := t.Context(), openAt(t, freshPath(t), store.Options{})
	recordRun(t, s, rootOf("run"), 3, 1000, journal.Ending{})
	_, err := s.pruneRun(ctx, "run", store.Filter{})
	noError(t, err)
	recordRun(t, s, rootOf("run"), 2, 1000, journal.Ending{})
	_, err = s.Prune(ctx, store.Filter{Prefix: "none"})
	noError(t, err)
	wantExchanges(t, s, "run", 1000, 2)
	wantSound(t, s)
}

func TestPruneTakesSmallerStepsOnAFullDisk(t *testing.T) {
	s := openAt(t, freshPath(t), store.Options{})
	_, err := s.writer.Exec(`PRAGMA max_page_count = 100`)
	noError(t, err)
	for room, want := range map[int64]error{20: nil, 0: ErrDiskFull} {
		left := int64(100)
		err := s.inSteps(t.Context(), func(tx *sql.Tx, most int64) (int64, error) {
			if most > room {
				return 0, adding(string(make([]byte, 1<<20)), nil)(tx)
			}
			freed := min(most, left)
			left -= freed
			return freed, nil
		})
		if !errors.Is(err, want) || (left == 0) != (want == nil) {
			t.Errorf("with room for %d: got %v, and %d are left", room, err, left)
		}
	}
}
