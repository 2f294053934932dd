package research

import (
	"strings"

	"github.com/airlock/airlock/guests/builtin/internal/text"
)

const maxOverlapBytes = 400

var sentenceEnds = []string{". ", ".\n", "? ", "?\n", "! ", "!\n", "。", "！", "？"}

// A cutter says where a part of a passage ends, and where the next begins.
type cutter func(passage string) (end, resume int)

// cut ends a part at a paragraph in its second half, if there is one.
func cut(passage string) (end, resume int) {
	if end = lastAfter(passage, len(passage)/2, "\n\n"); end > 0 {
		return end, end
	}
	return cutLate(passage)
}

// cutLate ends a part at its last sentence, line or word. The next part starts a little
// earlier, so that no phrase is seen only in halves: a full stop may be that of "Dr.".
func cutLate(passage string) (end, resume int) {
	for _, marks := range [][]string{sentenceEnds, {"\n"}, {" "}} {
		if end = lastAfter(passage, len(passage)/2, marks...); end == 0 {
			continue
		}
		if resume = firstAfter(passage[:end-1], overlapStart(end), marks); resume > 0 {
			return end, resume
		}
		return end, text.RuneStart(passage, overlapStart(end))
	}
	end = text.RuneStart(passage, len(passage)-1)
	return end, text.RuneStart(passage, overlapStart(end))
}

func overlapStart(end int) int { return end - min(end/8, maxOverlapBytes) }

// lastAfter returns the offset that follows the last of the marks past from, or 0.
func lastAfter(text string, from int, marks ...string) (offset int) {
	for _, mark := range marks {
		if at := strings.LastIndex(text[from:], mark); at >= 0 {
			offset = max(offset, from+at+len(mark))
		}
	}
	return offset
}

// firstAfter returns the offset that follows the first of the marks past from, or 0.
func firstAfter(text string, from int, marks []string) (offset int) {
	for _, mark := range marks {
		if at := strings.Index(text[min(from, len(text)):], mark); at >= 0 && (offset == 0 || from+at+len(mark) < offset) {
			offset = from + at + len(mark)
		}
	}
	return offset
}
