package loop

import (
	"fmt"
	"unicode/utf8"
)

func runeStart(text string, at int) int {
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

func clip(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return text[:runeStart(text, bytes)] + "…"
}

// shorten keeps both ends, since an output's last lines hold its verdict or the way to its next page.
func shorten(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	head, tail := runeStart(text, bytes*2/3), runeStart(text, len(text)-bytes/3)
	return fmt.Sprintf("%s\n[%d bytes are left out here to fit your window. Ask for less at a time to see them.]\n%s", text[:head], tail-head, text[tail:])
}
