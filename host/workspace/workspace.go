// Package workspace gives agents the read-only tools Read, Grep and Glob over
// one folder. Start with [Open].
//
// Neither the arguments nor the folder's contents are trusted. A file is offered
// only if the caller's grant covers both the path as named and the real path
// behind any links. docs/tools.md describes the tools, their grants and limits.
package workspace

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

const (
	defaultPageSize    = 32 << 10
	defaultMaxFileSize = 64 << 20
	// maxSize keeps line and column numbers within an int on every system.
	maxSize = 1 << 30
)

// Options adjust a workspace. The zero value is ready to use.
type Options struct {
	// Exclude lists host folders that no grant can reach, even inside the
	// workspace. They need not exist yet.
	Exclude []string
	// PageSize is about how much text one reply holds. The default is 32 KiB.
	PageSize abi.Size
	// MaxFileSize bounds the files that Read and Grep take. The default is 64 MiB.
	MaxFileSize abi.Size
}

// A Workspace is a folder that agents may be granted parts of. It is safe for
// concurrent use.
type Workspace struct {
	root *os.Root
	// spellings holds the folder's absolute path, without links and as given.
	spellings   []string
	exclusions  []exclusion
	pageSize    int
	maxFileSize abi.Size

	indexes  *cache[*index]
	listings *cache[[]entry]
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
	return &Workspace{
		root:        root,
		spellings:   []string{resolved, given},
		exclusions:  exclusions,
		pageSize:    int(cmp.Or(options.PageSize, defaultPageSize)),
		maxFileSize: cmp.Or(options.MaxFileSize, defaultMaxFileSize),
		indexes:     newCache[*index](indexCacheBytes),
		listings:    newCache[[]entry](listingCacheBytes),
	}, nil
}

// Tools returns Read, Grep and Glob.
func (w *Workspace) Tools() []host.Tool {
	return []host.Tool{
		newTool(w, "Read", readDescription, (*request).read),
		newTool(w, "Grep", grepDescription, (*request).grep),
		newTool(w, "Glob", globDescription, (*request).glob),
	}
}

// Close releases the folder. Later calls of its tools fail.
func (w *Workspace) Close() error { return w.root.Close() }
