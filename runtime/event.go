package runtime

import "github.com/airlock/airlock/abi"

// An Event is a step of one instance. An instance's events come in order, from
// Started to Finished, and those of its children lie between the two.
//
// What it points to is only to be read. Its texts may come from a guest or a
// model, so show them as plain text.
type Event struct {
	Kind EventKind `json:"kind"`
	Run  string    `json:"run"`
	// Path is "0" for the root, and "0.2" for its second child.
	Path  string `json:"path"`
	Agent string `json:"agent"`
	Text  string `json:"text,omitempty"`
	// Status is how a step of the work log stands.
	Status string `json:"status,omitempty"`
	// Detail is a tool's arguments, or the bulk of a line of the log.
	Detail string `json:"detail,omitempty"`

	Brief  *abi.Brief  `json:"brief,omitempty"`  // Started
	Limits abi.Limits  `json:"limits,omitzero"`  // Started
	Charge abi.Usage   `json:"charge,omitzero"`  // ModelCalled
	Error  *abi.Error  `json:"error,omitempty"`  // ToolCalled, if refused or failed
	Result *abi.Result `json:"result,omitempty"` // Asked and Finished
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
	if receive := g.runtime.options.Events; receive != nil {
		event.Run, event.Path, event.Agent = g.spec.Run, g.spec.Path, g.spec.Agent.Manifest.Name
		receive(event)
	}
}
