// Package runes cuts text to a number of bytes without splitting a character.
package runes

import (
	"strings"
	"unicode/utf8"
)

// Boundary returns the last offset, up to at, that lies between two characters.
// In text that is not UTF-8, it looks back no further than one character can reach.
func Boundary(text string, at int) int {
	if at >= len(text) {
		return len(text)
	}
	for start := at; start >= 0 && start > at-utf8.UTFMax; start-- {
		if utf8.RuneStart(text[start]) {
			return start
		}
	}
	return at
}

// Clip returns a text of at most so many bytes as it is. Of a longer one, it returns
// the whole characters among those bytes, and then mark.
func Clip(text string, most int, mark string) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + mark
}
