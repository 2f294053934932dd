// Package ledger keeps the budget tree: who may spend how much, and who has.
//
// Every instance has an account under its parent's. A model call reserves its
// worst case along the path to the root before it is sent, and settles its real
// cost afterwards. Most programs need only [Prices]. Open an account yourself
// to put one budget over many runs.
package ledger

import (
	"context"
	"errors"

	"github.com/airlock/airlock/abi"
)

// ErrUnknown is returned for an account or reservation that is not open.
var ErrUnknown = errors.New("no such account or reservation")

// A Ledger is a tree of accounts, safe for concurrent use. An overrun is an
// *abi.Failure, and any other error is a fault of the ledger itself.
//
// Repeating a call with the same id changes nothing, so a caller that crashed
// can try again. Fuel has no ids, and a closed account is forgotten. The package
// ledgertest checks an implementation.
type Ledger interface {
	// Open adds an account. One that is open already keeps its parent and limits,
	// unless [Account.Attempt] has risen. A lower Attempt or Takeover is an error.
	Open(ctx context.Context, account Account) error

	// Reserve holds tokens and money for a model call, and returns the cap for
	// its completion. It fails only on settled spend: a call that would fit but
	// for other calls' reservations waits for them, in line with others that do.
	Reserve(ctx context.Context, account string, call Call) (maxCompletion int64, err error)
	// Settle replaces a reservation with what was used. A use beyond the
	// reservation is charged too, and is an overrun if it crosses a limit.
	//
	// Unless it is nil, commit runs in the same transaction: if it fails, the
	// reservation stays as it was. It runs again if the transaction does.
	Settle(ctx context.Context, account string, use Use, commit func(context.Context) error) error

	// Count charges n tool calls or children, all or none. From its first child
	// on, an account keeps back part of the budget for itself. Only a call that
	// was reserved earlier, or a use beyond a reservation, can take from that.
	Count(ctx context.Context, account, id string, what Counted, n int64) error

	// TakeFuel charges at least need and at most want, and returns how much.
	// With an overrun it charges and returns what was left. A ledger in a database
	// may charge a little ahead, until another method is called for the account.
	TakeFuel(ctx context.Context, account string, need, want int64) (int64, error)
	// ReturnFuel takes back fuel that the account took and did not burn.
	ReturnFuel(ctx context.Context, account string, unspent int64) error

	Balance(ctx context.Context, account string) (Balance, error)
	// Close ends an account whose children are closed, and returns its bill.
	// Reservations that are still open are charged in full.
	Close(ctx context.Context, account string) (abi.Usage, error)
}

// An Account is a node of the tree.
type Account struct {
	ID string
	// Parent is empty at a root.
	Parent string
	// Limits are ceilings, not reservations, and one that is not set is no
	// limit. Depth, Parallel, Memory and Timeout are not the ledger's to keep.
	Limits abi.Limits
	// Spent is what the subtree used of models and tools before it was resumed. It
	// counts in this account alone, since those above have been charged for it.
	Spent abi.Usage
	// Attempt rises when a run is resumed after its process died. What is still open
	// of the account and its descendants is then closed, and it is opened afresh.
	Attempt int
	// Takeover rises when a worker replaces another within an attempt. The account stays,
	// with its children, its keep and what it has counted. Its open reservations are charged
	// in full, all its calls' ids are free again, and its own fuel is given back.
	Takeover int
}

// A Call is a model call that is about to be sent.
type Call struct {
	ID     string
	Prompt int64
	// MaxCompletion is the cap that the caller would like.
	MaxCompletion int64
	// Price is nil if it is not known. Under a cost limit, the call then fails.
	Price *Price
	// Retry says that an earlier attempt has been counted as the model call.
	Retry bool
	// Embedding says that the text is no agent's context, so no window applies.
	Embedding bool
}

// A Use is what a model call took.
type Use struct {
	// ID is that of the [Call].
	ID                         string
	Prompt, Completion, Cached int64
	// Estimated says that the numbers are not the server's.
	Estimated bool
}

// Charge returns the tokens and the cost that the use adds to a bill. The price may be nil.
func (u Use) Charge(price *Price) abi.Usage {
	u = u.bounded()
	charge := abi.Usage{TotalTokens: u.Prompt + u.Completion, PromptTokens: u.Prompt, CompletionTokens: u.Completion, CachedTokens: u.Cached}
	if u.Estimated {
		charge.EstimatedTokens = charge.TotalTokens
	}
	if price != nil {
		charge.CostUSD = cost.value(price.of(u))
	}
	return charge
}

// Counted is something that is limited by number.
type Counted int

// What [Ledger.Count] counts.
const (
	ToolCalls Counted = iota
	Children
)

// A Balance is the state of an account.
type Balance struct {
	Usage abi.Usage
	// Left is what the account can still spend, under every limit above it.
	// A field that is not set has no limit.
	Left abi.Limits
}
