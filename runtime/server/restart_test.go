package server

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal/view"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/tenant"
)

func TestAShutdownIsNoCancel(t *testing.T) {
	s := newSite(t)
	p := s.start(Options{})
	ann := p.as("ann")
	run, cancelled := ann.begin(order("parent", `"allow":["Agent"]`)), ann.begin(order("slow"))
	s.untilHeld(2)
	ann.post(http.StatusOK, cancelled+"/cancel", "")
	stream := ann.follow(run)

	grace, end := context.WithCancel(t.Context())
	var stopping sync.WaitGroup
	stopping.Go(func() { _ = p.Shutdown(grace) })
	s.until("health says so", func() bool { return ann.do(http.MethodGet, "/healthz", "").status == http.StatusServiceUnavailable })
	ann.post(http.StatusServiceUnavailable, "/v1/runs", order("quick"))
	end()
	stopping.Wait()
	if got := story(stream); got != "1:started 2:started 3:model_called 4:model_called 5:suspended 6:suspended" {
		t.Errorf("the stream has %s", got)
	}
	if got, tree := get[Run](ann, run+"?wait=1m"), get[view.Run](ann, run+"/tree"); got.Status != store.Running || got.Result != nil || strings.Contains(show(tree), "cancelled") {
		t.Errorf("got %s and %s", show(got), show(tree))
	}
	p.stop()

	s.release()
	ann = s.start(Options{}).as("ann")
	if got := story(ann.follow(run, "Last-Event-ID", "6")); got != "7:started 8:started 9:model_called 10:finished 11:finished 0:end" {
		t.Errorf("the stream goes on with %s", got)
	}
	ann.ends(run, abi.Done, "")
	if ann.ends(cancelled, abi.Failed, abi.Cancelled); s.count("first") != 2 || s.count(held) != 3 {
		t.Errorf("the model has had %v", s.counts)
	}
}

func TestRunsEndWithinTheGrace(t *testing.T) {
	s := newSite(t)
	p := s.start(Options{})
	ann := p.as("ann")
	run := ann.begin(order("slow"))
	ann.waits(ann.begin(order("asker")))
	var stopping sync.WaitGroup
	stopping.Go(func() { _ = p.Shutdown(t.Context()) })
	s.until("the server is stopping", p.jobs.isClosed)
	s.release()
	stopping.Wait()
	ann.ends(run, abi.Done, "")
}

func TestRunsResumeWithinTodaysBounds(t *testing.T) {
	s := newSite(t)
	p := s.start(Options{})
	ann := p.as("ann")
	runs := []string{ann.begin(order("slow")), ann.begin(order("slow")), ann.begin(order("slow"))}
	overCeiling := p.as("bob").begin(order("slow", `"allow":["send"]`))
	s.untilHeld(4)
	p.crash()

	s.tenants[0].MaxRuns, s.tenants[1].Grants = 1, runtime.Grants{}
	p = s.start(Options{})
	ann = p.as("ann")
	if got := p.as("bob").ends(overCeiling, abi.Failed, abi.Cancelled); !strings.Contains(got.Result.Failure.Message, "send") {
		t.Errorf("got %s", show(got))
	}
	s.untilHeld(5)
	for _, listed := range get[runList](ann, "/v1/runs").Runs {
		if listed.Status != store.Running || s.count(held) != 5 {
			t.Errorf("got %s after %d calls", show(listed), s.count(held))
		}
	}
	s.release()
	for _, run := range runs {
		ann.ends(run, abi.Done, "")
	}
	if open := must(p.holds(t.Context(), nil)); s.count("first") != 4 || len(open) > 0 {
		t.Errorf("the model has had %v, and %d runs are open", s.counts, len(open))
	}
}

// The shelf is set up as a server leaves it that dies at each point.
func TestWhatWasAcknowledgedOutlastsACrash(t *testing.T) {
	s := newSite(t)
	p := s.start(Options{})
	ann := p.as("ann")
	refOf := func(run string) ref { return ref{"ann", strings.TrimPrefix(run, "/v1/runs/")} }
	failed := ann.begin(order("talker", `"limits":{"model_calls":1}`))
	ann.ends(failed, abi.Failed, abi.CallsExceeded)
	answered, cancelled := ann.begin(order("asker")), ann.begin(order("slow"))
	asked := ann.waits(answered)
	s.untilHeld(1)
	p.crash()

	kept, ctx := s.open(), t.Context()
	put := func(run, kind string, value any) {
		_, version, _ := load[any](ctx, kept, refOf(run).item(kind))
		must(save(ctx, kept, refOf(run).item(kind), refOf(run).id, version, value))
	}
	put(failed, holdKind, hold{Server: "dead"})
	put(answered, stateKind, state{Question: &question{asked.QuestionID, asked.Questions, []string{"kept"}}})
	verdict := state{Verdict: abi.Failf(abi.Cancelled, "by its owner")}
	put(cancelled, stateKind, verdict)
	unbegun, unwanted := "/v1/runs/"+runtime.NewRunID(), "/v1/runs/"+runtime.NewRunID()
	for _, run := range []string{unbegun, unwanted} {
		put(run, orderKind, tenant.Request{Agent: "quick", Brief: abi.Brief{Goal: "Go"}})
		put(run, holdKind, hold{Server: "dead", Stub: store.Summary{ID: refOf(run).id, Agent: "quick"}})
	}
	put(unwanted, stateKind, verdict)
	server, token, _ := NewViewer(Options{Store: kept}, "ann")
	if listed := get[runList](client{s, s.serve(server).url, token}, "/v1/runs").Runs; len(listed) != 5 {
		t.Errorf("want the runs that have not begun too, got %s", show(listed))
	}

	ann = s.start(Options{}).as("ann")
	ann.ends(unbegun, abi.Done, "")
	ann.ends(unwanted, abi.Failed, abi.Cancelled)
	ann.post(http.StatusConflict, unwanted+"/resume", "")
	if listed := get[runList](ann, "/v1/runs").Runs; len(listed) != 5 || listed[4].ID != refOf(unwanted).id || listed[4].Reason != abi.Cancelled {
		t.Errorf("want the run that never began too, got %s", show(listed))
	}
	ann.ends(cancelled, abi.Failed, abi.Cancelled)
	ann.waits(answered)
	if got := ann.repliesTo(answered, abi.OpAsk); got[0] != `{"ok":["kept"]}` {
		t.Errorf("got %s", got)
	}
	if got := ann.ends(failed, abi.Failed, abi.CallsExceeded); got.Attempts != 1 || s.count(held) != 1 {
		t.Errorf("got %s, and the model has had %v", show(got), s.counts)
	}
}

func TestARunThatKeepsKillingTheServerIsGivenUp(t *testing.T) {
	s := newSite(t)
	p := s.start(Options{})
	ann := p.as("ann")
	runs := []string{ann.begin(order("slow")), ann.begin(order("slow"))}
	// At the last try only one of them runs, so only that one is blamed.
	for _, calls := range []int{2, 4, 6, 7} {
		s.untilHeld(calls)
		p.crash()
		p = s.start(Options{})
	}
	s.release()
	ann = p.as("ann")
	var givenUp []string
	for _, run := range runs {
		if got := ann.await(run, func(r Run) bool { return r.Result != nil }); !got.Result.OK && strings.Contains(got.Result.Failure.Message, "interrupted 4 times") {
			givenUp = append(givenUp, run)
		}
	}
	if len(givenUp) != 1 {
		t.Fatalf("%d runs were given up", len(givenUp))
	}
	ann.post(http.StatusAccepted, givenUp[0]+"/resume", "")
	for _, run := range runs {
		ann.ends(run, abi.Done, "")
	}
}

func TestASecondServerServesARunAndLaterTakesIt(t *testing.T) {
	s := newSite(t)
	first := s.start(Options{Patience: time.Hour})
	ann := first.as("ann")
	asking, cancelled, inherited := ann.begin(order("asker")), ann.begin(order("slow")), ann.begin(order("slow"))
	s.untilHeld(2)

	ann = s.start(Options{}).as("ann")
	ann.post(http.StatusOK, cancelled+"/cancel", "")
	for range 2 {
		ann.answer(http.StatusOK, asking, ann.waits(asking).QuestionID, "from afar")
	}
	ann.ends(cancelled, abi.Failed, abi.Cancelled)
	if got := ann.ends(asking, abi.Done, ""); got.Attempts != 1 || s.count(held) != 2 {
		t.Errorf("got %s after %d calls", show(got), s.count(held))
	}
	first.stop()
	s.release()
	ann.ends(inherited, abi.Done, "")
}

// In PostgreSQL, a killed server's runs count as running for longer than its lease.
func TestARunIsNotTakenWhileTheJournalHasItRunning(t *testing.T) {
	s := newSite(t)
	first := s.start(Options{})
	run := first.as("ann").begin(order("slow"))
	s.untilHeld(1)
	first.Server.stop()
	first.background.Wait()
	second, id := s.start(Options{}), ref{"ann", strings.TrimPrefix(run, "/v1/runs/")}
	if err := first.signal(t.Context(), beacon{}); err != nil {
		t.Fatal(err)
	}
	for range maxCrashes + 1 {
		if err := second.sweep(t.Context(), false); err != nil {
			t.Fatal(err)
		}
	}
	if r := must(second.read(t.Context(), id)); r.hold.Server != first.id || r.hold.Crashes != 0 {
		t.Fatalf("the hold is %+v", r.hold)
	}
	first.crash()
	s.release()
	second.as("ann").ends(run, abi.Done, "")
}

// A ledgerStore keeps a ledger too, as PostgreSQL does.
type ledgerStore struct {
	store.Store
	books ledger.Ledger
}

func (s ledgerStore) Ledger() ledger.Ledger { return s.books }

func TestBudgetsStandOnTheStoresLedger(t *testing.T) {
	s := newSite(t)
	kept, inspected := ledgerStore{s.open(), ledger.NewMemory()}, errors.New("inspected")
	_, err := New(Options{Store: kept, Start: func(wired runtime.Options) (*tenant.Tenants, *runtime.Runtime, error) {
		if wired.Ledger != kept.books {
			t.Error("the runtime does not get the store's ledger, so servers would not share a budget")
		}
		return nil, nil, inspected
	}})
	if !errors.Is(err, inspected) {
		t.Fatal(err)
	}
}

func TestARunThatIsGivenUpLeavesNoReservation(t *testing.T) {
	s := newSite(t)
	s.tenants[0].Budget = tenant.Budget{Tokens: 1000, Period: tenant.Month}
	books, id := ledger.NewMemory(), runtime.NewRunID()
	p := s.start(Options{Runtime: runtime.Options{Ledger: books}})
	admitted := must(p.tenants.Admit(t.Context(), "ann", tenant.Request{Agent: "quick"}))
	admitted.Release()
	if err := books.Open(t.Context(), ledger.Account{ID: id + "/0", Parent: admitted.Options.Account}); err != nil {
		t.Fatal(err)
	}
	must(books.Reserve(t.Context(), id+"/0", ledger.Call{ID: "lost", Prompt: 100, MaxCompletion: 100}))
	must(save(t.Context(), p.store, ref{"ann", id}.item(holdKind), id, 0, hold{Server: "dead", Crashes: maxCrashes, Stub: store.Summary{ID: id}}))
	p.sweepNow.Send()
	p.as("ann").ends("/v1/runs/"+id, abi.Failed, abi.Cancelled)
	if balance := must(books.Balance(t.Context(), admitted.Options.Account)); balance.Usage.TotalTokens != 200 {
		t.Errorf("the tenant's account has %+v", balance)
	}
}
