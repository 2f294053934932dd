package ledger

import (
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/airlock/airlock/internal/wake"
)

type memoryTree struct {
	accounts map[string]*account
	board    wake.Board
}

// resident is the part of an account that only a memoryTree uses.
type resident struct {
	// settling is held across a commit, and taken before the ledger's lock.
	settling sync.Mutex
	children map[*account]bool
	// keepers lists, for each limit, the subtree's parents that have kept some of it back, the
	// oldest first. A keep never grows, so those that keep nothing any more can go at any time.
	keepers [resourceCount][]*account
}

func (t *memoryTree) find(id string) *account { return t.accounts[id] }

func (t *memoryTree) add(a *account) {
	t.accounts[a.id] = a
	if a.parent == nil {
		return
	}
	if a.parent.children == nil {
		a.parent.children = map[*account]bool{}
	}
	a.parent.children[a] = true
}

func (t *memoryTree) remove(a *account) {
	delete(t.accounts, a.id)
	a.reservations, a.counted = nil, nil // it may stay in a list of keepers for a while
	if a.parent != nil {
		delete(a.parent.children, a)
	}
}

func (*memoryTree) childrenOf(a *account) []*account { return slices.Collect(maps.Keys(a.children)) }

func (*memoryTree) takeReservations(a *account) iter.Seq[*reservation] {
	taken := maps.Values(a.reservations)
	a.reservations = nil
	return taken
}

func (*memoryTree) addKeeper(a *account) {
	for node := range a.path() {
		for r, listed := range node.keepers {
			if a.keep[r] == 0 || node.limit[r] == unlimited {
				continue
			}
			if int64(len(listed)) > 2*node.parents {
				listed = slices.DeleteFunc(listed, func(parent *account) bool { return parent.keep[r] == 0 })
			}
			node.keepers[r] = append(listed, a)
		}
	}
}

func (*memoryTree) keepers(under *account, r resource) iter.Seq[*account] {
	return func(yield func(*account) bool) {
		// One that did not cover the shortfall keeps nothing now.
		for last := len(under.keepers[r]) - 1; last >= 0 && yield(under.keepers[r][last]); last-- {
			under.keepers[r] = slices.Delete(under.keepers[r], last, last+1)
		}
	}
}

func (t *memoryTree) wake(a *account) { t.board.Wake(a.id) }
