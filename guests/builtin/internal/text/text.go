// Package text holds what the built-in agents share for cutting and quoting text.
package text

import (
	"strings"
	"unicode/utf8"
)

// RuneStart returns the last offset up to at where text can be cut between two characters.
func RuneStart(text string, at int) int {
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// Clip keeps at most so many bytes of a text, and marks a cut with an ellipsis.
func Clip(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return text[:RuneStart(text, bytes)] + "…"
}

// Fenced puts a text in a Markdown fence that it cannot close.
func Fenced(text string) string {
	longest, run := 2, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence
}
