package engine

import (
	"strings"

	"github.com/airlock/airlock/internal/runes"
)

const (
	tailBytes      = 16 << 10
	lastWordsBytes = 400
)

// tail keeps the end of a guest's output.
type tail struct {
	bytes []byte
	cut   bool
}

func (t *tail) write(data []byte) {
	t.cut = t.cut || len(t.bytes)+len(data) > tailBytes
	t.bytes = append(t.bytes, data[max(len(data)-tailBytes, 0):]...)
	if len(t.bytes) > 2*tailBytes {
		t.bytes = t.bytes[:copy(t.bytes, t.bytes[len(t.bytes)-tailBytes:])]
	}
}

func (t *tail) String() string {
	text := strings.ToValidUTF8(string(t.bytes[max(len(t.bytes)-tailBytes, 0):]), "\uFFFD")
	if t.cut {
		return "[earlier output dropped]\n" + text
	}
	return text
}

// lastWords returns the line most likely to explain a crash: a Go guest's
// cause, which comes before its stack trace, or else the last line.
func (t *tail) lastWords() string {
	text := "\n" + strings.TrimSpace(t.String())
	start := max(strings.LastIndex(text, "\npanic: "), strings.LastIndex(text, "\nfatal error: "))
	if start < 0 {
		start = strings.LastIndex(text, "\n")
	}
	line, _, _ := strings.Cut(text[start+1:], "\n")
	return runes.Clip(line, lastWordsBytes, "…")
}
