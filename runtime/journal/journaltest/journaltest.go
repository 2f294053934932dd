// Package journaltest checks that an implementation of [journal.Journal] keeps
// the interface's promises.
package journaltest

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
)

// Run runs each check as a subtest, on an empty journal from newJournal. The
// journal must have room for some megabytes.
func Run(t *testing.T, newJournal func(*testing.T) journal.Journal) {
	for _, checks := range []map[string]func(subject){contentChecks, orderChecks} {
		for _, name := range slices.Sorted(maps.Keys(checks)) {
			t.Run(name, func(t *testing.T) { checks[name](subject{t, newJournal(t)}) })
		}
	}
}

// A subject is a journal under test.
type subject struct {
	*testing.T
	journal journal.Journal
}

func (s subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s subject) expect(what string, err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func (s subject) begin(start journal.Start) journal.Writer {
	s.Helper()
	w, err := s.journal.Begin(s.Context(), start, sampleModule(start.Module))
	s.must(err)
	return w
}

func (s subject) intend(w journal.Writer, seq int) error {
	return s.journal.Intend(s.Context(), w, seq, sampleFrame(seq).Intent)
}

func (s subject) stake(w journal.Writer, seq int) error {
	return s.journal.Stake(s.Context(), w, seq, sampleStake)
}

func (s subject) conclude(w journal.Writer, seq int) error {
	return s.journal.Conclude(s.Context(), w, seq, *sampleFrame(seq).Outcome)
}

func (s subject) end(w journal.Writer) error { return s.journal.End(s.Context(), w, *sampleEnding()) }

// An instance is a record with its frames.
type instance struct {
	Start  journal.Start
	Frames []journal.Frame
	Ending *journal.Ending
}

func (s subject) write(written instance) journal.Writer {
	s.Helper()
	w := s.begin(written.Start)
	for seq, frame := range written.Frames {
		s.must(s.journal.Intend(s.Context(), w, seq, frame.Intent))
		if frame.Stake != nil {
			s.must(s.journal.Stake(s.Context(), w, seq, *frame.Stake))
		}
		if frame.Outcome != nil {
			s.must(s.journal.Conclude(s.Context(), w, seq, *frame.Outcome))
		}
	}
	if written.Ending != nil {
		s.must(s.journal.End(s.Context(), w, *written.Ending))
	}
	return w
}

func (s subject) records(run string) []journal.Record {
	s.Helper()
	records, err := s.journal.Records(s.Context(), run)
	s.must(err)
	return records
}

// read also checks that each record agrees with its frames.
func (s subject) read(run string) (instances []instance) {
	s.Helper()
	for _, record := range s.records(run) {
		read, spent := instance{Start: record.Start, Ending: record.Ending}, abi.Usage{}
		for frame, err := range s.journal.Frames(s.Context(), record.Writer) {
			s.must(err)
			read.Frames, spent = append(read.Frames, frame), spent.Plus(frame.Charge())
		}
		if w := record.Writer; w.Run != run || w.Path != record.Start.Path || record.Frames != len(read.Frames) || record.Spent != spent {
			s.Errorf("%+v claims %d frames and %+v, but has %d and %+v", w, record.Frames, record.Spent, len(read.Frames), spent)
		}
		instances = append(instances, read)
	}
	return instances
}

// holds compares as JSON, which is exact for bytes and lets a store respell raw JSON.
func (s subject) holds(want ...instance) {
	s.Helper()
	run := want[0].Start.Run
	encode := func(instances []instance) string {
		instances = slices.Clone(instances)
		for i := range instances {
			start := &instances[i].Start
			start.Time, start.Clock = start.Time.UTC(), start.Clock.UTC()
			instances[i].Frames = append([]journal.Frame{}, instances[i].Frames...)
		}
		encoded, err := json.Marshal(instances)
		s.must(err)
		return string(encoded)
	}
	if got, want := encode(s.read(run)), encode(want); got != want {
		s.Errorf("the run %q holds\n%.2000s\nwant\n%.2000s", run, got, want)
	}
}
