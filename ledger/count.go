package ledger

import "fmt"

func (a *account) count(id string, what Counted, n int64) error {
	r := toolCalls
	if what == Children {
		r = children
	}
	if n <= 0 || a.counted[id] {
		return nil
	}
	if err := a.require(r, n); err != nil {
		return err
	}
	if a.counted == nil {
		a.counted = map[string]bool{}
	}
	a.counted[id] = true
	if a.spend(r, n); r == children {
		a.keepBack()
	}
	return nil
}

func (a *account) takeFuel(need, want int64) (taken int64, err error) {
	need = max(need, 0)
	room, node := a.room(fuel)
	// Taking a small share at a time, no instance sits on fuel that a sibling needs.
	taken = min(max(min(want, need+(room-need)/64), need), room)
	a.spendFuel(taken)
	if need > room {
		message := fmt.Sprintf("%s limit of %d units of fuel is spent", a.whose(node), node.limit[fuel])
		return taken, node.overrun(fuel, need-room, message+a.keptNote(node, fuel))
	}
	return taken, nil
}

func (a *account) returnFuel(unspent int64) { a.spendFuel(-min(max(unspent, 0), a.ownFuel)) }

func (a *account) spendFuel(amount int64) {
	a.ownFuel = min(a.ownFuel+amount, unlimited)
	a.spend(fuel, amount)
}
