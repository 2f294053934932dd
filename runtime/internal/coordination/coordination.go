// Package coordination is what a cluster needs of its store beyond the public API:
// claims that shut out a lost worker, and signals between processes.
package coordination

import "context"

// A Coordinator is shared by all the processes of one database.
type Coordinator interface {
	// Claim takes a name within a run from whoever holds it, and returns how many times it
	// has been claimed. Writes under the fenced context fail with journal.ErrSuperseded once
	// the name is claimed again. When Claim returns, no write of an earlier holder can commit.
	Claim(ctx context.Context, run, name string) (fenced context.Context, number int, err error)
	// Holds reports whether the context's claim is still the newest, for a holder that has nothing to write.
	Holds(ctx context.Context) (newest bool, err error)

	// Announce wakes those who watch a topic, in every process.
	Announce(ctx context.Context, topic string) error
	// Watch signals on changed after a topic is announced, and whenever an announcement may have
	// been missed, as after a lost connection, or when the store is closed. Signals that are not yet
	// received merge into one. So watch first, then look at the state, and look again at each signal.
	Watch(topic string) (changed <-chan struct{}, stop func())
}

// A Holder is embedded in a store, and gives it a coordinator that only [Of] can reach.
type Holder struct{ held Coordinator }

// Hold returns the holder of c.
func Hold(c Coordinator) Holder { return Holder{c} }

func (h Holder) coordinator() Coordinator { return h.held }

// Of returns a store's coordinator.
func Of(store interface{ coordinator() Coordinator }) Coordinator { return store.coordinator() }
