package storetest

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/sample"
)

func aSummaryCoversEveryAttemptAndChild(t *testing.T, open Opener) {
	ctx, start := t.Context(), sample.RootOf("run")
	start.Tenant, start.Task, start.Time = "acme", "audit", time.UnixMilli(1_700_000_000_123).UTC()
	first, second := open(store.Options{}), open(store.Options{})
	root, child := sample.Begin(t, first, start), sample.Begin(t, first, journal.Start{Run: "run", Path: "0.1", Agent: "child"})
	must(t, first.Intend(ctx, root, 0, journal.Intent{}), first.Stake(ctx, root, 0, abi.Usage{TotalTokens: 900}),
		first.Conclude(ctx, root, 0, journal.Outcome{Charge: abi.Usage{TotalTokens: 10, ModelCalls: 1}}),
		first.Intend(ctx, child, 0, journal.Intent{}), first.Stake(ctx, child, 0, abi.Usage{TotalTokens: 500, ModelCalls: 1}))
	sample.WantStatus(t, second, "run", store.Running)
	must(t, first.Close())
	sample.WantStatus(t, second, "run", store.Interrupted)

	again := start
	again.Attempt, again.Time = 1, time.Now()
	sample.Record(t, second, again, 0, 0, journal.Ending{Result: abi.Result{Status: abi.Failed, Failure: abi.Failf(abi.TokensExceeded, "spent")}})
	got, err := second.Run(ctx, "run")
	want := store.Summary{
		ID: "run", Agent: "reader", Goal: "read", Tenant: "acme", Task: "audit", Time: start.Time, Status: abi.Failed, Reason: abi.TokensExceeded,
		Attempts: 2, Usage: abi.Usage{TotalTokens: 510, ModelCalls: 2}, Bytes: got.Bytes,
	}
	if err != nil || got != want || got.Bytes < 500 {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}
	if _, err := second.Run(ctx, "ru"); !errors.Is(err, journal.ErrNotFound) {
		t.Errorf("got %v, want ErrNotFound", err)
	}
	again.Tenant = "other"
	_, err = second.Begin(ctx, again, nil)
	sample.WantWords(t, err, "another tenant")
}

func lastHandoffStaysWithinItsTenantAndTask(t *testing.T, open Opener) {
	s := open(store.Options{})
	end := func(run, path, tenant, task string, minute int64, handoff *abi.Handoff) {
		result := abi.Result{Conclusion: run, Handoff: handoff, Artifacts: []abi.Artifact{{Name: "notes", Bytes: 2, Content: "hi"}}}
		sample.Record(t, s, journal.Start{Run: run, Path: path, Tenant: tenant, Task: task}, 0, 0, journal.Ending{Result: result, Time: time.Unix(60*minute, 0)})
	}
	end("ended last", "0", "a", "t", 3, &abi.Handoff{})
	end("began last", "0", "a", "t", 2, &abi.Handoff{})
	end("no sheet", "0", "a", "t", 4, nil)
	end("no sheet", "0.1", "a", "t", 4, &abi.Handoff{})
	end("other tenant", "0", "b", "t", 5, &abi.Handoff{})
	end("other task", "0", "a", "u", 5, &abi.Handoff{})
	run, result, err := s.LastHandoff(t.Context(), "a", "t")
	if must(t, err); run != "ended last" || result.Conclusion != run || result.Handoff == nil || result.Artifacts[0].Content != "hi" {
		t.Errorf("got %q with %+v", run, result)
	}
	if _, _, err := s.LastHandoff(t.Context(), "", "t"); !errors.Is(err, journal.ErrNotFound) {
		t.Errorf("got %v, want ErrNotFound", err)
	}
}

func aLiveRunIsNotTakenOver(t *testing.T, open Opener) {
	ctx, first, second, start := t.Context(), open(store.Options{}), open(store.Options{}), sample.RootOf("run")
	w := sample.Begin(t, first, start)
	start.Attempt = 1
	wantError(t, "its root", errorOf(second.Begin(ctx, start, nil)), journal.ErrRunning)
	sample.Record(t, second, journal.Start{Run: "run", Path: "0.1"}, 1, 100, journal.Ending{})
	must(t, sample.Exchange(t, second, w, 0, 100), sample.Exchange(t, first, w, 1, 100), first.Close())
	sample.Begin(t, second, start)
	sample.WantStatus(t, second, "run", store.Running)
	sample.WantExchanges(t, second, "run", 100, 3)
}

func aRootWhoseEndingIsLostIsInterrupted(t *testing.T, open Opener) {
	ctx, s, other, start := t.Context(), open(store.Options{}), open(store.Options{}), sample.RootOf("run")
	unfit := journal.Ending{Result: abi.Result{Usage: abi.Usage{CostUSD: math.NaN()}}}
	lost := sample.Begin(t, s, start)
	sample.WantWords(t, s.End(ctx, lost, unfit), "NaN")
	sample.WantStatus(t, other, "run", store.Interrupted)

	start.Attempt = 1
	w := sample.Begin(t, other, start)
	wantError(t, "the earlier root's ending", s.End(ctx, lost, journal.Ending{}), journal.ErrSuperseded)
	sample.WantStatus(t, s, "run", store.Running)
	must(t, other.End(ctx, w, journal.Ending{Result: abi.Result{Status: abi.Done}}))
	wantError(t, "a second ending", other.End(ctx, w, journal.Ending{}), journal.ErrOutOfOrder)
	sample.WantStatus(t, s, "run", abi.Done)
}

func pagesOfRunsNeitherSkipNorRepeat(t *testing.T, open Opener) {
	s := open(store.Options{})
	for i, run := range strings.Split("caxebyd", "") {
		sample.Begin(t, s, journal.Start{Run: run, Path: lineage.Root, Tenant: fmt.Sprint(run < "x"), Time: time.Unix(int64(i%2), 0)})
	}
	var pages []string
	for filter := (store.Filter{Tenant: new("true"), Limit: 2}); len(pages) < 5; {
		page, err := s.Runs(t.Context(), filter)
		if must(t, err); len(page) == 0 {
			break
		}
		pages, filter.Below = append(pages, sample.IDs(page)), page[len(page)-1].ID
		sample.Begin(t, s, journal.Start{Run: "after " + filter.Below, Path: lineage.Root, Tenant: "true"})
	}
	if got := strings.Join(pages, ", "); got != "d b, e a, c" {
		t.Errorf("got the pages %s", got)
	}
}

func anyBytesCanNameARun(t *testing.T, open Opener) {
	ctx, s := t.Context(), open(store.Options{})
	for _, odd := range []string{"a\x00b", "a\x00c", "a\xfe", `\x41`, `渡 ' %_\`} {
		wantError(t, "a run that is not there", errorOf(s.Run(ctx, odd)), journal.ErrNotFound)
		wantError(t, "a module that is not there", errorOf(s.Module(ctx, odd)), journal.ErrNotFound)
		start := journal.Start{Run: odd, Path: lineage.Root, Tenant: odd, Task: odd, Agent: odd, Goal: odd}
		sample.Record(t, s, start, 1, 100, journal.Ending{Result: abi.Result{Conclusion: "\x00", Handoff: &abi.Handoff{}}})
		must(t, s.AddEvents(ctx, []store.Event{{Run: odd, Data: []byte(odd)}}))
		runs, listErr := s.Runs(ctx, store.Filter{Prefix: odd, Tenant: &odd, Task: &odd})
		events, eventsErr := s.Events(ctx, odd, 0, 10)
		run, result, err := s.LastHandoff(ctx, odd, odd)
		must(t, listErr, eventsErr, err, errorOf(s.Spent(ctx, odd, time.Time{})))
		if len(runs) != 1 || runs[0].ID+runs[0].Tenant+runs[0].Task+runs[0].Agent+runs[0].Goal != strings.Repeat(odd, 5) ||
			len(events) != 1 || string(events[0].Data) != odd || run != odd || result.Conclusion != "\x00" {
			t.Errorf("%q: got %+v, the events %+v and the hand-off of %q", odd, runs, events, run)
		}
		sample.WantExchanges(t, s, odd, 100, 1)
	}
	wantError(t, "a run without an id", errorOf(s.Run(ctx, "")), journal.ErrNotFound)
	if pruned, err := s.Prune(ctx, store.Filter{}); err != nil || len(pruned) != 5 {
		t.Errorf("pruned %q: %v", sample.IDs(pruned), err)
	}
}

func spendingFollowsStakesAndOutcomes(t *testing.T, open Opener) {
	ctx, s, began := t.Context(), open(store.Options{}), time.Now()
	want := func(tenant string, since time.Time, tokens int64, errs ...error) {
		t.Helper()
		must(t, errs...)
		if got, err := s.Spent(ctx, tenant, since); err != nil || got != tokens {
			t.Errorf("%q has spent %d (%v), want %d", tenant, got, err, tokens)
		}
	}
	root := sample.Begin(t, s, journal.Start{Run: "run", Path: lineage.Root, Tenant: "acme"})
	child := sample.Begin(t, s, journal.Start{Run: "run", Path: "0.1"})
	want("acme", began, 900, s.Intend(ctx, root, 0, journal.Intent{}), s.Stake(ctx, root, 0, abi.Usage{TotalTokens: 900}))
	want("acme", began, 1500, s.Stake(ctx, root, 0, abi.Usage{TotalTokens: 1500}))
	want("acme", began, 10, s.Conclude(ctx, root, 0, journal.Outcome{Charge: abi.Usage{TotalTokens: 10}}))
	wantError(t, "a late stake", s.Stake(ctx, root, 0, abi.Usage{TotalTokens: 7}), journal.ErrOutOfOrder)
	want("acme", began, 13, s.Intend(ctx, root, 1, journal.Intent{}), s.Conclude(ctx, root, 1, journal.Outcome{Charge: abi.Usage{TotalTokens: 3}}))
	want("acme", began, 513, s.Intend(ctx, child, 0, journal.Intent{}), s.Stake(ctx, child, 0, abi.Usage{TotalTokens: 500}), s.End(ctx, child, journal.Ending{}))
	want("acme", time.Time{}, 513, s.End(ctx, root, journal.Ending{}), errorOf(s.Prune(ctx, store.Filter{})))
	want("acme", time.Now().Add(time.Hour), 0)
	want("", began, 0)
}
