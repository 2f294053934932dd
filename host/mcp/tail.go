package mcp

import (
	"strings"
	"sync"

	"github.com/airlock/airlock/internal/secret"
)

const (
	tailBytes      = 64 << 10
	lastWordsBytes = 1 << 10
)

// A tail keeps the end of a server's standard error.
type tail struct {
	redactor *secret.Redactor

	mu      sync.Mutex
	kept    []byte
	dropped bool
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.kept = append(t.kept, data...); len(t.kept) > 2*tailBytes {
		t.kept, t.dropped = append(t.kept[:0], t.kept[len(t.kept)-tailBytes:]...), true
	}
	return len(data), nil
}

func (t *tail) lastWords() string {
	t.mu.Lock()
	text, dropped := string(t.kept), t.dropped
	t.mu.Unlock()
	text = strings.TrimSpace(t.redactor.Text(text))
	start := max(len(text)-lastWordsBytes, 0)
	if dropped {
		// What is kept may start with half a secret, which is not recognised.
		start = max(start, min(len(text), tailBytes/4))
	}
	if dropped || start > 0 {
		return "…" + strings.ToValidUTF8(text[start:], "")
	}
	return text
}
