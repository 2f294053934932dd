package ledger

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/airlock/airlock/abi"
)

// A tree is where accounts are, under a lock: in memory, or in a transaction.
// An account knows only its ancestors, and asks the tree for the rest.
type tree interface {
	// find returns nil for an account that is not open.
	find(id string) *account
	add(*account)
	remove(*account)
	childrenOf(*account) []*account
	// takeReservations forgets all of an account's, and returns at least those that are open.
	takeReservations(*account) iter.Seq[*reservation]
	addKeeper(*account)
	// keepers yields the parents from under down that may keep some of r, the newest first.
	keepers(under *account, r resource) iter.Seq[*account]
	// wake has the calls that watch an account look again.
	wake(*account)
}

func unknown(id string) error { return fmt.Errorf("account %q: %w", id, ErrUnknown) }

func openIn(in tree, opened Account) error {
	if opened.ID == "" {
		return fmt.Errorf("an account needs an id: %w", ErrUnknown)
	}
	earlier := in.find(opened.ID)
	if earlier != nil && opened.Attempt <= earlier.attempt {
		return earlier.takeOver(opened)
	}
	var parent *account
	if opened.Parent != "" {
		if parent = in.find(opened.Parent); parent == nil {
			return unknown(opened.Parent)
		}
		for node := range parent.path() {
			if node == earlier {
				return fmt.Errorf("account %q cannot be under itself", opened.ID)
			}
		}
		parent.openChildren++
	}
	if earlier != nil {
		earlier.abandon()
	}
	in.add(newAccount(in, parent, opened))
	return nil
}

func (a *account) takeOver(opened Account) error {
	switch cmp.Or(cmp.Compare(opened.Attempt, a.attempt), cmp.Compare(opened.Takeover, a.takeover)) {
	case -1:
		return fmt.Errorf("account %q is at attempt %d and takeover %d, which is later than %d and %d",
			a.id, a.attempt, a.takeover, opened.Attempt, opened.Takeover)
	case +1:
		a.takeover = opened.Takeover
		a.chargeReservations()
		a.returnFuel(a.ownFuel)
	}
	return nil
}

// abandon closes a subtree.
func (a *account) abandon() {
	if a.openChildren > 0 {
		for _, child := range a.tree.childrenOf(a) {
			child.abandon()
		}
	}
	a.end()
}

func (a *account) close() (abi.Usage, error) {
	if a.openChildren > 0 {
		return abi.Usage{}, fmt.Errorf("account %q still has %d open children", a.id, a.openChildren)
	}
	a.end()
	return a.balance().Usage, nil
}

func (a *account) end() {
	if a.reserved[tokens] > 0 {
		a.chargeReservations()
	}
	if a.parent != nil {
		a.parent.openChildren--
	}
	a.releaseKeep()
	a.wakeWaiters()
	if a.hasWaited {
		a.tree.wake(a)
	}
	a.tree.remove(a)
}

// chargeReservations assumes the worst of calls whose outcome nobody will report.
func (a *account) chargeReservations() {
	for open := range a.tree.takeReservations(a) {
		if !open.settled {
			a.settle(open, Use{Prompt: open.prompt, Completion: open.maxCompletion, Estimated: true})
		}
	}
}
