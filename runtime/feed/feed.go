// Package feed keeps a runtime's events in a store, and lets readers follow them.
//
// Readers read from the store alone, so a slow one holds up no run, and one that
// comes late or in another process misses nothing.
package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/airlock/airlock/internal/wake"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/store"
)

const (
	buffered     = 2048
	maxBatch     = 512
	writeTries   = 3
	writeTimeout = 30 * time.Second
	retryPause   = 100 * time.Millisecond
)

// ErrClosed is returned by [Feed.Flush] after [Feed.Close].
var ErrClosed = errors.New("the feed is closed")

// A Feed is safe for concurrent use.
type Feed struct {
	log    store.EventLog
	logger *slog.Logger

	queue chan pending
	// sending is held for reading while the queue is sent to, and guards closed.
	sending sync.RWMutex
	closed  bool
	stopped chan struct{}
	// lost is the first write that failed since the last flush. Only write touches it, until stopped.
	lost error

	readers wake.Board
}

// A pending is an event to write, or else a caller of Flush.
type pending struct {
	event   store.Event
	flushed chan error
}

// New returns a feed, which must be closed before its log. logger hears of events
// that the log would not take, and may be nil.
func New(log store.EventLog, logger *slog.Logger) *Feed {
	f := &Feed{
		log: log, logger: cmp.Or(logger, slog.New(slog.DiscardHandler)),
		queue: make(chan pending, buffered), stopped: make(chan struct{}),
	}
	go f.write()
	return f
}

// Publish is fit for [runtime.Options.Events]. It trims the event to [MaxEvent], and
// waits only when the store has fallen behind. After Close it does nothing.
func (f *Feed) Publish(event runtime.Event) {
	_ = f.send(context.Background(), pending{event: store.Event{Run: event.Run, Data: encode(event)}})
}

// Flush waits until the store has what was published before. Its error may also say
// that events were lost since the last flush.
func (f *Feed) Flush(ctx context.Context) error {
	flushed := make(chan error, 1)
	if err := f.send(ctx, pending{flushed: flushed}); err != nil {
		return err
	}
	select {
	case err := <-flushed:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Close flushes the feed and stops its writer. Readers go on.
func (f *Feed) Close() error {
	f.sending.Lock()
	if !f.closed {
		f.closed = true
		close(f.queue)
	}
	f.sending.Unlock()
	<-f.stopped
	return f.lost
}

func (f *Feed) send(ctx context.Context, p pending) error {
	f.sending.RLock()
	defer f.sending.RUnlock()
	if f.closed {
		return ErrClosed
	}
	select {
	case f.queue <- p:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// write takes as one batch whatever has gathered during the last.
func (f *Feed) write() {
	defer close(f.stopped)
	for next := range f.queue {
		var events []store.Event
		var flushes []chan error
		for more := min(len(f.queue), maxBatch-1); ; more-- {
			if next.flushed != nil {
				flushes = append(flushes, next.flushed)
			} else {
				events = append(events, next.event)
			}
			if more == 0 {
				break
			}
			next = <-f.queue
		}
		f.lost = cmp.Or(f.lost, f.add(events))
		for _, flushed := range flushes {
			flushed <- f.lost
		}
		if len(flushes) > 0 {
			f.lost = nil
		}
	}
}

func (f *Feed) add(events []store.Event) (err error) {
	if len(events) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	for try := range writeTries {
		time.Sleep(time.Duration(try) * retryPause)
		if err = f.log.AddEvents(ctx, events); err == nil {
			for _, event := range events {
				f.readers.Wake(event.Run)
			}
			return nil
		}
	}
	f.logger.Error("events were lost", "count", len(events), "error", err)
	return fmt.Errorf("%d events were lost: %w", len(events), err)
}
