// Package memory gives agents notes that outlast their context, as two tools.
//
// Start with [New] and [Memory.Tools]. The other methods are the operator's, and
// check no scope. docs/memory.md is the manual.
package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// The names of the tools.
const (
	ReadTool  = "MemoryRead"
	WriteTool = "MemoryWrite"
)

const day = 24 * time.Hour

// Options configure a [Memory]. The zero value leaves every proposal pending.
type Options struct {
	// Review judges each new proposal. It is called from many goroutines, and again
	// if a call is repeated. [Pending] leaves the proposal to [Memory.Decide].
	Review func(context.Context, Proposal) Verdict
	// ReconfirmAfter is the age from which an entry is marked as stale. The default is 30 days.
	ReconfirmAfter time.Duration
	// ArchiveAfter is how long an entry stays searchable unused. The default is 180 days.
	ArchiveAfter time.Duration
	// RecallTokens bounds what is put in a brief, as does a tenth of the agent's
	// window. The default is 1,000, and [abi.None] turns recall off.
	RecallTokens int64
	// MinSimilarity is the cosine below which a vector is no match. The default is 0.3.
	MinSimilarity float64
	// Warn hears why vectors could not be used, or nothing could be recalled. It is called from many goroutines.
	Warn func(error)
	// Now is the clock, and time.Now by default.
	Now func() time.Time
}

// A Memory applies the rules to a store. It is safe for concurrent use.
type Memory struct {
	store   Store
	options Options
}

// New checks the options and returns a memory.
func New(store Store, options Options) (*Memory, error) {
	switch o := options; {
	case store == nil:
		return nil, errors.New("memory: there is no store")
	case o.ReconfirmAfter < 0 || o.ArchiveAfter < 0 || o.RecallTokens < abi.None:
		return nil, errors.New("memory: an age or the recall tokens are negative")
	case !(0 <= o.MinSimilarity && o.MinSimilarity <= 1):
		return nil, errors.New("memory: the least similarity must be from 0 to 1")
	}
	options.ReconfirmAfter, options.ArchiveAfter = cmp.Or(options.ReconfirmAfter, 30*day), cmp.Or(options.ArchiveAfter, 180*day)
	options.RecallTokens, options.MinSimilarity = cmp.Or(options.RecallTokens, 1000), cmp.Or(options.MinSimilarity, 0.3)
	if options.Now == nil {
		options.Now = time.Now
	}
	return &Memory{store, options}, nil
}

// Tools returns MemoryRead, which is also a [host.Recaller], and MemoryWrite.
func (m *Memory) Tools() []host.Tool { return []host.Tool{readTool{m}, writeTool{m}} }

// List returns every version that a filter takes in, oldest first: all, or those of one key.
func (m *Memory) List(ctx context.Context, filter Filter, key string) ([]Entry, error) {
	places, err := m.store.Places(ctx, filter)
	if err != nil {
		return nil, err
	}
	if err := m.archive(ctx, places); err != nil {
		return nil, err
	}
	entries, err := m.store.Entries(ctx, places, key)
	for i := range entries {
		entries[i] = m.dated(entries[i])
	}
	return entries, err
}

// Search finds entries as an agent would, in all that a filter takes in.
// With an embedder, it uses vectors too, on no budget.
func (m *Memory) Search(ctx context.Context, filter Filter, query Query, embedder host.Embedder) ([]Entry, error) {
	places, err := m.store.Places(ctx, filter)
	if err != nil {
		return nil, err
	}
	call := host.Call{Tenant: filter.Tenant}
	if embedder != nil {
		call.Embed = func(texts ...string) (host.Embedding, error) { return embedder.Embed(ctx, texts) }
	}
	found, err := m.search(ctx, call, places, query)
	return found.entries, err
}

// Pending returns the proposals that await a verdict, oldest first.
func (m *Memory) Pending(ctx context.Context, filter Filter) ([]Proposal, error) {
	return m.store.Pending(ctx, filter)
}

// Log returns the reads, recalls and writes of a task or a run, oldest first.
func (m *Memory) Log(ctx context.Context, filter Filter) ([]Access, error) {
	return m.store.Log(ctx, filter)
}

func (m *Memory) now() time.Time { return m.options.Now().UTC().Truncate(time.Millisecond) }

func (m *Memory) dated(e Entry) Entry {
	now := m.now()
	e.Expired = !e.Expires.IsZero() && !e.Expires.After(now)
	e.Stale = e.holds() && now.Sub(e.Confirmed) > m.options.ReconfirmAfter
	return e
}

func (m *Memory) archive(ctx context.Context, places []Place) error {
	now := m.now()
	return m.store.Archive(ctx, places, now, now.Add(-m.options.ArchiveAfter))
}

// withinQuota is Update for agents. The operator's changes pass a full quota,
// since they are how it is mended. The error gives no figure, because the
// quota is other tasks' too.
func (m *Memory) withinQuota(ctx context.Context, call host.Call, change func(Tx) error) error {
	return m.store.Update(ctx, call.Tenant, func(tx Tx) error {
		before, err := tx.Room()
		if err != nil {
			return err
		}
		if err := change(tx); err != nil {
			return err
		}
		after, err := tx.Room()
		switch {
		case err != nil || after >= before:
			return err
		case after < 0:
			return abi.Errorf(abi.TooLarge, "memory and its log have filled their quota: prune old runs, forget entries, or raise it (setting: store.memory_quota)")
		}
		// The operator's search, which adds vectors, is no run.
		if call.Run == "" {
			return nil
		}
		share, err := tx.Charge(call.Run, before-after)
		if err == nil && share < 0 {
			return abi.Errorf(abi.TooLarge, "this run's writes and reads have filled its share of memory's quota (setting: store.memory_quota)")
		}
		return err
	})
}

func (m *Memory) warn(loss string, cause error) {
	if cause != nil && m.options.Warn != nil {
		m.options.Warn(fmt.Errorf("%s: %w", loss, cause))
	}
}

func sourceOf(call host.Call) Source { return Source{call.Agent, call.AgentID, call.Run, call.Path} }

// callFuel is about the cost of a transaction, in a meter's units.
const callFuel = 10_000

func charge(call host.Call, units int) error {
	if call.Meter == nil {
		return nil
	}
	return call.Meter(int64(units))
}

func first[T any](list []T, n int) []T { return slices.Clip(list[:min(len(list), n)]) }
