package display

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

const (
	frameInterval = 100 * time.Millisecond
	maxRows       = 20
)

// A screen redraws the tree in place. Its fields are under the progress's lock.
type screen struct {
	file     *os.File
	progress *Progress
	// above holds lines to print once, over the tree.
	above strings.Builder

	drawn, frame  int
	stop, stopped chan struct{}
}

func newScreen(file *os.File, progress *Progress) *screen {
	s := &screen{file: file, progress: progress, stop: make(chan struct{}), stopped: make(chan struct{})}
	go func() {
		defer close(s.stopped)
		ticker := time.NewTicker(frameInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				s.draw(false)
			case <-s.stop:
				s.draw(true)
				return
			}
		}
	}()
	return s
}

func (s *screen) close() {
	close(s.stop)
	<-s.stopped
}

// draw writes outside the lock, so that a stalled terminal holds up no agent.
func (s *screen) draw(last bool) {
	width, height, err := term.GetSize(int(s.file.Fd()))
	if err != nil || width == 0 {
		width, height = 80, 24
	}
	s.frame++
	s.progress.mu.Lock()
	above := s.above.String()
	s.above.Reset()
	var rows []string
	if root := s.progress.root; root != nil {
		rows = tree(root, max(min(height-2, maxRows), 2), look{width - 1, s.frame, os.Getenv("NO_COLOR") == ""})
	} else if !last {
		rows = []string{runewidth.Truncate(spinner(s.frame)+" loading the module", width-1, "…")}
	}
	s.progress.mu.Unlock()

	var out strings.Builder
	// The carriage return also takes back the ^C that a terminal echoes.
	out.WriteString("\r")
	if s.drawn > 0 {
		fmt.Fprintf(&out, "\x1b[%dA", s.drawn)
	}
	out.WriteString("\x1b[J" + above)
	for _, row := range rows {
		out.WriteString(row + "\n")
	}
	if s.drawn = len(rows); last && len(rows) > 0 {
		out.WriteString("\n")
	}
	_, _ = s.file.WriteString(out.String())
}
