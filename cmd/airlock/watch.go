package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/runtime"
)

const maxLogBytes = 1 << 30

// watch returns what receives the run's events: the progress display, and any log or collector.
func (s *session) watch() (func(runtime.Event), error) {
	shown := s.stderr
	if s.output.quiet {
		shown = io.Discard
	}
	var log *eventLog
	if s.output.log != "" {
		file, err := os.OpenFile(s.output.log, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return nil, fmt.Errorf("--log: %w", err)
		}
		log = &eventLog{file: file}
		s.closers = append(s.closers, func() error { return errors.Join(log.err, file.Close()) })
	}
	s.progress = display.NewProgress(shown)
	observer, err := newObserver(nil, func(err error) { s.progress.Pause(func() { display.Notice(s.stderr, "%v", err) }) })
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, observer.close, func() error { s.progress.Close(); return nil })
	return observer.beside(func(event runtime.Event) {
		if s.progress.Show(event); log != nil {
			log.write(event)
		}
	}), nil
}

// An eventLog has a line of JSON for each event.
type eventLog struct {
	mu   sync.Mutex
	file *os.File
	size int
	err  error
}

func (l *eventLog) write(event runtime.Event) {
	line, err := json.Marshal(event)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch l.size += len(line); {
	case l.err != nil:
	case err != nil:
		l.err = err
	case l.size > maxLogBytes:
		l.err = errors.New("the log stops at 1GiB")
	default:
		_, l.err = l.file.Write(append(display.SafeJSON(line), '\n'))
	}
}
