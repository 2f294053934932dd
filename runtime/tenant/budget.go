package tenant

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
)

// A Period is a span of the calendar, in UTC. A week starts on Monday.
type Period string

// The periods.
const (
	Hour  Period = "hour"
	Day   Period = "day"
	Week  Period = "week"
	Month Period = "month"
)

// span returns the period that now is in.
func (p Period) span(now time.Time) (start, end time.Time) {
	now = now.UTC()
	start = now.Truncate(24 * time.Hour)
	switch p {
	case Hour:
		start = now.Truncate(time.Hour)
		return start, start.Add(time.Hour)
	case Week:
		start = start.AddDate(0, 0, -(int(now.Weekday())+6)%7)
		return start, start.AddDate(0, 0, 7)
	case Month:
		start = start.AddDate(0, 0, 1-now.Day())
		return start, start.AddDate(0, 1, 0)
	}
	return start, start.AddDate(0, 0, 1)
}

// A Budget bounds the tokens of all of a tenant's runs in each period. The zero value is no budget.
type Budget struct {
	// Tokens may be [abi.None].
	Tokens int64  `json:"tokens"`
	Period Period `json:"period"`
}

func (b Budget) check() error {
	switch {
	case b == Budget{}:
		return nil
	case !slices.Contains([]Period{Hour, Day, Week, Month}, b.Period):
		return fmt.Errorf("the period of its budget is %.40q, and must be hour, day, week or month", b.Period)
	case b.Tokens == 0 || b.Tokens < abi.None:
		return errors.New("its budget needs a number of tokens")
	}
	return nil
}

// Spending is the state of a budget.
type Spending struct {
	Budget
	// Spent counts a call that is under way as the most that it can take.
	Spent  int64     `json:"spent"`
	Resets time.Time `json:"resets"`
}

// Spending returns what a tenant has spent in this period. Without a budget, Tokens is 0 and the period a day.
func (t *Tenants) Spending(ctx context.Context, tenant string) (Spending, error) {
	m, err := t.member(tenant)
	if err != nil {
		return Spending{}, err
	}
	spending := Spending{Budget: m.Budget}
	if spending.Period == "" {
		spending.Period = Day
	}
	start, end := spending.Period.span(t.now())
	spending.Resets = end
	spending.Spent, err = t.options.Store.Spent(ctx, tenant, start)
	return spending, err
}

// leastCall is less than any model call reserves, so a budget with no more is spent.
const leastCall = 16

// charge puts a run under the budget's account. going is the root of one that is only to be
// joined: that keeps the account that it has, and needs no more of the budget.
func (t *Tenants) charge(ctx context.Context, m *member, a *Admission, going *runtime.Spec) error {
	state, err := t.review(ctx, m, true)
	if err != nil {
		return fmt.Errorf("read the tenant's budget: %w", err)
	}
	if state.exhausted() && going == nil {
		return &Refusal{Cause: BudgetSpent, Message: state.message(), Resets: state.resets()}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if a.account, a.Options.Account = state.ID, state.ID; going != nil {
		a.account = going.Account
	}
	return nil
}

// watchBudget stops the runs that would take a tenant past its budget. The ledger
// does that before the spend, except while runs that began under an earlier
// account are going: an account's limit and parent never change.
func (t *Tenants) watchBudget(m *member) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		ticker := time.NewTicker(t.tick)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			if state, err := t.review(ctx, m, false); err == nil && state.exhausted() {
				m.stopRuns(state)
			} else if err != nil && ctx.Err() == nil {
				t.options.Logger.Warn("the budget cannot be read", "tenant", m.Name, "error", err)
			}
		}
	}()
	return stop
}

func (m *member) stopRuns(state standing) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for a := range m.admitted {
		if a.account != state.ID || state.elsewhere > 0 {
			a.end(abi.Failf(abi.TokensExceeded, "%s", state.message()).Over("budget", max(state.Tokens, 0), state.spent, 0))
		}
	}
}
