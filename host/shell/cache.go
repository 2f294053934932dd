package shell

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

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
type caches struct {
	mu     sync.Mutex
	closed bool
	// kept is in order of use, the oldest first.
	kept []cache
}

type cache struct {
	owner string
	// dir is private. Commands get a folder in it, whose mode they can change.
	dir string
}

func (c cache) content() string { return filepath.Join(c.dir, "cache") }

// use calls run with the caller's cache, which starts again when it has passed limit.
// A new one is made in parent, which the file tools must not reach.
func (c *caches) use(ctx context.Context, call host.Call, parent string, limit abi.Size, run func(dir string) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return errors.New("the shell is closed")
	}
	own, err := c.take(ctx, parent, fmt.Sprintf("%q %q %q", call.Tenant, call.Run, call.Grants), limit)
	if err != nil {
		if failed, ok := errors.AsType[*fs.PathError](err); ok {
			err = failed.Err
		}
		return fmt.Errorf("the shell's cache cannot be prepared: %w", err)
	}
	return run(own.content())
}

func (c *caches) take(ctx context.Context, parent, owner string, limit abi.Size) (cache, error) {
	evict := slices.IndexFunc(c.kept, func(k cache) bool { return k.owner == owner })
	if evict >= 0 {
		own := c.kept[evict]
		size, whole := sandbox.FolderSize(ctx, own.content())
		if whole && abi.Size(size) <= limit {
			c.kept = append(slices.Delete(c.kept, evict, evict+1), own)
			return own, nil
		}
	} else if len(c.kept) == maxCaches {
		evict = 0
	}
	if err := ctx.Err(); err != nil {
		return cache{}, err
	}
	if evict >= 0 {
		if err := removeAll(c.kept[evict].dir); err != nil {
			return cache{}, err
		}
		c.kept = slices.Delete(c.kept, evict, evict+1)
	}
	dir, err := os.MkdirTemp(parent, "cache-")
	if err != nil {
		return cache{}, err
	}
	own := cache{owner, dir}
	c.kept = append(c.kept, own)
	return own, os.Mkdir(own.content(), 0o700)
}

func (c *caches) close() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, k := range c.kept {
		err = errors.Join(err, removeAll(k.dir))
	}
	c.closed, c.kept = true, nil
	return err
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
