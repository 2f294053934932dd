package runtime

import (
	"context"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// An Event is a step of one instance. An instance's events come in order, from
// Started to Finished, and those of its children lie between the two.
//
// What it points to is only to be read. Its texts may come from a guest or a
// model, so show them as plain text.
type Event struct {
	Kind EventKind `json:"kind"`
	// Time is when it happened. For a call, that is its end.
	Time time.Time `json:"time,omitzero"`
	Run  string    `json:"run"`
	// Attempt counts the times that the run has been resumed.
	Attempt int `json:"attempt,omitempty"`
	// Takeover is the instance's [Spec.Takeover].
	Takeover int    `json:"takeover,omitempty"`
	Tenant   string `json:"tenant,omitempty"`
	Task     string `json:"task,omitempty"`
	// Path is "0" for the root, and "0.2" for its second child.
	Path  string `json:"path"`
	Agent string `json:"agent"`
	Text  string `json:"text,omitempty"`
	// Status is how a step of the work log stands.
	Status string `json:"status,omitempty"`
	// Detail is a tool's arguments, or the bulk of a line of the log.
	Detail string `json:"detail,omitempty"`
	// Took is how long a call lasted. For Finished, it is what counted against the timeout.
	Took time.Duration `json:"took_ns,omitempty"`

	Brief  *abi.Brief  `json:"brief,omitempty"`  // Started
	Limits abi.Limits  `json:"limits,omitzero"`  // Started
	Charge abi.Usage   `json:"charge,omitzero"`  // ModelCalled
	Error  *abi.Error  `json:"error,omitempty"`  // ToolCalled, if refused or failed
	Result *abi.Result `json:"result,omitempty"` // Asked and Finished

	// These three are for ModelCalled. Fault is empty if the model answered, and else
	// context_full, unavailable (worth another try), failed, or why the instance was stopped.
	Embedding    bool             `json:"embedding,omitempty"`
	FinishReason abi.FinishReason `json:"finish_reason,omitempty"`
	Fault        string           `json:"fault,omitempty"`
	// KnownTool says that the Text of ToolCalled names one of [Options.Tools], and is
	// not just what a guest sent. Which tools exist is not for a tenant to learn.
	KnownTool bool `json:"-"`
}

// EventKind says what happened, and what an event's Text is. Later releases may add kinds.
type EventKind string

// The kinds of event.
const (
	Started     EventKind = "started"
	ModelCalled EventKind = "model_called" // the model's name, once for each attempt
	Retrying    EventKind = "retrying"     // why the last attempt failed
	ToolCalled  EventKind = "tool_called"  // the tool's name
	Logged      EventKind = "logged"       // a line of the work log
	Asked       EventKind = "asked"
	Answered    EventKind = "answered"
	Interrupted EventKind = "interrupted" // a tool whose call, in an earlier attempt, may have taken effect
	Printed     EventKind = "printed"     // the end of the guest's standard output and error
	Finished    EventKind = "finished"
)

func (g *gate) emit(event Event) {
	receive := g.runtime.options.Events
	if receive == nil {
		return
	}
	event.Run, event.Attempt, event.Path, event.Agent = g.spec.Run, g.spec.Attempt, g.spec.Path, g.spec.Agent.Manifest.Name
	event.Takeover, event.Tenant, event.Task = g.spec.Takeover, g.spec.Tenant, g.spec.Task
	if event.Time.IsZero() {
		event.Time = time.Now()
	}
	if event.Kind == Finished {
		event.Took = g.watch.Used()
	}
	receive(event)
}

// eventTime reads the clock only if someone receives events.
func (g *gate) eventTime() (now time.Time) {
	if g.runtime.options.Events != nil {
		now = time.Now()
	}
	return now
}

// called returns the event of a call that has just ended.
func (g *gate) called(kind EventKind, name string, began time.Time) Event {
	now := g.eventTime()
	return Event{Kind: kind, Text: name, Time: now, Took: now.Sub(began)}
}

func (g *gate) faultOf(failed *host.ModelError) string {
	switch {
	case failed == nil:
		return ""
	case g.ctx.Err() != nil:
		return string(asFailure(context.Cause(g.ctx)).Reason)
	case failed.ContextFull:
		return "context_full"
	case failed.Retry:
		return "unavailable"
	}
	return "failed"
}
