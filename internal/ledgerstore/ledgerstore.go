// Package ledgerstore says what a ledger needs of a database. The database keeps
// and locks rows, and the package ledger does all the arithmetic.
package ledgerstore

import "context"

// NewLedger returns a ledger.Ledger over a store. The package ledger sets it,
// and so keeps these types out of its own API.
var NewLedger func(Store) any

// A Store is shared by processes.
type Store interface {
	// Write commits change once or not at all. It may run it several times.
	Write(ctx context.Context, change func(context.Context, Tx) error) error
	// Path returns an account after its ancestors, or nothing if it is not open.
	Path(ctx context.Context, id string) ([]Account, error)
	// Watch signals after [Tx.Announce] for an account, and may signal at other times too.
	Watch(id string) (changed <-chan struct{}, stop func())
	// Writer returns a comparable value that tells a context's writer from one that replaced it.
	Writer(ctx context.Context) any
}

// A Tx is a transaction. The fault of a method without an error shows in a later one, or in the commit.
type Tx interface {
	// Hold waits for other transactions that hold an id, open or not. It comes before Lock.
	Hold(id string)
	// Lock is [Store.Path] with the whole tree locked, and [Tx.Entry] under that lock.
	Lock(id string, key Key) (path []Account, entry []byte, err error)
	Children(id string) ([]string, error)
	// Keeper returns, among the accounts from under down that are Keeping a resource,
	// the one with the highest Rank below rank, or "".
	Keeper(under []string, resource int, rank int64) (string, error)
	Put(Account)
	// Delete takes an account's entries with it.
	Delete(id string)

	// Entry returns nil if there is none.
	Entry(id string, key Key) ([]byte, error)
	// Unsettled returns the reservations that are open.
	Unsettled(id string) ([][]byte, error)
	PutEntry(id string, key Key, entry []byte, unsettled bool)
	DeleteReservations(id string)

	Announce(id string)
}

// An Account is a row of the tree.
type Account struct {
	// Path holds the ids from the root's to its own.
	Path []string
	// Keeping has a bit for each resource that it keeps back, and Rank is its place among its tree's parents.
	Keeping int
	Rank    int64
	State   []byte
}

// A Key names a reservation or a count within an account.
type Key struct {
	IsCount bool
	ID      string
}
