package research

import (
	"strings"
	"unicode/utf8"
)

const maxOverlapBytes = 400

var sentenceEnds = []string{". ", ".\n", "? ", "?\n", "! ", "!\n", "。", "！", "？"}

// cut ends a part at a paragraph, sentence, line or word in its second half.
// Unless a paragraph ends there, the next part starts a little earlier, so that
// no phrase is seen only in halves: a full stop may be that of "Dr.".
func cut(text string) (end, resume int) {
	if end = lastAfter(text, len(text)/2, "\n\n"); end > 0 {
		return end, end
	}
	for _, marks := range [][]string{sentenceEnds, {"\n"}, {" "}} {
		if end = lastAfter(text, len(text)/2, marks...); end == 0 {
			continue
		}
		if resume = firstAfter(text[:end-1], overlapStart(end), marks); resume > 0 {
			return end, resume
		}
		return end, runeStart(text, overlapStart(end))
	}
	end = runeStart(text, len(text)-1)
	return end, runeStart(text, overlapStart(end))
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

func runeStart(text string, at int) int {
	for at > 0 && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}
