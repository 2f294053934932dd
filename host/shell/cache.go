package shell

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/shell/internal/sandbox"
)

const maxCaches = 4

// caches holds the folders in which compilers keep their work between commands.
//
// A build cache holds source text, and code that later commands will run. So
// only agents of one run with the same grants share one: otherwise it would
// lend each of them the other's authority.
//
// The folders are their own record, so nothing is left to forget when a view goes.
type caches struct {
	// prefix sets this tool's caches apart from those of another, which may have other mounts.
	prefix string
	// parent is where the last command had its cache.
	parent atomic.Pointer[string]

	mu     sync.RWMutex
	closed bool
}

func newCaches() *caches { return &caches{prefix: "cache-" + rand.Text() + "-"} }

// use calls run with the caller's cache, which starts again when it has passed limit.
// It lies in parent, which the file tools must not reach, and no other command may be using.
func (c *caches) use(ctx context.Context, call host.Call, parent string, limit abi.Size, run func(dir string) error) error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.closed {
		return errors.New("the shell is closed")
	}
	c.parent.Store(&parent)
	owner := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", call.Tenant, call.Run, call.Grants))
	content, err := c.take(ctx, filepath.Join(parent, fmt.Sprintf("%s%x", c.prefix, owner)), limit)
	if err != nil {
		if failed, ok := errors.AsType[*fs.PathError](err); ok {
			err = failed.Err
		}
		return fmt.Errorf("the shell's cache cannot be prepared: %w", err)
	}
	return run(content)
}

// take keeps dir private. Commands get a folder in it, whose mode they can change.
func (c *caches) take(ctx context.Context, dir string, limit abi.Size) (content string, err error) {
	content = filepath.Join(dir, "cache")
	if _, err := os.Lstat(content); err == nil {
		if size, whole := sandbox.FolderSize(ctx, content); whole && abi.Size(size) <= limit {
			return content, markUsed(dir)
		}
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if err := cmp.Or(removeAll(dir), c.keepNewest(filepath.Dir(dir), maxCaches-1), os.MkdirAll(content, 0o700)); err != nil {
		return "", err
	}
	return content, markUsed(dir)
}

func markUsed(dir string) error { return os.Chtimes(dir, time.Time{}, time.Now()) }

func (c *caches) keepNewest(parent string, count int) error {
	entries, err := os.ReadDir(parent)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var kept []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), c.prefix) {
			kept = append(kept, info)
		}
	}
	slices.SortFunc(kept, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range kept[min(count, len(kept)):] {
		err = errors.Join(err, removeAll(filepath.Join(parent, old.Name())))
	}
	return err
}

func (c *caches) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if parent := c.parent.Load(); parent != nil {
		return c.keepNewest(*parent, 0)
	}
	return nil
}

// removeAll also removes the folders that a command has made read-only.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	// What cannot be unlocked makes the removal fail, which names it.
	_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(path, 0o700)
		}
		return nil
	})
	return errors.Join(root.Close(), os.RemoveAll(dir))
}
