package mcp

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/airlock/airlock/internal/runes"
)

// cut shortens text to about size bytes, and says so at its end.
func cut(text string, size int) (_ string, shortened bool) {
	if len(text) <= size {
		return text, false
	}
	size = runes.Boundary(text, size)
	return fmt.Sprintf("%s\n[Cut here: %d of %d bytes are shown.]", text[:size], size, len(text)), true
}

// printable makes a server's text one line that is safe on a terminal.
func printable(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }), " ")
}
