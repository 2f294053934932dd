package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/sample"
	"github.com/airlock/airlock/runtime/store/sqlite"
)

func TestAnOutcomeCommitsWithItsSettlementOrNotAtAll(t *testing.T) {
	ctx, s := t.Context(), openAt(t, postgrestest.URL(t))
	w, books, lost := sample.Begin(t, s, sample.RootOf("run")), s.Ledger(), errors.New("lost")
	succeeds(t, books.Open(ctx, ledger.Account{ID: "run/0"}), onlyError(books.Reserve(ctx, "run/0", ledger.Call{ID: "call", MaxCompletion: 100})),
		s.Intend(ctx, w, 0, journal.Intent{Request: sample.Prose(0, 5000)}))
	for whole, fault := range []error{lost, nil} {
		err := books.Settle(ctx, "run/0", ledger.Use{ID: "call", Completion: 7}, func(ctx context.Context) error {
			// The reply that is lost is the next request, which must not lean on its text.
			return cmp.Or(s.Conclude(ctx, w, 0, journal.Outcome{Reply: sample.Prose(uint64(2-whole), 5000)}), fault)
		})
		wantRefusal(t, "settling", err, fault)
		if sample.WantExchanges(t, s, "run", 5000, whole); usageIn(t, books, "run/0").TotalTokens != int64(7*whole) {
			t.Errorf("the ledger has %+v", usageIn(t, books, "run/0"))
		}
	}
	succeeds(t, sample.Exchange(t, s, w, 1, 5000))
	sample.WantExchanges(t, s, "run", 5000, 2)
	wantSound(t, s)
}

func TestAWriteThatStallsHoldsUpNoOtherRecord(t *testing.T) {
	ctx, s := t.Context(), openAt(t, postgrestest.URL(t))
	stalled, sibling := sample.Begin(t, s, sample.RootOf("run")), sample.Begin(t, s, journal.Start{Run: "run", Path: "0.1"})
	turn := func(ctx context.Context, w journal.Writer) error {
		return cmp.Or(s.Intend(ctx, w, 0, journal.Intent{}), s.Stake(ctx, w, 0, abi.Usage{TotalTokens: 5}))
	}
	others := sync.OnceValue(func() error {
		w, err := s.Begin(ctx, sample.RootOf("other"), nil)
		return cmp.Or(err, turn(ctx, w), turn(ctx, sibling))
	})
	var waiting <-chan error
	succeeds(t, s.write(ctx, func(within context.Context, tx *tx) error {
		err := cmp.Or(turn(within, stalled), tx.flush(within))
		// The server would end a write that is silent, and so let the others through.
		for waiting = inBackground(others); err == nil && len(waiting) == 0; time.Sleep(time.Millisecond) {
			var blocked bool
			if err = tx.row(within, `SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid)))`).Scan(&blocked); blocked {
				err = errors.New("another write waits for this one")
			}
		}
		return err
	}), <-waiting)
	if spent, err := s.Spent(ctx, "", time.Time{}); err != nil || spent != 15 {
		t.Errorf("spent %d (%v), want 15", spent, err)
	}
	wantSound(t, s)
}

func TestRunsComeAndGoWhileOthersPrune(t *testing.T) {
	ctx, url := t.Context(), postgrestest.URL(t)
	stores := []*Store{openAt(t, url), openAt(t, url)}
	var all sync.WaitGroup
	for worker := range 8 {
		all.Go(func() {
			s := stores[worker%2]
			for n := range 8 {
				start := journal.Start{Run: fmt.Sprint(worker, "-", n), Path: lineage.Root, Task: "task", Module: "module"}
				w, err := s.Begin(ctx, start, []byte("code"))
				err = cmp.Or(err, sample.Exchange(t, s, w, 0, 500), onlyError(s.Module(ctx, "module")),
					s.End(ctx, w, journal.Ending{Result: abi.Result{Artifacts: []abi.Artifact{{Content: "notes"}}}}), onlyError(s.Prune(ctx, store.Filter{})))
				wantRefusal(t, start.Run, err, nil)
			}
		})
	}
	all.Wait()
	s := stores[0]
	succeeds(t, onlyError(s.Prune(ctx, store.Filter{})))
	if held := numberFrom(t, s, `SELECT sum(journal + artifacts) + (SELECT count(*) FROM modules) FROM holdings`); held != 0 || len(s.texts.byRun) != 0 {
		t.Errorf("%d bytes are held, and the text of %d runs", held, len(s.texts.byRun))
	}
	wantSound(t, s)
}

func TestARunReadsNoMoreRowsAsTheStoreGrows(t *testing.T) {
	ctx, s := t.Context(), openAt(t, postgrestest.URL(t)+"&pool_max_conns=1")
	// The server plans for tables that are nearly empty, as after a quiet night.
	sample.Record(t, s, sample.RootOf("first"), 1, 100, journal.Ending{})
	succeeds(t, execute(ctx, s, `ANALYZE runs, records, entries, holdings, spending, events, event_counts, modules, module_uses`))
	rowsRead := func() int64 {
		succeeds(t, execute(ctx, s, `SELECT pg_stat_force_next_flush()`))
		return numberFrom(t, s, `SELECT sum(seq_tup_read + idx_tup_fetch)::bigint FROM pg_stat_user_tables WHERE relname IN ('runs', 'records', 'entries', 'holdings', 'events')`)
	}
	var rows []int64
	for n := range 60 {
		start, before := sample.RootOf(fmt.Sprint(n)), rowsRead()
		start.Module = "module"
		w := sample.Begin(t, s, start)
		sample.Record(t, s, journal.Start{Run: start.Run, Path: "0.1"}, 1, 100, journal.Ending{})
		succeeds(t, s.End(ctx, w, journal.Ending{}), s.AddEvents(ctx, []store.Event{{Run: start.Run}}), onlyError(s.Events(ctx, start.Run, 0, 10)),
			onlyError(s.Run(ctx, start.Run)), onlyError(s.Runs(ctx, store.Filter{Tenant: new(""), Limit: 3})))
		sample.WantExchanges(t, s, start.Run, 100, 1)
		rows = append(rows, rowsRead()-before)
	}
	if early, late := rows[8], rows[59]; early == 0 || late > early+50 {
		t.Errorf("a run read %d rows beside 9 others, and %d beside 60", early, late)
	}
}

func TestDamageToOneRunSparesTheOthers(t *testing.T) {
	ctx, s := t.Context(), openAt(t, postgrestest.URL(t))
	sample.Record(t, s, sample.RootOf("spared"), 2, 500, journal.Ending{})
	for name, harm := range map[string]string{
		"a missing entry":    `DELETE FROM entries WHERE id = (1::bigint << 32) + 3 AND`,
		"a changed entry":    `UPDATE entries SET pack = '\x00' || pack WHERE`,
		"a changed progress": `UPDATE records SET progress = '\x00' || progress WHERE`,
	} {
		sample.Record(t, s, sample.RootOf(name), 2, 500, journal.Ending{})
		succeeds(t, execute(ctx, s, harm+` run = (SELECT id FROM runs WHERE name = $1)`, raw(name)))
		wantRefusal(t, name, onlyError(sample.ReadExchanges(t, s, name, 500)), store.ErrDamaged)
	}
	sample.WantExchanges(t, s, "spared", 500, 2)
}

func TestPruningSweepsUpWhatBelongsToNoRun(t *testing.T) {
	ctx, s := t.Context(), openAt(t, postgrestest.URL(t))
	sample.WantStraysSwept(t, s, func() error {
		return execute(ctx, s, `WITH older AS (UPDATE items SET written = written - interval '25h'), parts AS (INSERT INTO spending (tenant, hour, tokens) VALUES ('', 1, 2), ('', 1, 3))
			UPDATE event_counts SET began = began - interval '25h'`)
	})
	if rows, tokens := numberFrom(t, s, `SELECT count(*) FROM spending`), numberFrom(t, s, `SELECT sum(tokens) FROM spending`); rows != 1 || tokens != 5 {
		t.Errorf("an hour's spending has %d rows and %d tokens", rows, tokens)
	}
}

// BenchmarkChildren compares the two stores. Both wait for the disk.
func BenchmarkChildren(b *testing.B) {
	file, err := sqlite.Open(filepath.Join(b.TempDir(), "store.db"), store.Options{})
	succeeds(b, err)
	defer func() { _ = file.Close() }()
	server := openAt(b, postgrestest.NewServer(b, "fsync = on", "full_page_writes = on").URL(b))
	b.Run("sqlite", func(b *testing.B) { sample.BenchmarkChildren(b, file) })
	b.Run("postgres", func(b *testing.B) { sample.BenchmarkChildren(b, server) })
}

func TestPruningForgetsAClaimedRunThatNeverBegan(t *testing.T) {
	ctx, s := t.Context(), openAt(t, postgrestest.URL(t))
	books := s.Ledger()
	succeeds(t, books.Open(ctx, ledger.Account{ID: "team"}))
	for _, run := range []string{"lost", "begun", "starting"} {
		succeeds(t, books.Open(mustClaim(t, s, run, "0", 1), ledger.Account{ID: run + "/0", Parent: "team"}))
	}
	sample.Begin(t, s, sample.RootOf("begun"))
	succeeds(t, execute(ctx, s, `UPDATE claims SET taken = taken - interval '25h'`))
	mustClaim(t, s, "starting", "0", 2)
	succeeds(t, onlyError(s.Prune(ctx, store.Filter{})))
	mustClaim(t, s, "lost", "0", 1)
	mustClaim(t, s, "begun", "0", 2)
	succeeds(t, onlyError(books.Close(ctx, "begun/0")), onlyError(books.Close(ctx, "starting/0")), onlyError(books.Close(ctx, "team")))
}

func TestPruningLeavesTheBudgetFreeWhileItDeletes(t *testing.T) {
	ctx, s := t.Context(), openAt(t, postgrestest.URL(t))
	books := s.Ledger()
	sample.Record(t, s, sample.RootOf("run"), 1, 100, journal.Ending{})
	succeeds(t, books.Open(ctx, ledger.Account{ID: "team"}), books.Open(ctx, ledger.Account{ID: "run/0", Parent: "team"}))
	slow, err := s.pool.Begin(ctx)
	succeeds(t, err, onlyError(slow.Exec(ctx, `SELECT FROM entries FOR UPDATE`)))
	pruned := inBackground(func() error { return onlyError(s.Prune(ctx, store.Filter{})) })
	awaitRow(t, s, `SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`)
	if numberFrom(t, s, `SELECT pg_try_advisory_xact_lock(hashtextextended('team', 2))::integer`) == 0 {
		t.Error("the tenant's other runs cannot reach their budget")
	}
	succeeds(t, slow.Rollback(ctx), <-pruned, onlyError(books.Close(ctx, "team")))
}
