package mcpserver

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/airlock/airlock/internal/runes"
)

// spelledOut makes visible what a client's display would obey, reorder or hide.
func spelledOut(text string) string {
	var plain strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		isTag := r >= 0xE0000 && r <= 0xE007F
		if r != '\n' && r != '\t' && (isTag || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)) {
			fmt.Fprintf(&plain, "<%U>", r)
		} else {
			plain.WriteRune(r)
		}
	}
	return plain.String()
}

// clip is spelledOut for a text that may be cut after so many bytes.
func clip(text string, most int) string {
	return runes.Clip(spelledOut(text[:min(len(text), most+1)]), most, "… (cut)")
}
