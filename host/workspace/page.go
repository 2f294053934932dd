package workspace

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
)

// A page collects the text of one reply.
type page struct {
	text     strings.Builder
	maxBytes int
	// entries counts what has been added, and maxEntries bounds it unless it is 0.
	entries, maxEntries int
}

// add appends an entry, if it fits. The first always does, so paging advances.
func (p *page) add(entry string) bool {
	if p.entries > 0 && (p.entries == p.maxEntries || p.text.Len()+len(entry) > p.maxBytes) {
		return false
	}
	p.entries++
	p.text.WriteString(entry)
	return true
}

// note appends a line in the host's own voice.
func (p *page) note(format string, args ...any) {
	fmt.Fprintf(&p.text, "[%s]\n", fmt.Sprintf(format, args...))
}

// whole is the reply when nothing follows the page.
func (p *page) whole() abi.ToolReply { return abi.ToolReply{Text: p.text.String()} }

// cut is the reply when the arguments next fetch more.
func (p *page) cut(tool string, next any) abi.ToolReply {
	arguments := encode(next)
	last := fmt.Sprintf("[The output is cut here. To go on, call %s with %s]", tool, arguments)
	return abi.ToolReply{Text: p.text.String() + last, Truncated: true, Next: arguments}
}

// encode is for this package's own types, which cannot fail to encode.
func encode(value any) json.RawMessage {
	encoded, err := abi.Encode(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

var errBadCursor = abi.Errorf(abi.BadRequest, "cursor is not one that an earlier page of this search gave")

// escapeKey makes a walk's key fit for JSON, which can carry only UTF-8.
func escapeKey(key string) string {
	if !utf8.ValidString(key) {
		return url.PathEscape(key)
	}
	return strings.ReplaceAll(key, "%", "%25")
}

// unescapeKey reads a key of a walk below base.
func unescapeKey(escaped string, base path) (string, error) {
	key, err := url.PathUnescape(escaped)
	if err != nil || key != "" && len(base) > 0 && !strings.HasPrefix(key+"/", base.String()+"/") {
		return "", errBadCursor
	}
	return key, nil
}
