package store

import "context"

// An EventLog keeps each run's progress in order, for readers that come late or
// in another process. A power cut may lose the newest events.
type EventLog interface {
	// AddEvents appends events, of any runs, all or none, and numbers them. A
	// run need not have begun.
	AddEvents(ctx context.Context, events []Event) error
	// Events returns at most limit of a run's events, from the one that follows after.
	Events(ctx context.Context, run string, after int64, limit int) ([]Event, error)
}

// An Event is one entry of an [EventLog].
type Event struct {
	Run string
	// Number counts a run's events from 1. No reader sees one before those below it.
	Number int64
	Data   []byte
}
