package feed

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"github.com/airlock/airlock/runtime"
)

const (
	pageSize = 64
	// pollEvery is how late a reader can be to see what another process has added.
	pollEvery = 250 * time.Millisecond
)

// An Entry is an event as it was kept.
type Entry struct {
	// Number counts a run's events from 1, over all its attempts.
	Number int64
	Event  runtime.Event
}

// Follow yields a run's events from the one that follows after, whichever process
// published them. It goes on until ctx ends, which is no error, or the store fails.
func (f *Feed) Follow(ctx context.Context, run string, after int64) iter.Seq2[Entry, error] {
	return f.FollowUntil(ctx, run, after, nil)
}

// FollowUntil is like Follow, but once over is closed it yields what the store has, and ends.
func (f *Feed) FollowUntil(ctx context.Context, run string, after int64, over <-chan struct{}) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		woken, leave := f.readers.Watch(run)
		defer leave()
		poll := time.NewTicker(pollEvery)
		defer poll.Stop()
		for seen := after; ; {
			last := isClosed(over)
			page, err := f.log.Events(ctx, run, seen, pageSize)
			if ctx.Err() != nil {
				return
			} else if err != nil {
				yield(Entry{}, fmt.Errorf("read the run's events: %w", err))
				return
			}
			for _, kept := range page {
				entry := Entry{Number: kept.Number}
				if err := json.Unmarshal(kept.Data, &entry.Event); err != nil {
					yield(Entry{}, fmt.Errorf("read the run's event %d: %w", kept.Number, err))
					return
				}
				if seen = kept.Number; !yield(entry, nil) {
					return
				}
			}
			if len(page) == pageSize {
				continue
			} else if last {
				return
			}
			select {
			case <-woken:
			case <-poll.C:
			case <-over:
			case <-ctx.Done():
				return
			}
		}
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
