package ledger

import (
	"bytes"
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/airlock/airlock/internal/ledgerstore"
)

// A sheet is the part of a stored tree that one transaction has loaded. After a
// fault it acts as if the rest were empty, and then refuses to save.
type sheet struct {
	tx ledgerstore.Tx
	// accounts has nil for one that is known not to be open.
	accounts map[string]*account
	// states and entry are as they were loaded, so that only changes are written.
	states map[*account][]byte
	entry  []byte
	fault  error
}

func newSheet(tx ledgerstore.Tx) *sheet {
	return &sheet{tx: tx, accounts: map[string]*account{}, states: map[*account][]byte{}}
}

func (s *sheet) ok(err error) bool {
	s.fault = cmp.Or(s.fault, err)
	return s.fault == nil
}

// load locks an account's tree, and reads its path and one of its entries.
func (s *sheet) load(id string, key ledgerstore.Key) *account {
	path, entry, err := s.tx.Lock(id, key)
	s.ok(err)
	a := s.adopt(path)
	if s.accounts[id] = a; a == nil || entry == nil {
		return a
	}
	if s.entry = entry; key.IsCount {
		a.counted = map[string]bool{key.ID: true}
	} else if open, err := decodeReservation(entry); s.ok(err) {
		a.reservations = map[string]*reservation{key.ID: open}
	}
	return a
}

// adopt returns the last of a path. Accounts that are loaded already stay as they are.
func (s *sheet) adopt(path []ledgerstore.Account) (last *account) {
	for _, row := range path {
		id := row.Path[len(row.Path)-1]
		if s.accounts[id] == nil {
			a := &account{tree: s, id: id, parent: last, rank: row.Rank}
			if !s.ok(a.decode(row.State)) {
				return nil
			}
			s.accounts[id], s.states[a] = a, row.State
		}
		last = s.accounts[id]
	}
	return last
}

func (s *sheet) saveEntry(a *account, key ledgerstore.Key) {
	if key.IsCount {
		if a.counted[key.ID] && s.entry == nil {
			s.tx.PutEntry(a.id, key, []byte("{}"), false)
		}
	} else if open := a.reservations[key.ID]; open != nil {
		if entry, err := open.encode(); s.ok(err) && !bytes.Equal(entry, s.entry) {
			s.tx.PutEntry(a.id, key, entry, !open.settled)
		}
	}
}

func (s *sheet) save() error {
	for _, a := range s.accounts {
		if a == nil {
			continue
		}
		if state, err := a.encode(); s.ok(err) && !bytes.Equal(state, s.states[a]) {
			row := ledgerstore.Account{Path: a.ids(), Rank: a.rank, State: state}
			for r, keep := range a.keep {
				row.Keeping |= int(min(keep, 1)) << r
			}
			s.tx.Put(row)
		}
	}
	return s.fault
}

func (a *account) ids() (ids []string) {
	for node := range a.path() {
		ids = append(ids, node.id)
	}
	slices.Reverse(ids)
	return ids
}

func (s *sheet) find(id string) *account {
	if a, known := s.accounts[id]; known || s.fault != nil {
		return a
	}
	return s.load(id, ledgerstore.Key{})
}

func (s *sheet) add(a *account) { s.accounts[a.id] = a }

func (s *sheet) remove(a *account) {
	s.accounts[a.id], a.reservations = nil, nil
	s.tx.Delete(a.id)
}

func (s *sheet) childrenOf(a *account) (children []*account) {
	ids, err := s.tx.Children(a.id)
	s.ok(err)
	for _, id := range ids {
		if child := s.find(id); child != nil {
			children = append(children, child)
		}
	}
	return children
}

func (s *sheet) takeReservations(a *account) iter.Seq[*reservation] {
	entries, err := s.tx.Unsettled(a.id)
	s.ok(err)
	s.tx.DeleteReservations(a.id)
	a.reservations = nil
	return func(yield func(*reservation) bool) {
		for _, entry := range entries {
			if open, err := decodeReservation(entry); !s.ok(err) || !yield(open) {
				return
			}
		}
	}
}

// addKeeper has nothing to do, since a row says what it keeps.
func (*sheet) addKeeper(*account) {}

func (s *sheet) keepers(under *account, r resource) iter.Seq[*account] {
	return func(yield func(*account) bool) {
		for rank := int64(math.MaxInt64); ; {
			id, err := s.tx.Keeper(under.ids(), int(r), rank)
			if !s.ok(err) || id == "" {
				return
			}
			keeper := s.find(id)
			if keeper == nil || !yield(keeper) {
				return
			}
			rank = keeper.rank
		}
	}
}

func (s *sheet) wake(a *account) { s.tx.Announce(a.id) }
