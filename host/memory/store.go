package memory

import (
	"context"
	"time"
)

// A Store keeps entries, proposals and the log. It is called from many goroutines
// and processes. The rules and the ranking are not its job, and memorytest checks
// what is.
//
// The index holds the current, valid version of each entry that is not archived.
type Store interface {
	// Update runs change in a transaction, apart from any other of that tenant.
	// After an error, nothing has changed. A store may undo change and run it again,
	// so change sets its results afresh each time.
	Update(ctx context.Context, tenant string, change func(Tx) error) error

	// Match returns, for each set of terms, the ids of the newest indexed entries
	// that have all of them: at most limit, newest first.
	Match(ctx context.Context, places []Place, sets [][]string, limit int) ([][]int64, error)
	// Nearest returns up to limit indexed entries that have all the terms, by
	// falling likeness to the vector. It may miss some where there are many. work is
	// about the bytes that it read, which must not depend on other places.
	Nearest(ctx context.Context, places []Place, terms []string, vector Vector, limit int) (_ []Neighbour, work int, _ error)
	// Unembedded returns up to limit indexed entries that have no vector of that model.
	Unembedded(ctx context.Context, places []Place, model string, limit int) ([]Entry, error)
	// Load returns those of the entries that still exist, in any order.
	Load(ctx context.Context, ids []int64) ([]Entry, error)
	// Archive takes out of the index what has expired by now, or was last used before cold.
	Archive(ctx context.Context, places []Place, now, cold time.Time) error

	// Places returns those that a filter takes in and that have been written to.
	Places(ctx context.Context, filter Filter) ([]Place, error)
	// Entries returns every version in the places, oldest first: all, or those of one key.
	Entries(ctx context.Context, places []Place, key string) ([]Entry, error)
	// Pending returns the undecided proposals made in a filter's task and run, oldest first.
	Pending(ctx context.Context, filter Filter) ([]Proposal, error)
	// Log returns what was done in a filter's task and run, oldest first.
	Log(ctx context.Context, filter Filter) ([]Access, error)
}

// A Tx is a transaction within one tenant. What it does not find is a zero value.
type Tx interface {
	// Current returns the highest version of a key.
	Current(place Place, key string) (Entry, error)
	// Put stores an entry, as used now, and returns its id. It replaces one of the same
	// version, and an earlier one becomes [Updated]. A valid entry is indexed under the terms.
	Put(entry Entry, terms []string, now time.Time) (int64, error)
	// SetVector does nothing if the entry has left the index.
	SetVector(id int64, vector Vector) error
	// Use notes that an entry was read.
	Use(id int64, now time.Time) error
	// Forget deletes every version of a key, and the proposals for it.
	Forget(place Place, key string) error

	Proposal(id string) (Proposal, error)
	PutProposal(Proposal) error

	// Record adds to the log, and Recorded finds an access of a run by its Call.
	Record(Access) error
	Recorded(run, call string) (Access, error)

	// Room is what is left of the tenant's quota, in bytes, and may be negative. The
	// quota counts every version, with its terms and vector, the proposals and the log.
	Room() (int64, error)
	// Charge adds to the bytes that a run has stored, and returns what is left of its
	// share, which may be negative. A share is such that no one run fills the quota.
	Charge(run string, bytes int64) (int64, error)
}

// A Filter is the part of memory that an operator looks at. An empty Task or Run
// stands for any. Of places, it also takes in those that the task or run shares
// with others; for a run, those of a task only if it names that too.
type Filter struct {
	Tenant, Task, Run string
}

// A Vector is a text's embedding, of length 1. Vectors of two models, or of two
// sizes, are never compared.
type Vector struct {
	Model  string
	Values []float32
}

// A Neighbour is an entry's id, and the cosine between its vector and another.
type Neighbour struct {
	ID         int64
	Similarity float64
}
