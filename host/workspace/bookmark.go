package workspace

import (
	"fmt"
	"strings"
)

// A bookmark is where a page of Grep stopped. It travels through the guest, so
// it only chooses where to look: the number of a line still comes from the file.
type bookmark struct {
	// key is the file, as the walk orders it.
	key string
	// search is where to look for the next match in it.
	search position
	// matched is the last line of the latest match, and shown the last line dealt with.
	matched, shown int
}

const bookmarkFormat = "%d.%d.%d.%d"

func (b bookmark) String() string {
	return fmt.Sprintf(bookmarkFormat, b.search.line, b.search.column, b.matched, b.shown) + ":" + escapeKey(b.key)
}

func parseBookmark(text string, base path) (b bookmark, err error) {
	if text == "" {
		return b, nil
	}
	numbers, key, _ := strings.Cut(text, ":")
	_, err = fmt.Sscanf(numbers, bookmarkFormat, &b.search.line, &b.search.column, &b.matched, &b.shown)
	if err != nil || key == "" || min(b.search.line, b.search.column, b.matched, b.shown) < 0 || max(b.matched, b.shown) > maxSize {
		return b, errBadCursor
	}
	b.key, err = unescapeKey(key, base)
	return b, err
}
