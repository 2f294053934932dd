package workspace

import (
	"io/fs"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	indexCacheBytes   = 16 << 20
	listingCacheBytes = 64 << 20
	cacheItemBytes    = 512
)

// A cache keeps what was learnt from a pass over a file or a folder, for as
// long as that is unchanged, so that a later page needs no second pass.
type cache[V any] struct {
	mu    sync.Mutex
	items *simplelru.LRU[string, cached[V]]
	room  int
}

type cached[V any] struct {
	value V
	of    stamp
	bytes int
}

func newCache[V any](bytes int) *cache[V] {
	c := &cache[V]{room: bytes}
	// NewLRU fails only for a size below one.
	c.items, _ = simplelru.NewLRU(math.MaxInt, func(_ string, item cached[V]) { c.room += item.bytes })
	return c
}

func (c *cache[V]) get(name path, now fs.FileInfo) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	item, ok := c.items.Get(name.String())
	if !ok || item.of != stampOf(now) {
		return value, false
	}
	return item.value, true
}

// forget is for changes that come too fast for the file system's clock.
func (c *cache[V]) forget(name path) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items.Remove(name.String())
}

func (c *cache[V]) put(name path, of fs.FileInfo, value V, bytes int) {
	key := name.String()
	bytes += len(key) + cacheItemBytes
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items.Remove(key)
	c.items.Add(key, cached[V]{value, stampOf(of), bytes})
	for c.room -= bytes; c.room < 0; {
		c.items.RemoveOldest()
	}
}
