package loop

import (
	"fmt"
	"strings"

	"github.com/airlock/airlock/guests/builtin/internal/text"
)

// Most functions here have a variable named text.
var runeStart, clip, fenced = text.RuneStart, text.Clip, text.Fenced

func oneLine(text string, bytes int) string {
	return clip(strings.Join(strings.Fields(text), " "), bytes)
}

// shorten keeps both ends, since an output's last lines hold its verdict or the way to its next page.
func shorten(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	head, tail := runeStart(text, bytes*2/3), runeStart(text, len(text)-bytes/3)
	return fmt.Sprintf("%s\n[%d bytes are left out here to fit your window. Ask for less at a time to see them.]\n%s", text[:head], tail-head, text[tail:])
}
