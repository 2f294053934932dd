package engine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ErrCache is returned for a cache folder that cannot be made, or is not private.
var ErrCache = errors.New("the compilation cache cannot be used")

// maxCached is the number of modules whose code stays on disk.
const maxCached = 64

// cache keeps metered and compiled code on disk, in a folder for each module.
// What is found there runs after a checksum only, so the folder has to be private.
// A nil cache keeps nothing.
type cache struct{ dir, rewriter string }

func openCache(dir string) (*cache, error) {
	if dir == "" {
		return nil, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCache, err)
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err == nil {
		resolved, err = filepath.Abs(resolved)
	}
	if err == nil {
		err = checkPrivate(resolved)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: it holds native code, and %w", ErrCache, err)
	}
	return &cache{resolved, rewriterVersion()}, nil
}

const cachePrefix = "sha256-"

// prune removes the modules that were loaded longest ago.
func (c *cache) prune() {
	entries, _ := os.ReadDir(c.dir)
	var folders []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), cachePrefix) {
			folders = append(folders, info)
		}
	}
	slices.SortFunc(folders, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range folders[min(len(folders), maxCached):] {
		_ = os.RemoveAll(filepath.Join(c.dir, old.Name()))
	}
}
