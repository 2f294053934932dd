package ledger

import (
	"fmt"
	"iter"
	"math"

	"github.com/airlock/airlock/abi"
)

// A resource is something that sums over a subtree.
type resource int

const (
	tokens resource = iota
	cost            // in billionths of a dollar, so that sums are exact
	fuel
	modelCalls
	toolCalls
	children
	resourceCount
)

type amounts [resourceCount]int64

// unlimited leaves room to add to it without overflow.
const unlimited = math.MaxInt64 / 4

var resources = [resourceCount]struct {
	reason        abi.Reason
	setting, unit string
}{
	tokens:     {abi.TokensExceeded, "tokens", "tokens"},
	cost:       {abi.CostExceeded, "cost", "US dollars"},
	fuel:       {abi.FuelExhausted, "fuel", "units of fuel"},
	modelCalls: {abi.CallsExceeded, "model-calls", "model calls"},
	toolCalls:  {abi.CallsExceeded, "tool-calls", "tool calls"},
	children:   {abi.CallsExceeded, "children", "children"},
}

type account struct {
	tree              tree
	id                string
	parent            *account
	attempt, takeover int
	openChildren      int
	window            int64
	limit             amounts
	// These three sum over the subtree. kept is what parents in it keep back.
	spent, reserved, kept amounts
	// keep is this account's own part of kept.
	keep amounts
	// rank is 0 until it is a parent. A root's ranks counts those that it has given out.
	rank, ranks int64
	// parents counts the open ones in the subtree.
	parents int64
	// ownFuel is the part of spent that this account took itself.
	ownFuel int64
	// awaited says that a call waits under this limit, and hasWaited that one of its own has had to.
	awaited, hasWaited bool

	usage        abi.Usage
	reservations map[string]*reservation
	counted      map[string]bool

	resident
}

func newAccount(in tree, parent *account, opened Account) *account {
	limits, spent := opened.Limits, opened.Spent
	bounded := func(amount int64) int64 { return min(max(amount, 0), unlimited) }
	spent.PeakWindow, spent.PeakMemory = 0, 0
	return &account{
		tree: in, id: opened.ID, parent: parent, attempt: opened.Attempt, takeover: opened.Takeover,
		usage: spent,
		spent: amounts{
			tokens: bounded(spent.TotalTokens), cost: bounded(int64(math.Round(spent.CostUSD * nanosPerDollar))),
			modelCalls: bounded(spent.ModelCalls), toolCalls: bounded(spent.ToolCalls),
		},
		window: ceiling(limits.Window),
		limit: amounts{
			tokens: ceiling(limits.Tokens), cost: costCeiling(limits.Cost), fuel: ceiling(limits.Fuel),
			modelCalls: ceiling(limits.ModelCalls), toolCalls: ceiling(limits.ToolCalls), children: ceiling(limits.Children),
		},
	}
}

func ceiling(limit int64) int64 {
	if limit == 0 {
		return unlimited
	}
	return min(max(limit, 0), unlimited)
}

func costCeiling(dollars float64) int64 {
	switch {
	case dollars == 0 || dollars*nanosPerDollar >= unlimited:
		return unlimited
	case dollars > 0:
		return int64(math.Round(dollars * nanosPerDollar))
	}
	return 0
}

// path yields a and then its ancestors.
func (a *account) path() iter.Seq[*account] {
	return func(yield func(*account) bool) {
		for node := a; node != nil; node = node.parent {
			if !yield(node) {
				return
			}
		}
	}
}

func (a *account) root() *account {
	for a.parent != nil {
		a = a.parent
	}
	return a
}

// roomIn is what a may still spend under node's limit, reservations aside.
func (a *account) roomIn(node *account, r resource) int64 {
	if node.limit[r] == unlimited {
		return unlimited
	}
	return max(node.limit[r]-node.spent[r]-(node.kept[r]-a.keep[r]), 0)
}

// room is what a may still spend, and the account whose limit decides that.
func (a *account) room(r resource) (room int64, tightest *account) {
	room = unlimited
	for node := range a.path() {
		if here := a.roomIn(node, r); here <= room {
			room, tightest = here, node
		}
	}
	return room, tightest
}

func (a *account) smallestWindow() int64 {
	window := a.window
	for node := range a.path() {
		window = min(window, node.window)
	}
	return window
}

func (a *account) spend(r resource, amount int64) {
	for node := range a.path() {
		node.spent[r] = min(node.spent[r]+amount, unlimited)
	}
	if amount > 0 {
		a.drawOnKeeps(r, amount)
	}
}

// require returns an overrun unless a has room for amount.
func (a *account) require(r resource, amount int64) error {
	room, node := a.room(r)
	if amount <= room {
		return nil
	}
	message := fmt.Sprintf("%s limit of %s %s has %s left, and this needs %s",
		a.whose(node), r.format(node.limit[r]), resources[r].unit, r.format(room), r.format(amount))
	return node.overrun(r, amount, message+a.keptNote(node, r))
}

// keptNote explains an overrun that comes before node's limit is spent.
func (a *account) keptNote(node *account, r resource) string {
	if kept := node.kept[r] - a.keep[r]; kept > 0 {
		return fmt.Sprintf("; %s more are kept back for parents to report", r.format(kept))
	}
	return ""
}

func (a *account) whose(node *account) string {
	if node == a {
		return "the"
	}
	return "the shared"
}

func (a *account) overrun(r resource, requested int64, message string) *abi.Failure {
	return &abi.Failure{
		Reason: resources[r].reason, Setting: resources[r].setting, Message: message,
		Limit: r.value(a.limit[r]), Used: r.value(a.spent[r]), Requested: r.value(requested),
	}
}

func (r resource) value(amount int64) float64 {
	if r == cost {
		return float64(amount) / nanosPerDollar
	}
	return float64(amount)
}

func (r resource) format(amount int64) string {
	if r == cost {
		return fmt.Sprintf("%.6f", r.value(amount))
	}
	return fmt.Sprint(amount)
}

func (a *account) balance() Balance {
	usage := a.usage
	usage.TotalTokens, usage.CostUSD, usage.Fuel = a.spent[tokens], cost.value(a.spent[cost]), a.spent[fuel]
	usage.ModelCalls, usage.ToolCalls, usage.Children = a.spent[modelCalls], a.spent[toolCalls], a.spent[children]
	left := func(r resource) int64 {
		room, _ := a.room(r)
		return asLimit(room)
	}
	dollars := cost.value(left(cost))
	if dollars < 0 {
		dollars = abi.None
	}
	return Balance{usage, abi.Limits{
		Window: asLimit(a.smallestWindow()), Tokens: left(tokens), Cost: dollars, Fuel: left(fuel),
		ModelCalls: left(modelCalls), ToolCalls: left(toolCalls), Children: left(children),
	}}
}

func asLimit(amount int64) int64 {
	switch amount {
	case unlimited:
		return 0
	case 0:
		return abi.None
	}
	return amount
}
