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
	"github.com/airlock/airlock/runtime"
)

// approver returns nil when nobody is there, and the runtime then refuses. It
// reads the terminal itself, since standard input may hold an attachment.
func (s *session) approver() func(context.Context, runtime.Approval) bool {
	device := "/dev/tty"
	if goruntime.GOOS == "windows" {
		device = "CONIN$"
	}
	if shown, isFile := s.stderr.(*os.File); isFile && term.IsTerminal(int(shown.Fd())) {
		if keyboard, err := os.Open(device); err == nil {
			p := &prompter{keyboard: bufio.NewReader(keyboard), screen: s.stderr, progress: s.progress, turn: make(chan struct{}, 1)}
			return func(ctx context.Context, approval runtime.Approval) bool {
				// A file can call itself anything.
				if s.found.Path != "" {
					approval.Agent += " (run from " + s.found.Path + ")"
				}
				return p.approve(ctx, approval)
			}
		}
	}
	if len(s.grants.ask)+len(s.found.Policy.Ask) > 0 {
		display.Notice(s.stderr, "there is no terminal to ask on, so whatever needs approval is refused.")
	}
	return nil
}

// A prompter asks one question at a time.
type prompter struct {
	keyboard *bufio.Reader
	screen   io.Writer
	progress *display.Progress

	turn  chan struct{}
	start sync.Once
	lines chan string
}

func (p *prompter) approve(ctx context.Context, approval runtime.Approval) (approved bool) {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return false
	}
	p.start.Do(p.listen)
	p.progress.Pause(func() {
		p.dropEarlierLines()
		display.Approval(p.screen, approval)
		select {
		case answer := <-p.lines:
			answer = strings.ToLower(strings.TrimSpace(answer))
			approved = answer == "y" || answer == "yes"
		case <-ctx.Done():
			_, _ = io.WriteString(p.screen, "\n")
		}
	})
	return approved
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

// dropEarlierLines keeps a "y" that was meant for another question from answering this one.
func (p *prompter) dropEarlierLines() {
	for {
		select {
		case _, open := <-p.lines:
			if !open {
				return
			}
		case <-time.After(50 * time.Millisecond):
			return
		}
	}
}
