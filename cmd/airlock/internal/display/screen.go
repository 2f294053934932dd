package display

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

const (
	frameInterval = 100 * time.Millisecond
	maxRows       = 20
)

// A screen redraws the tree in place.
type screen struct {
	file     *os.File
	progress *Progress
	// above holds lines to print once, over the tree. It is under the progress's lock.
	above strings.Builder

	// drawing is held while the terminal is written to, and guards drawn and frame.
	drawing       sync.Mutex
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

func (s *screen) pause(write func()) {
	s.draw(false)
	s.drawing.Lock()
	defer s.drawing.Unlock()
	_, _ = s.file.WriteString(s.erase())
	write()
}

func (s *screen) erase() string {
	// The carriage return also takes back the ^C that a terminal echoes.
	text := "\r"
	if s.drawn > 0 {
		text += fmt.Sprintf("\x1b[%dA", s.drawn)
	}
	s.drawn = 0
	return text + "\x1b[J"
}

// draw writes outside the progress's lock, so that a stalled terminal holds up no agent.
func (s *screen) draw(last bool) {
	s.drawing.Lock()
	defer s.drawing.Unlock()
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
	out.WriteString(s.erase() + above)
	for _, row := range rows {
		out.WriteString(row + "\n")
	}
	if s.drawn = len(rows); last && len(rows) > 0 {
		out.WriteString("\n")
	}
	_, _ = s.file.WriteString(out.String())
}
