package main

import (
	"bufio"
	"context"
	"io"
	"os"
	goruntime "runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
)

// A prompter asks the user one thing at a time. It reads the terminal itself,
// since standard input may hold an attachment.
type prompter struct {
	keyboard *bufio.Reader
	screen   io.Writer

	turn  chan struct{}
	start sync.Once
	lines chan string
}

func isTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// newPrompter returns nil when nobody is there.
func newPrompter(screen io.Writer) *prompter {
	device := "/dev/tty"
	if goruntime.GOOS == "windows" {
		device = "CONIN$"
	}
	if !isTerminal(screen) {
		return nil
	}
	keyboard, err := os.Open(device)
	if err != nil {
		return nil
	}
	return &prompter{keyboard: bufio.NewReader(keyboard), screen: screen, turn: make(chan struct{}, 1)}
}

// alone gives talk the terminal, unless ctx ends first.
func (p *prompter) alone(ctx context.Context, progress *display.Progress, talk func()) {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
		progress.Pause(talk)
	case <-ctx.Done():
	}
}

// read calls ask, and returns the line that is then typed, or the lines that are
// pasted. It returns nothing at the end of input, or of ctx.
func (p *prompter) read(ctx context.Context, ask func()) string {
	p.start.Do(p.listen)
	// A "y" that was meant for another question must not answer this one.
	p.linesAtHand()
	ask()
	select {
	case line, open := <-p.lines:
		if open {
			return strings.TrimSpace(strings.ToValidUTF8(line+p.linesAtHand(), "\uFFFD"))
		}
	case <-ctx.Done():
	}
	_, _ = io.WriteString(p.screen, "\n")
	return ""
}

func (p *prompter) listen() {
	p.lines = make(chan string)
	go func() {
		defer close(p.lines)
		for {
			line, err := p.keyboard.ReadString('\n')
			if err != nil {
				return
			}
			p.lines <- line
		}
	}()
}

func (p *prompter) linesAtHand() string {
	var lines strings.Builder
	for {
		select {
		case line, open := <-p.lines:
			if lines.WriteString(line); !open {
				return lines.String()
			}
		case <-time.After(50 * time.Millisecond):
			return lines.String()
		}
	}
}
