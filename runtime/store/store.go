// Package store says what a store keeps: runs, shared memory, and the little that
// a service needs beside them. The packages sqlite and postgres each open one,
// and storetest checks both. docs/store.md describes the quotas and the faults.
package store

import (
	"context"
	"errors"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/runtime/journal"
)

// The faults that any store may report.
var (
	// ErrDamaged says that something in the store is not as it was written.
	ErrDamaged = errors.New("the store is damaged")
	// ErrNewer says that the store's format is one that this version does not know.
	ErrNewer = errors.New("the store is from a newer version of Airlock")
)

// A Store is safe for concurrent use, and for several processes at once.
type Store interface {
	// Begin also refuses, with [journal.ErrRunning], the root of a run that is [Running] elsewhere.
	journal.Journal
	Shelf
	EventLog

	// Runs lists runs, newest first. It reads none of their text.
	Runs(ctx context.Context, filter Filter) ([]Summary, error)
	// Run returns the summary of one run, or [journal.ErrNotFound].
	Run(ctx context.Context, id string) (Summary, error)
	// LastHandoff returns the newest result of a task's runs that has a hand-off
	// sheet, with its artifacts, or [journal.ErrNotFound].
	LastHandoff(ctx context.Context, tenant, task string) (run string, result abi.Result, err error)
	// Spent returns the tokens that a tenant's runs have been charged from the start of
	// the hour of since. A call without an outcome counts as its stake. Pruning refunds nothing.
	Spent(ctx context.Context, tenant string, since time.Time) (tokens int64, err error)
	// Prune deletes the runs that filter picks, other than those that are running, with
	// their events and items, and the modules that nothing uses any more. It returns
	// the runs that it deleted, even with an error.
	Prune(ctx context.Context, filter Filter) ([]Summary, error)

	// Memory returns the store's side of shared memory, for [memory.New].
	Memory() memory.Store
	// Close closes the store. Its runs that have not ended then count as interrupted.
	Close() error
}

// Options hold the bytes that each tenant may keep. Zero means the default.
type Options struct {
	// JournalQuota counts records and modules as they are stored. The default is 4 GiB.
	JournalQuota abi.Size
	// ArtifactQuota counts the content of artifacts. The default is 1 GiB.
	ArtifactQuota abi.Size
	// MemoryQuota counts shared memory, with its old versions, proposals and log. The default is 256 MiB.
	MemoryQuota abi.Size
}
