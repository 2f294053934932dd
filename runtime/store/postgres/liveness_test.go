package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/sample"
)

func wantRefusal(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func TestAClaimedRunOutlivesItsProcess(t *testing.T) {
	ctx, url, start := t.Context(), postgrestest.URL(t), sample.RootOf("run")
	s := openAt(t, url)
	for attempt := range 2 {
		dying, name := openAt(t, url), fmt.Sprint("root ", attempt)
		start.Attempt = attempt
		old := mustClaim(t, dying, "run", name, 1)
		first, err := dying.Begin(old, start, nil)
		succeeds(t, err, dying.Intend(old, first, 0, journal.Intent{}), dying.Close())
		sample.WantStatus(t, s, "run", store.Running)
		wantRefusal(t, "without a claim", onlyError(s.Begin(ctx, start, nil)), journal.ErrRunning)
		wantRefusal(t, "under another name", onlyError(s.Begin(mustClaim(t, s, "run", "other", attempt+1), start, nil)), journal.ErrRunning)
		if pruned, err := s.Prune(ctx, store.Filter{}); err != nil || len(pruned) != 0 {
			t.Errorf("pruned %q: %v", sample.IDs(pruned), err)
		}

		fenced := mustClaim(t, s, "run", name, 2)
		for what, err := range map[string]error{
			"start": onlyError(s.Begin(old, start, nil)), "stake": s.Stake(old, first, 0, abi.Usage{}), "outcome": s.Conclude(old, first, 0, journal.Outcome{}),
			"ending": s.End(old, first, journal.Ending{}), "events": s.AddEvents(old, []store.Event{{Run: "run"}}),
			"item": onlyError(s.Put(old, store.Item{}, nil)), "deletion": s.Delete(old, store.ItemName{}),
		} {
			wantRefusal(t, "the old holder's "+what, err, journal.ErrSuperseded)
		}
		sample.WantStatus(t, s, "run", store.Running)
		second, err := s.Begin(fenced, start, nil)
		succeeds(t, err, s.End(fenced, second, journal.Ending{Result: abi.Result{Status: abi.Done}}))
		if run, err := s.Run(ctx, "run"); err != nil || run.Status != abi.Done || run.Attempts != attempt+1 {
			t.Errorf("got %+v and %v", run, err)
		}
	}
	wantRefusal(t, "the same attempt without a claim", onlyError(s.Begin(ctx, start, nil)), journal.ErrSuperseded)
	succeeds(t, s.Ledger().Open(ctx, ledger.Account{ID: "run/0"}), onlyError(s.Prune(ctx, store.Filter{})))
	if left := numberFrom(t, s, `SELECT (SELECT count(*) FROM claims) + (SELECT count(*) FROM ledger_accounts)`); left != 0 {
		t.Errorf("pruning left %d claims and accounts", left)
	}
}

// TestRestartsCostALiveRunNothing has the server write its log as late as it may.
func TestRestartsCostALiveRunNothing(t *testing.T) {
	t.Parallel()
	server := postgrestest.NewServer(t, "wal_writer_delay = 10s")
	ctx, url := t.Context(), server.URL(t)
	s := openAt(t, url)
	sample.Begin(t, s, sample.RootOf("run"))
	var exchanges atomic.Int64
	var stopped atomic.Bool
	var writers sync.WaitGroup
	for child := range 4 {
		w := sample.Begin(t, s, journal.Start{Run: "run", Path: fmt.Sprint("0.", child+1)})
		writers.Go(func() {
			for seq := 0; !stopped.Load(); seq++ {
				err := cmp.Or(s.Intend(ctx, w, seq, journal.Intent{Request: sample.Prose(uint64(2*seq), 500)}), s.Stake(ctx, w, seq, abi.Usage{TotalTokens: 9}),
					s.Conclude(ctx, w, seq, journal.Outcome{Reply: sample.Prose(uint64(2*seq+1), 500), Charge: abi.Usage{TotalTokens: 1}}),
					s.AddEvents(ctx, []store.Event{{Run: "run"}}))
				if exchanges.Add(1); err != nil {
					t.Error(err)
					stopped.Store(true)
				}
			}
		})
	}
	goOn := func() {
		for goal := exchanges.Load() + 20; exchanges.Load() < goal && !stopped.Load(); {
			time.Sleep(time.Millisecond)
		}
	}
	for _, how := range []postgrestest.Shutdown{postgrestest.Immediate, postgrestest.Fast} {
		goOn()
		succeeds(t, execute(ctx, s, `UPDATE lease_uptime SET since = now() - interval '1h'`))
		server.Restart(t, how)
		// The lease of a store that has yet to reach the server again.
		succeeds(t, execute(ctx, s, `INSERT INTO leases VALUES (-1, now() - interval '1h') ON CONFLICT DO NOTHING`), execute(ctx, s, `UPDATE runs SET lease = -1`))
		sample.WantStatus(t, s, "run", store.Running)
	}
	goOn()
	stopped.Store(true)
	writers.Wait()
	sample.WantExchanges(t, s, "run", 500, int(exchanges.Load()))
	spent, err := s.Spent(ctx, "", time.Time{})
	if events := numberFrom(t, s, `SELECT max(number) FROM events`); err != nil || spent != exchanges.Load() || events != spent {
		t.Errorf("%d exchanges left %d events, and spent %d (%v)", exchanges.Load(), events, spent, err)
	}
	wantSound(t, s)

	// Once the server has been back for a while, the lease has run out.
	succeeds(t, s.renewLease(ctx), execute(ctx, s, `UPDATE lease_uptime SET since = now() - interval '1m'`))
	sample.WantStatus(t, s, "run", store.Interrupted)
	if succeeds(t, s.renewLease(ctx)); numberFrom(t, s, `SELECT count(*) FROM leases WHERE id = -1`) != 0 {
		t.Error("the lease was not cleared away")
	}
}

func TestLeaseIsRenewedWhileEveryConnectionIsBusy(t *testing.T) {
	s := openAt(t, postgrestest.URL(t)+"&pool_max_conns=1")
	busy, err := s.pool.Acquire(t.Context())
	succeeds(t, err)
	defer busy.Release()
	succeeds(t, s.renewLease(t.Context()))
}
