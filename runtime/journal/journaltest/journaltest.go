// Package journaltest checks that an implementation of [journal.Journal] keeps
// the interface's promises.
package journaltest

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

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
	w, err := s.journal.Begin(s.Context(), start)
	s.must(err)
	return w
}

func (s subject) intend(w journal.Writer, seq int) error {
	return s.journal.Intend(s.Context(), w, seq, sampleFrame(seq).Intent)
}

func (s subject) conclude(w journal.Writer, seq int) error {
	return s.journal.Conclude(s.Context(), w, seq, *sampleFrame(seq).Outcome)
}

func (s subject) end(w journal.Writer) error { return s.journal.End(s.Context(), w, *sampleEnding()) }

func (s subject) write(instance journal.Instance) {
	s.Helper()
	w := s.begin(instance.Start)
	for seq, frame := range instance.Frames {
		s.must(s.journal.Intend(s.Context(), w, seq, frame.Intent))
		if frame.Outcome != nil {
			s.must(s.journal.Conclude(s.Context(), w, seq, *frame.Outcome))
		}
	}
	if instance.Ending != nil {
		s.must(s.journal.End(s.Context(), w, *instance.Ending))
	}
}

func (s subject) read(run string) []journal.Instance {
	s.Helper()
	instances, err := s.journal.Read(s.Context(), run)
	s.must(err)
	return instances
}

// holds compares as JSON, which is exact for bytes and lets a store respell raw JSON.
func (s subject) holds(want ...journal.Instance) {
	s.Helper()
	run := want[0].Start.Run
	encode := func(instances []journal.Instance) string {
		instances = slices.Clone(instances)
		for i := range instances {
			instances[i].Start.Time = instances[i].Start.Time.UTC()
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

func sampleStart(run, path string) journal.Start {
	return journal.Start{
		Run: run, Path: path, Spec: json.RawMessage(`{"z":1,"a":"月"}`), Meter: 3, Stack: 1 << 40, MaxRequest: 4 << 20,
		// A guest's clock starts here, so a replay needs every nanosecond.
		Time: time.Unix(1_700_000_000, 123_456_789),
	}
}

func sampleFrame(seq int) journal.Frame {
	return journal.Frame{
		Intent: journal.Intent{Request: []byte(`{"op": "chat"}`), Fuel: 1<<60 + int64(seq)},
		Outcome: &journal.Outcome{
			Reply: []byte(`{"ok": "<b>"}`), Fuel: int64(seq) + 1, Elapsed: 1500 * time.Millisecond,
			Charge: abi.Usage{TotalTokens: 12, CostUSD: 0.000000123, ModelCalls: 1}, Echo: json.RawMessage(`{"signature":"x"}`),
		},
	}
}

func sampleEnding() *journal.Ending {
	return &journal.Ending{Fuel: 1<<60 + 1, Imposed: true, Output: "panic: \x00 月\n", Result: abi.Result{
		Status: abi.Failed, Conclusion: "half", Output: json.RawMessage(`{"n":9007199254740993}`), Questions: []string{},
		Evidence: []abi.Evidence{{Source: "a.md", Line: 2, Quote: "q", Verified: true}},
		Failure:  abi.Failf(abi.TokensExceeded, "spent").Over("tokens", 3, 2, 1),
	}}
}

func sampleInstance(run, path string, frames int) journal.Instance {
	instance := journal.Instance{Start: sampleStart(run, path), Ending: sampleEnding()}
	for seq := range frames {
		instance.Frames = append(instance.Frames, sampleFrame(seq))
	}
	return instance
}
