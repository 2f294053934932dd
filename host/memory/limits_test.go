package memory

import (
	"testing"

	"github.com/airlock/airlock/internal/limittest"
)

func TestLimits(t *testing.T) {
	textOf := func(sizes ...int) string {
		var found findings
		for _, size := range sizes {
			found.entries = append(found.entries, Entry{Status: Valid, Content: Content{Text: limittest.Text(size)}})
		}
		reply, _ := present(found)
		return reply.Text
	}
	lineOfOne := len(textOf(1, 1)) - len(textOf(1)) - len("\n")
	limittest.Edge(t, "memory.reply", func(n int) any { return textOf(1, 1+n-2*lineOfOne) }, "There are more")
	limittest.Pin(t, "memory.postings", maxPostings)
	m, _ := New(struct{ Store }{}, Options{})
	limittest.Pin(t, "memory.recall", m.options.RecallTokens)
}
