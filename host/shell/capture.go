package shell

import (
	"fmt"
	"strings"
	"sync/atomic"
	"unicode/utf8"
)

// A capture keeps the start and the end of a stream, in bounded memory.
type capture struct {
	headSize, tailSize int
	head, tail         []byte
	// total may be read while the stream is being written.
	total atomic.Int64
}

func newCapture(size int) *capture { return &capture{headSize: size / 2, tailSize: size - size/2} }

func (c *capture) Write(p []byte) (int, error) {
	c.total.Add(int64(len(p)))
	room := min(len(p), c.headSize-len(c.head))
	c.head, c.tail = append(c.head, p[:room]...), append(c.tail, p[room:]...)
	// Waiting for twice the size keeps the copying linear.
	if len(c.tail) > 2*c.tailSize {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-c.tailSize:]...)
	}
	return len(p), nil
}

// text returns what was kept as valid UTF-8, with a line where bytes were dropped.
func (c *capture) text() (text string, truncated bool) {
	head, tail := c.head, c.tail[max(0, len(c.tail)-c.tailSize):]
	total := c.total.Load()
	if total == int64(len(head)+len(tail)) {
		return validText(string(head) + string(tail)), false
	}
	// Drop the characters that the cuts have split.
	for i := len(head) - 1; i >= 0 && i > len(head)-utf8.UTFMax; i-- {
		if !utf8.FullRune(head[i:]) {
			head = head[:i]
			break
		}
	}
	for i := 1; i < utf8.UTFMax && len(tail) > 0 && !utf8.RuneStart(tail[0]); i++ {
		tail = tail[1:]
	}
	dropped := total - int64(len(head)+len(tail))
	return validText(fmt.Sprintf("%s\n[… %d of %d bytes of output dropped …]\n%s", head, dropped, total, tail)), true
}

// validText also replaces NUL, which model servers and databases refuse.
func validText(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\xff"), "\uFFFD")
}
