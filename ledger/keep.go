package ledger

import "github.com/airlock/airlock/internal/budget"

// keepBack sets aside enough for a parent to report, whatever the others spend.
func (a *account) keepBack() {
	if a.rank != 0 {
		return
	}
	root := a.root()
	root.ranks++
	a.rank = root.ranks
	for node := range a.path() {
		node.parents++
	}
	a.setKeep(tokens, min(a.share(tokens, budget.KeepDivisor), a.smallestWindow()))
	a.setKeep(cost, a.share(cost, budget.KeepDivisor))
	a.setKeep(fuel, a.share(fuel, 10))
	if room, _ := a.room(modelCalls); room > 1 {
		a.setKeep(modelCalls, 1)
	}
	a.tree.addKeeper(a)
}

// share is a fraction of what is left, which shrinks with the number of parents
// under the limit. A fixed one would let a few dozen keep all of it from their children.
func (a *account) share(r resource, divisor int64) int64 {
	share := int64(unlimited)
	for node := range a.path() {
		if node.limit[r] != unlimited {
			share = min(share, a.roomIn(node, r)/(divisor*node.parents))
		}
	}
	if share == unlimited {
		return 0
	}
	return share
}

func (a *account) setKeep(r resource, keep int64) {
	for node := range a.path() {
		node.kept[r] += keep - a.keep[r]
	}
	a.keep[r] = keep
}

// drawOnKeeps follows a's spending of amount, so that no more is kept than exists.
func (a *account) drawOnKeeps(r resource, amount int64) {
	// What the common part did not cover came from a's own keep. Left in place,
	// it would count twice against the other parents.
	var uncovered int64
	for node := range a.path() {
		uncovered = max(uncovered, node.shortfall(r)+node.reserved[r])
	}
	a.setKeep(r, a.keep[r]-min(uncovered, amount, a.keep[r]))

	// A call that was reserved before a keep, or an over-report, can take more
	// still. The newest parents bear that, and so a root comes last.
	for node := range a.path() {
		if node.overkept(r) {
			node.cutKeeps(r)
		}
	}
}

func (a *account) overkept(r resource) bool { return a.shortfall(r) > 0 && a.kept[r] > 0 }

func (a *account) cutKeeps(r resource) {
	for parent := range a.tree.keepers(a, r) {
		if parent.setKeep(r, max(parent.keep[r]-a.shortfall(r), 0)); !a.overkept(r) {
			return
		}
	}
}

// shortfall is by how much what is spent and kept exceeds the limit.
func (a *account) shortfall(r resource) int64 { return a.spent[r] + a.kept[r] - a.limit[r] }

func (a *account) releaseKeep() {
	if a.rank == 0 {
		return
	}
	for r := range resourceCount {
		a.setKeep(r, 0)
	}
	for node := range a.path() {
		node.parents--
	}
}
