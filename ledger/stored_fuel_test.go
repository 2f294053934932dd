package ledger

import (
	"context"
	"errors"
	"testing"

	"github.com/airlock/airlock/internal/ledgerstore"
)

// oneRow is a store of a single account, with just what fuel needs.
type oneRow struct {
	ledgerstore.Store
	ledgerstore.Tx
	path  []ledgerstore.Account
	fault error
}

func (r *oneRow) Write(ctx context.Context, change func(context.Context, ledgerstore.Tx) error) error {
	if r.fault != nil {
		return r.fault
	}
	return change(ctx, r)
}

func (r *oneRow) Lock(string, ledgerstore.Key) ([]ledgerstore.Account, []byte, error) {
	return r.path, nil, nil
}

func (r *oneRow) Put(a ledgerstore.Account) { r.path = []ledgerstore.Account{a} }
func (*oneRow) Hold(string)                 {}
func (*oneRow) Writer(context.Context) any  { return nil }

func TestNoTankOutlivesAnAccountThatIsClosedElsewhere(t *testing.T) {
	for name, c := range map[string]struct {
		need     int64
		returned bool
		fault    error
	}{
		"an instance is handed over":             {need: 1, returned: true},
		"an instance is taken over":              {need: 1, returned: true, fault: errors.New("superseded")},
		"a reused child's fuel is charged to it": {need: 1000},
	} {
		ctx, rows := t.Context(), &oneRow{}
		books := newStored(rows)
		err := books.Open(ctx, Account{ID: "a"})
		for i := 0; i < 5 && err == nil; i++ {
			_, err = books.TakeFuel(ctx, "a", c.need, 1000)
		}
		if rows.fault = c.fault; c.returned && err == nil {
			err = books.ReturnFuel(ctx, "a", 0)
		}
		if !errors.Is(err, c.fault) || len(books.tanks.all) > 0 {
			t.Errorf("%s: got %v, and %d tanks are left", name, err, len(books.tanks.all))
		}
	}
}
