package tenant

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime/store"
)

// grace is how long a replaced account stays open at least, for a run that another
// process has admitted under it and not yet begun.
const grace = time.Hour

// accounts are a tenant's in the ledger. They are listed on the shelf, so that all
// processes charge the same one, and any of them can close the old ones.
type accounts struct {
	Current account   `json:"current"`
	Retired []retired `json:"retired,omitempty"`
	version int64
}

// An account serves one budget for one period. Its id is never used again, and is empty for no budget.
type account struct {
	ID string `json:"id"`
	Budget
	Start time.Time `json:"start"`
}

type retired struct {
	ID    string    `json:"id"`
	Since time.Time `json:"since"`
	// Spent is its balance when the current account began. Anything more counts against that one.
	Spent int64 `json:"spent"`
}

// A standing is the current account's state. Of what is spent, elsewhere did not go through that account.
type standing struct {
	account
	spent, elsewhere int64
}

func (s standing) exhausted() bool { return s.ID != "" && s.Tokens-s.spent < leastCall }

func (a account) resets() time.Time {
	_, end := a.Period.span(a.Start)
	return end
}

func (a account) message() string {
	return fmt.Sprintf("the tenant's budget of %d tokens for the %s is spent, and resets at %s", max(a.Tokens, 0), a.Period, a.resets().Format(time.RFC3339))
}

// review brings the accounts up to date. Only an admission insists on this process's
// budget, or else processes with different settings would replace it in turn for ever.
func (t *Tenants) review(ctx context.Context, m *member, insist bool) (standing, error) {
	m.books.Lock()
	defer m.books.Unlock()
	for {
		kept, err := t.readAccounts(ctx, m)
		if err != nil {
			return standing{}, err
		}
		now, current := t.now(), kept.Current
		if insist && current.Budget != m.Budget || current.ID != "" && !now.Before(current.resets()) {
			err = t.replaceAccount(ctx, m, &kept, now)
		}
		if err == nil {
			err = t.closeRetired(ctx, m, &kept, now)
		}
		if err == nil {
			return t.standingOf(ctx, m, kept)
		} else if !errors.Is(err, store.ErrStale) {
			return standing{}, err
		}
	}
}

func (t *Tenants) replaceAccount(ctx context.Context, m *member, kept *accounts, now time.Time) (err error) {
	if kept.Current.ID != "" {
		kept.Retired = append(kept.Retired, retired{ID: kept.Current.ID, Since: now})
	}
	for i, old := range kept.Retired {
		if kept.Retired[i].Spent, err = t.spentIn(ctx, old.ID); err != nil && !errors.Is(err, ledger.ErrUnknown) {
			return err
		}
	}
	if kept.Current = (account{Budget: m.Budget}); m.Budget.Tokens != 0 {
		kept.Current.ID = "tenant/" + m.Name + "/" + rand.Text()
		kept.Current.Start, _ = m.Budget.Period.span(now)
	}
	return t.writeAccounts(ctx, m, kept)
}

// closeRetired closes the old accounts that no run is under, and that this period no longer counts.
func (t *Tenants) closeRetired(ctx context.Context, m *member, kept *accounts, now time.Time) error {
	count := len(kept.Retired)
	kept.Retired = slices.DeleteFunc(kept.Retired, func(old retired) bool {
		if now.Sub(old.Since) < grace || m.hasRunUnder(old.ID) {
			return false
		}
		spent, err := t.spentIn(ctx, old.ID)
		if err == nil && (spent > old.Spent && kept.Current.ID != "") {
			return false
		}
		_, err = t.ledger.Close(ctx, old.ID)
		return err == nil || errors.Is(err, ledger.ErrUnknown)
	})
	if len(kept.Retired) == count {
		return nil
	}
	return t.writeAccounts(ctx, m, kept)
}

func (m *member) hasRunUnder(account string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for a := range m.admitted {
		if a.account == account {
			return true
		}
	}
	return false
}

// standingOf opens the current account if the ledger lacks it, with what the store has recorded of the period.
func (t *Tenants) standingOf(ctx context.Context, m *member, kept accounts) (s standing, err error) {
	if s.account = kept.Current; s.ID == "" {
		return s, nil
	}
	recorded, err := t.options.Store.Spent(ctx, m.Name, s.Start)
	if err != nil {
		return s, err
	}
	if s.spent, err = t.spentIn(ctx, s.ID); errors.Is(err, ledger.ErrUnknown) {
		s.spent = recorded
		err = t.ledger.Open(ctx, ledger.Account{ID: s.ID, Limits: abi.Limits{Tokens: s.Tokens}, Spent: abi.Usage{TotalTokens: recorded}})
	}
	if err != nil {
		return s, err
	}
	for _, old := range kept.Retired {
		spent, err := t.spentIn(ctx, old.ID)
		if err != nil && !errors.Is(err, ledger.ErrUnknown) {
			return s, err
		}
		s.elsewhere += max(spent-old.Spent, 0)
	}
	// The store counts open calls at their worst, which one account keeps within its limit.
	// Past that, something is spending that this ledger does not see.
	if recorded > s.Tokens {
		s.elsewhere = max(s.elsewhere, recorded-s.spent)
	}
	s.spent += s.elsewhere
	return s, nil
}

func (t *Tenants) spentIn(ctx context.Context, account string) (int64, error) {
	balance, err := t.ledger.Balance(ctx, account)
	return balance.Usage.TotalTokens, err
}

func accountsItem(m *member) store.ItemName {
	return store.ItemName{Tenant: m.Name, Kind: "budget", Key: "accounts"}
}

func (t *Tenants) readAccounts(ctx context.Context, m *member) (kept accounts, _ error) {
	item, err := t.options.Store.Item(ctx, accountsItem(m))
	if errors.Is(err, store.ErrNoItem) {
		return kept, nil
	} else if err != nil {
		return kept, err
	}
	kept.version = item.Version
	err = decode(item, &kept)
	return kept, err
}

func (t *Tenants) writeAccounts(ctx context.Context, m *member, kept *accounts) (err error) {
	value, _ := json.Marshal(kept)
	kept.version, err = t.options.Store.Put(ctx, store.Item{ItemName: accountsItem(m), Value: value, Version: kept.version}, nil)
	return err
}
