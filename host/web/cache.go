package web

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	maxCachedDocuments = 256
	maxCachedBytes     = 64 << 20
)

// A cache keeps long documents, so that reading one in parts fetches it once and
// the parts fit together.
type cache struct {
	mu        sync.Mutex
	documents *simplelru.LRU[cacheKey, *document]
	bytes     int
}

type cacheKey struct{ tenant, run, url string }

func newCache() *cache {
	c := &cache{}
	// Only a size under 1 is an error.
	c.documents, _ = simplelru.NewLRU(maxCachedDocuments, func(_ cacheKey, doc *document) { c.bytes -= len(doc.text) })
	return c
}

func (c *cache) get(key cacheKey) *document {
	c.mu.Lock()
	defer c.mu.Unlock()
	doc, _ := c.documents.Get(key)
	return doc
}

func (c *cache) put(key cacheKey, doc *document) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.documents.Remove(key)
	c.documents.Add(key, doc)
	for c.bytes += len(doc.text); c.bytes > maxCachedBytes && c.documents.Len() > 1; {
		c.documents.RemoveOldest()
	}
}
