package tenant

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/postgres"
)

func TestAPeriodIsOfTheCalendarInUTC(t *testing.T) {
	// It is Sunday, 29 February in UTC, and Monday, 1 March here.
	now := time.Date(2032, 3, 1, 5, 15, 0, 0, time.FixedZone("", 5*3600+1800))
	for period, want := range map[Period]string{
		Hour: "02-29 23:00 03-01 00:00", Day: "02-29 00:00 03-01 00:00", Week: "02-23 00:00 03-01 00:00", Month: "02-01 00:00 03-01 00:00",
	} {
		start, end := period.span(now)
		if got := start.Format("01-02 15:04 ") + end.Format("01-02 15:04"); got != want {
			t.Errorf("the %s is %s, want %s", period, got, want)
		}
	}
}

// onEachLedger runs a test with ledgers that end with their process, and with one that outlives them all.
func onEachLedger(t *testing.T, test func(*testing.T, *site)) {
	t.Run("own", func(t *testing.T) { test(t, newSite(t)) })
	onSharedLedgers(t, test)
}

func onSharedLedgers(t *testing.T, test func(*testing.T, *site)) {
	t.Run("shared", func(t *testing.T) {
		s := newSite(t)
		s.ledger = ledger.NewMemory()
		test(t, s)
	})
	t.Run("postgres", func(t *testing.T) {
		s, url := newSite(t), postgrestest.URL(t)
		s.open = func() (store.Store, ledger.Ledger) {
			opened, err := postgres.Open(t.Context(), url, store.Options{})
			must(t, err)
			return opened, opened.Ledger()
		}
		test(t, s)
	})
}

func hourly(tokens int64) Tenant { return Tenant{Name: "acme", Budget: Budget{tokens, Hour}} }

func (p *process) wantSpent(tokens int64) {
	p.t.Helper()
	if state, err := p.review(p.t.Context(), p.members["acme"], true); err != nil || state.spent != tokens {
		p.t.Fatalf("the ledger has %d tokens (error %v), want %d", state.spent, err, tokens)
	}
}

func TestABudgetHoldsOverRunsAtOnceInSeveralProcesses(t *testing.T) {
	onSharedLedgers(t, func(t *testing.T, s *site) {
		const budget = 10 * callTokens
		processes := []*process{s.serve(hourly(budget)), s.serve(hourly(budget))}
		processes[0].upload("acme", "a", sender(chat, chat, finish("ok")))
		var runs sync.WaitGroup
		for i := range 12 {
			runs.Go(func() {
				admitted, err := processes[i%2].Admit(t.Context(), "acme", Request{Agent: "a", Brief: abi.Brief{Goal: "go"}})
				var result abi.Result
				if err == nil {
					result, err = admitted.Run(t.Context())
				}
				if err != nil && !errors.Is(err, BudgetSpent) || result.Failure != nil && result.Failure.Reason != abi.TokensExceeded {
					t.Errorf("a run ended with %v (error %v)", result.Failure, err)
				}
			})
		}
		runs.Wait()
		served := int64(len(s.model.Requests())) * callTokens
		if served > budget || served < budget-2*callTokens {
			t.Errorf("the model served %d tokens of a budget of %d", served, budget)
		}
		processes[1].wantSpent(served)
		if spending, err := processes[0].Spending(t.Context(), "acme"); err != nil || spending.Spent != served {
			t.Errorf("the store has %+v (error %v), want %d", spending, err, served)
		}
	})
}

func TestABudgetOutlastsRestartsPruningAndChanges(t *testing.T) {
	onEachLedger(t, func(t *testing.T, s *site) {
		p := s.serve(hourly(10_000))
		p.upload("acme", "a", sender(chat, finish("ok")))
		p.run("acme", "a")
		if pruned, err := p.store.Prune(t.Context(), store.Filter{}); err != nil || len(pruned) != 1 {
			t.Fatalf("pruned %v (error %v)", pruned, err)
		}
		// The first budget comes back twice, after spending that its account never saw.
		for i, tenant := range []Tenant{hourly(10_000), hourly(20_000), hourly(10_000), {Name: "acme"}, hourly(10_000)} {
			if p = s.serve(tenant); !p.run("acme", "a").OK {
				t.Fatalf("the run under %+v failed", tenant.Budget)
			}
			if tenant.Budget.Tokens != 0 {
				p.wantSpent(int64(i+2) * callTokens)
			}
		}

		p = s.serve(hourly(6 * callTokens))
		err := p.refusal("acme", Request{Agent: "a"})
		resets := s.now().Truncate(time.Hour).Add(time.Hour)
		wantRefusal(t, err, BudgetSpent, "resets at "+resets.UTC().Format(time.RFC3339))
		if refusal, _ := errors.AsType[*Refusal](err); !refusal.Resets.Equal(resets) {
			t.Errorf("it resets at %v, want %v", refusal.Resets, resets)
		}
		s.ahead.Add(int64(2 * time.Hour))
		p.run("acme", "a")
		p.wantSpent(callTokens)
	})
}

func TestOldAccountsAreClosedByWhicheverProcessIsThere(t *testing.T) {
	onSharedLedgers(t, func(t *testing.T, s *site) {
		p := s.serve(hourly(10_000))
		p.upload("acme", "a", sender(chat, finish("ok")))
		var opened []string
		for range 5 {
			p = s.serve(hourly(10_000))
			admitted := p.admit("acme", Request{Agent: "a"})
			opened = append(opened, admitted.Options.Account)
			p.finish(admitted)
			p.wantSpent(callTokens)
			s.ahead.Add(int64(2 * time.Hour))
		}
		p.wantSpent(0)
		for _, account := range opened[:4] {
			if _, err := p.ledger.Balance(t.Context(), account); !errors.Is(err, ledger.ErrUnknown) {
				t.Errorf("the account %s is still open (error %v)", account, err)
			}
		}
		if kept, err := p.readAccounts(t.Context(), p.members["acme"]); err != nil || len(kept.Retired) != 1 {
			t.Errorf("the shelf has %+v (error %v)", kept, err)
		}
	})
}

func TestARunFromTheLastPeriodCountsAgainstThisOne(t *testing.T) {
	onEachLedger(t, func(t *testing.T, s *site) {
		p := s.serve(hourly(5 * callTokens))
		p.upload("acme", "slow", sender(slices.Concat([]string{ask}, slices.Repeat([]string{chat}, 3), []string{ask, chat, finish("ok")})...))
		p.upload("acme", "a", sender(chat, chat, finish("ok")))
		straddler, questions := p.admit("acme", Request{Agent: "slow"}), 0
		straddler.Options.Answer = func(ctx context.Context, _ abi.Result) ([]string, error) {
			if questions++; questions == 1 {
				s.ahead.Add(int64(2 * time.Hour))
				p.wantSpent(0)
				return []string{"yes"}, nil
			}
			p.wantSpent(3 * callTokens)
			// Each account has room for more, and the two together have none.
			p.run("acme", "a")
			<-ctx.Done()
			return nil, context.Cause(ctx)
		}
		result := p.finish(straddler)
		if result.Failure == nil || result.Failure.Reason != abi.TokensExceeded || result.Failure.Setting != "budget" || len(s.model.Requests()) != 5 {
			t.Errorf("after %d calls, it ended with %+v", len(s.model.Requests()), result.Failure)
		}
		wantRefusal(t, p.refusal("acme", Request{Agent: "a"}), BudgetSpent, "3500 tokens for the hour")
	})
}

func TestProcessesWithLedgersOfTheirOwnNoticeEachOther(t *testing.T) {
	s := newSite(t)
	const budget = 3*callTokens - 1
	first, second := s.serve(hourly(budget)), s.serve(hourly(budget))
	first.upload("acme", "a", sender(chat, chat, finish("ok")))
	second.wantSpent(0)
	first.run("acme", "a")
	second.run("acme", "a")
	wantRefusal(t, first.refusal("acme", Request{Agent: "a"}), BudgetSpent, "is spent")
}

func TestARunThatIsGoingCanBeJoinedOnASpentBudget(t *testing.T) {
	p := newSite(t).serve(hourly(callTokens))
	p.upload("acme", "a", sender(chat, ask, finish("ok")))
	going, joined := p.admit("acme", Request{Agent: "a"}), errors.New("the run asked nothing")
	going.Options.Answer = func(ctx context.Context, _ abi.Result) ([]string, error) {
		var again *Admission
		if again, joined = p.Readmit(ctx, "acme", going.Options.ID, abi.Limits{}); joined == nil {
			again.Release()
		}
		return nil, nil
	}
	id := p.finish(going).RunID
	must(t, joined)
	_, err := p.Readmit(t.Context(), "acme", id, abi.Limits{})
	wantRefusal(t, err, BudgetSpent, "is spent")
}
