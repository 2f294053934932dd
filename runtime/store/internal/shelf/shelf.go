// Package shelf has the rules for items and events that both stores follow.
package shelf

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

// Grace is how long pruning spares the items and events of a run that has not begun.
const Grace = 24 * time.Hour

// maxName keeps a name within what an index of PostgreSQL's can hold.
const maxName = 2000

// IsText reports whether each of names is UTF-8 with no NUL.
func IsText(names ...string) bool {
	for _, name := range names {
		if !utf8.ValidString(name) || strings.ContainsRune(name, 0) {
			return false
		}
	}
	return true
}

// Check refuses an item that no store can keep.
func Check(item store.Item) error {
	if !IsText(item.Tenant, item.Kind, item.Key, item.Module) || len(item.Tenant)+len(item.Kind)+len(item.Key) > maxName {
		return fmt.Errorf("%s cannot be kept: a name must be UTF-8 with no NUL, of at most %d bytes", describe(item.ItemName), maxName)
	}
	return nil
}

func describe(name store.ItemName) string {
	return fmt.Sprintf("the %.40q named %.80q", name.Kind, name.Key)
}

// Missing is the error for an item that is not there.
func Missing(name store.ItemName) error { return fmt.Errorf("%w: %s", store.ErrNoItem, describe(name)) }

// Stale is the error for an item of another version.
func Stale(name store.ItemName) error { return fmt.Errorf("%w: %s", store.ErrStale, describe(name)) }

// NoModule is the error for a module that is not there, or not the tenant's.
func NoModule(digest string) error {
	return fmt.Errorf("%w: the module %.80q", journal.ErrNotFound, digest)
}
