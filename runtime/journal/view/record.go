package view

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
)

// A Record is one attempt's go at one instance.
type Record struct {
	// Attempt counts from 1.
	Attempt int          `json:"attempt"`
	Module  string       `json:"module,omitempty"`
	Status  abi.Status   `json:"status"`
	Failure *abi.Failure `json:"failure,omitempty"`
	Started time.Time    `json:"started"`
	// Seconds is, without an ending, the active time up to its last request.
	Seconds    float64   `json:"seconds"`
	FrameCount int       `json:"frames"`
	Spent      abi.Usage `json:"spent"`
	// Limits are the caller's, narrowed by the agent's own.
	Limits abi.Limits `json:"limits"`
	// InFlight is the request that has no outcome, if the record has no ending.
	InFlight *Frame `json:"in_flight,omitempty"`

	run     *Run
	stored  journal.Record
	subject string
}

func (r *Run) readRecord(ctx context.Context, stored journal.Record) (*Record, error) {
	record := &Record{
		Attempt: stored.Start.Attempt + 1, Module: stored.Start.Module, Started: stored.Start.Time,
		FrameCount: stored.Frames, Spent: stored.Spent, run: r, stored: stored,
	}
	record.subject, record.Limits = readSpec(stored.Start.Spec)
	if ending := stored.Ending; ending != nil {
		record.Status, record.Failure = ending.Result.Status, ending.Result.Failure
		record.Seconds = max(ending.Time.Sub(record.Started), 0).Seconds()
		record.Spent.Fuel, record.Spent.PeakWindow, record.Spent.PeakMemory = ending.Fuel, ending.Result.Usage.PeakWindow, ending.Result.Usage.PeakMemory
		return record, nil
	}
	seq := 0
	for frame, err := range r.from.Frames(ctx, stored.Writer) {
		if err != nil {
			return nil, err
		}
		record.Seconds, record.Spent.Fuel = frame.Intent.Active.Seconds(), frame.Intent.Fuel
		if frame.Outcome == nil {
			record.InFlight = decode(seq, frame).summary()
		} else if frame.Outcome.Charge.ModelCalls > 0 || frame.Outcome.Reused {
			used := windowOf(frame.Outcome.Reply)
			record.Spent.PeakWindow = max(record.Spent.PeakWindow, used.Prompt+used.Completion)
		}
		seq++
	}
	return record, nil
}

func readSpec(spec json.RawMessage) (subject string, limits abi.Limits) {
	var fields struct {
		Agent struct{ Manifest struct{ Limits abi.Limits } }
		Brief struct {
			Input     struct{ Path string }
			Resources []struct{ Name string }
		}
		Limits abi.Limits
	}
	// An input of any other shape just has no path.
	_ = json.Unmarshal(spec, &fields)
	if subject = fields.Brief.Input.Path; subject == "" && len(fields.Brief.Resources) == 1 {
		subject = fields.Brief.Resources[0].Name
	}
	return preview(subject), fields.Limits.Lower(fields.Agent.Manifest.Limits)
}

func (r *Record) exchanges(ctx context.Context) iter.Seq2[*exchange, error] {
	return func(yield func(*exchange, error) bool) {
		seq := 0
		for frame, err := range r.run.from.Frames(ctx, r.stored.Writer) {
			if err == nil {
				err = context.Cause(ctx)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(decode(seq, frame), nil) {
				return
			}
			seq++
		}
	}
}

// Output is the end of what the guest wrote to its standard output and error.
func (r *Record) Output() string {
	if r.stored.Ending == nil {
		return ""
	}
	return r.stored.Ending.Output
}

// Result is how the record ended, and lists its artifacts without their content.
// If it has no ending, it is its last checkpoint and what it had saved.
func (r *Record) Result(ctx context.Context) (result abi.Result, err error) {
	if ending := r.stored.Ending; ending != nil {
		result = ending.Result
	} else if result, err = r.lastCheckpoint(ctx); err != nil {
		return result, err
	}
	artifacts, err := r.Artifacts(ctx)
	result.Artifacts = slices.Clone(artifacts)
	for i := range result.Artifacts {
		result.Artifacts[i].Content = ""
	}
	return result, err
}

func (r *Record) lastCheckpoint(ctx context.Context) (abi.Result, error) {
	var last json.RawMessage
	for x, err := range r.exchanges(ctx) {
		if err != nil {
			return abi.Result{}, err
		}
		if x.succeeded(abi.OpCheckpoint) {
			last = x.request.Result
		}
	}
	// Only the content is the guest's to give. The host's verdict on its evidence was not recorded.
	given := decodeBounded[abi.Result](last)
	for i := range given.Evidence {
		given.Evidence[i].Verified = false
	}
	return abi.Result{
		RunID: r.run.ID, Agent: r.stored.Start.Agent, Status: r.Status, Usage: r.Spent,
		Conclusion: given.Conclusion, Output: given.Output, Confidence: given.Confidence, Evidence: given.Evidence, Assumptions: given.Assumptions,
		Uncertainties: given.Uncertainties, Questions: given.Questions, Truncated: given.Truncated, Handoff: given.Handoff,
	}, nil
}

// A LogEntry is a step of the work log, and the frame that wrote it.
type LogEntry struct {
	Frame int `json:"frame"`
	abi.LogEntry
}

// Log yields the whole work log, of which a parent can read only the end.
func (r *Record) Log(ctx context.Context) iter.Seq2[LogEntry, error] {
	return func(yield func(LogEntry, error) bool) {
		for x, err := range r.exchanges(ctx) {
			if err != nil {
				yield(LogEntry{}, err)
			} else if x.succeeded(abi.OpLog) && !yield(LogEntry{x.seq, abi.LogEntry{Step: x.request.Text, Status: x.request.Status, Detail: x.request.Detail}}, nil) {
				return
			}
		}
	}
}
