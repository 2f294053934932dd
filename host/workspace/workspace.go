// Package workspace gives agents the tools Read, Grep, Glob, Write and Edit over
// one folder, and gives commands a staged view of it. Start with [Open].
//
// Neither the arguments nor the folder's contents are trusted. A file is offered
// only if the caller's grant covers both the path as named and the real path
// behind any links. docs/tools.md describes the tools, their grants and limits.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

const (
	defaultPageSize    = 32 << 10
	defaultMaxFileSize = 64 << 20
	defaultMaxWritten  = 256 << 20
	defaultMaxViewSize = 2 << 30
	// entryBytes is what a file or folder counts for, apart from its content.
	entryBytes = 4 << 10
	// maxSize keeps line and column numbers within an int on every system.
	maxSize = 1 << 30
)

// Options adjust a workspace. The zero value is ready to use.
type Options struct {
	// Exclude lists host folders and files that no grant can reach, even inside
	// the workspace. They need not exist yet.
	Exclude []string
	// Secrets lists values that no change may add to a file, or replace there by
	// the "[redacted]" that an agent is shown for them.
	Secrets []string
	// PageSize is about how much text one reply holds. The default is 32 KiB.
	PageSize abi.Size
	// MaxFileSize bounds the files that are read, searched or changed. The
	// default is 64 MiB.
	MaxFileSize abi.Size
	// Propose leaves the folder untouched. Changes are kept in memory, where the
	// tools and commands see them, and [Workspace.Patch] returns them.
	Propose bool
	// ChangedSince is when the run began, for one that made changes before it was
	// resumed. A file that has changed since may hold agents' words, and is no evidence.
	ChangedSince time.Time
	// MaxWritten bounds the sum of all writes, and with it the memory that
	// proposals take. The default is 256 MiB.
	MaxWritten abi.Size
	// MaxViewSize bounds the copy that [Workspace.Stage] keeps in the system's
	// temporary folder. The default is 2 GiB.
	MaxViewSize abi.Size
}

// A Workspace is a folder that agents may be granted parts of, for one run. It is
// safe for concurrent use. A [Set] serves many runs.
type Workspace struct {
	*ground
	changedSince time.Time
	// knownAliases is nil until the workspace has been searched for aliases.
	knownAliases atomic.Pointer[[]alias]

	// The ground's access guards the next three fields.
	// proposals is nil unless changes are only proposed.
	proposals proposals
	// revisions holds the latest change to each real path.
	revisions map[string]*revision
	written   quota

	stage stage
}

// A ground is the part of a workspace that runs can share.
type ground struct {
	root *os.Root
	// spellings holds the folder's absolute path, without links and as given.
	spellings   []string
	exclusions  []exclusion
	secrets     secrets
	pageSize    int
	maxFileSize abi.Size
	// No option sets these two. Tests lower them.
	maxListing, aliasSearch int

	indexes  *cache[*index]
	listings *cache[[]entry]

	// access is a reader-writer lock that a context can interrupt. It keeps each
	// file in step with its revision.
	access *semaphore.Weighted
}

// Open returns the workspace in dir, which must be an existing folder.
func Open(dir string, options Options) (*Workspace, error) {
	w, err := open(dir, options)
	if err != nil {
		return nil, fmt.Errorf("workspace %s: %w", dir, err)
	}
	return w, nil
}

func open(dir string, options Options) (*Workspace, error) {
	if dir == "" {
		return nil, fmt.Errorf("no folder is named: %w", os.ErrInvalid)
	}
	if min(options.PageSize, options.MaxFileSize) < 0 || max(options.PageSize, options.MaxFileSize) > maxSize {
		return nil, fmt.Errorf("PageSize and MaxFileSize must be between 0 and %s", abi.Size(maxSize))
	}
	if min(options.MaxWritten, options.MaxViewSize) < 0 {
		return nil, errors.New("MaxWritten and MaxViewSize must not be negative")
	}
	given, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	resolved, err := filepath.EvalSymlinks(given)
	if err != nil {
		return nil, cause(err)
	}
	exclusions, err := newExclusions(resolved, options.Exclude)
	if err != nil {
		return nil, err
	}
	// The final dot makes a named pipe fail, where opening it would block.
	root, err := os.OpenRoot(resolved + string(filepath.Separator) + ".")
	if err != nil {
		return nil, cause(err)
	}
	w := &Workspace{
		ground: &ground{
			root:        root,
			spellings:   []string{resolved, given},
			exclusions:  exclusions,
			secrets:     newSecrets(options.Secrets),
			pageSize:    int(cmp.Or(options.PageSize, defaultPageSize)),
			maxFileSize: cmp.Or(options.MaxFileSize, defaultMaxFileSize),
			maxListing:  maxListingBytes,
			aliasSearch: maxAliasSearch,
			indexes:     newCache[*index](indexCacheBytes),
			listings:    newCache[[]entry](listingCacheBytes),
			access:      semaphore.NewWeighted(writing),
		},
		changedSince: options.ChangedSince,
		revisions:    map[string]*revision{},
		written:      quota{limit: cmp.Or(options.MaxWritten, defaultMaxWritten)},
		stage:        stage{turn: semaphore.NewWeighted(1), limit: cmp.Or(options.MaxViewSize, defaultMaxViewSize)},
	}
	if options.Propose {
		w.proposals = proposals{}
	}
	return w, nil
}

// Dir returns the folder's absolute path, without links.
func (w *Workspace) Dir() string { return w.spellings[0] }

// Tools returns Read, Grep, Glob, Write and Edit.
func (w *Workspace) Tools() []host.Tool { return toolsOver(w) }

// A place finds the workspace in which a call is served.
type place interface {
	enter(context.Context, host.Call) (_ *Workspace, leave func(), _ error)
}

func (w *Workspace) enter(context.Context, host.Call) (*Workspace, func(), error) {
	return w, func() {}, nil
}

func toolsOver(p place) []host.Tool {
	return []host.Tool{
		readTool{newTool(p, "Read", reading, readDescription, (*request).read), p},
		newTool(p, "Grep", reading, grepDescription, (*request).grep),
		newTool(p, "Glob", reading, globDescription, (*request).glob),
		newTool(p, "Write", writing, writeDescription, (*request).write),
		newTool(p, "Edit", writing, editDescription, (*request).edit),
	}
}

// Close waits for a command in [Workspace.Stage], removes the staged view and
// releases the folder. Later calls of the tools fail.
func (w *Workspace) Close() error {
	return errors.Join(w.stage.close(), w.root.Close())
}

// The shares of Workspace.access that a call takes.
const (
	reading = 1
	writing = 1 << 30
)

// clockLag is more than a tick of the coarse clock from which systems take file times.
const clockLag = 20 * time.Millisecond

func (w *Workspace) locked(ctx context.Context, share int64, work func() error) error {
	if share == writing {
		// A write any sooner could be dated before the run, and pass for evidence in another process.
		time.Sleep(min(clockLag, time.Until(w.changedSince.Add(clockLag))))
	}
	if err := w.access.Acquire(ctx, share); err != nil {
		return err
	}
	defer w.access.Release(share)
	return work()
}
