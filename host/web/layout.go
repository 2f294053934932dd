package web

import (
	"strings"
	"unicode"
)

// A layout joins words into lines. White space and markers wait for the next
// word, so that empty elements leave nothing behind.
type layout struct {
	out    strings.Builder
	breaks int
	space  bool
	// marker starts the next line, as "- " does.
	marker string
	// link is the address of the open link, and linked says that it has text.
	link   string
	linked bool
	// verbatim counts the open pre elements.
	verbatim int
}

func (l *layout) text(text string) {
	if l.verbatim > 0 {
		if l.endsLine() && l.breaks > 0 {
			text = strings.TrimPrefix(text, "\n")
		}
		l.breaks = 0
		l.out.WriteString(text)
		return
	}
	for _, r := range text {
		if unicode.IsSpace(r) {
			l.space = true
			continue
		}
		l.flush()
		l.out.WriteRune(r)
	}
}

// flush writes what was waiting for a word.
func (l *layout) flush() {
	switch {
	case l.out.Len() == 0:
	case l.breaks > 0:
		l.out.WriteString("\n\n"[:l.breaks])
	case l.space:
		l.out.WriteByte(' ')
	}
	l.out.WriteString(l.marker)
	if l.link != "" && !l.linked {
		l.out.WriteByte('[')
		l.linked = true
	}
	l.breaks, l.space, l.marker = 0, false, ""
}

func (l *layout) breakLines(count int) {
	if l.verbatim == 0 {
		l.breaks = max(l.breaks, count)
	} else if !l.endsLine() {
		l.out.WriteByte('\n')
	}
}

func (l *layout) endsLine() bool { return strings.HasSuffix(l.out.String(), "\n") }

func (l *layout) openLink(address string) {
	l.closeLink()
	l.link = address
}

func (l *layout) closeLink() {
	if l.linked {
		l.out.WriteString("](" + l.link + ")")
	}
	l.link, l.linked = "", false
}

func (l *layout) openVerbatim() {
	if l.verbatim == 0 {
		l.text("```")
		l.out.WriteByte('\n')
		l.breaks = 1 // HTML drops a line break that follows <pre>.
	}
	l.verbatim++
}

func (l *layout) closeVerbatim() {
	if l.verbatim == 1 {
		l.breakLines(1)
		l.out.WriteString("```")
	}
	l.verbatim = max(l.verbatim-1, 0)
}

func (l *layout) finish() string {
	l.closeLink()
	if l.verbatim > 0 {
		l.verbatim = 1
		l.closeVerbatim()
	}
	return l.out.String()
}
