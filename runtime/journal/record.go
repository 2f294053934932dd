package journal

import (
	"encoding/json"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// A Record is one go at one instance. A run that was resumed has a further
// record for each instance that had to run again, and the last one counts.
type Record struct {
	Writer Writer `json:"writer"`
	Start  Start  `json:"start"`
	Frames int    `json:"frames"`
	// Spent is the sum of its frames' [Frame.Charge].
	Spent abi.Usage `json:"spent"`
	// Ending is nil while the instance runs, or if its process died.
	Ending *Ending `json:"ending,omitempty"`
}

// Start holds what decides an instance's course, other than its replies.
type Start struct {
	Run string `json:"run"`
	// Path is "0" for the root, and "0.2" for its second child.
	Path string `json:"path"`
	// Attempt counts the times that the run had been resumed.
	Attempt int `json:"attempt,omitempty"`

	// These repeat parts of Spec, for finding and listing runs. Goal may be cut.
	Tenant string `json:"tenant,omitempty"`
	Task   string `json:"task,omitempty"`
	Agent  string `json:"agent"`
	Goal   string `json:"goal,omitempty"`
	// Module is a digest. It is empty for a function of the host's own.
	Module string `json:"module,omitempty"`

	// Spec is the runtime's Spec for the instance, as JSON.
	Spec json.RawMessage `json:"spec"`
	// Meter is the version of the fuel schedule.
	Meter int `json:"meter"`
	// Time is when the record began, and Clock is where the guest's clock did.
	Time       time.Time `json:"time"`
	Clock      time.Time `json:"clock"`
	Stack      int64     `json:"stack"`
	MaxRequest int64     `json:"max_request"`
}

// A Frame is one request at the gate.
type Frame struct {
	Intent Intent `json:"intent"`
	// Stake is nil unless the request reached a model or a tool with side effects.
	Stake *abi.Usage `json:"stake,omitempty"`
	// Outcome is nil if the process died first.
	Outcome *Outcome `json:"outcome,omitempty"`
}

// ReachedTool reports whether the frame's tool may have had side effects. The
// stake of a call that waits for approval has no tool call.
func (f Frame) ReachedTool() bool { return f.Stake != nil && f.Stake.ToolCalls > 0 }

// Charge is what the frame cost or, if that is not known, the most that it can have.
func (f Frame) Charge() abi.Usage {
	switch {
	case f.Outcome != nil:
		return f.Outcome.Charge
	case f.Stake != nil:
		return *f.Stake
	}
	return abi.Usage{}
}

// An Intent is a request as the guest sent it, which need not be valid.
type Intent struct {
	Request []byte `json:"request"`
	// Fuel and Active are what the instance had spent by then, of fuel and of its timeout.
	Fuel   int64         `json:"fuel"`
	Active time.Duration `json:"active,omitempty"`
}

// An Outcome is what came of a request.
type Outcome struct {
	// Reply is nil if the request ended the run.
	Reply []byte `json:"reply,omitempty"`
	// Fuel is what the host's work cost the guest.
	Fuel int64 `json:"fuel,omitempty"`
	// Elapsed is how far the guest's clock moved.
	Elapsed time.Duration `json:"elapsed,omitempty"`
	// Charge is what the request used of models and tools.
	Charge abi.Usage `json:"charge,omitzero"`
	// Reused says that the reply came from an earlier record, and cost nothing.
	Reused bool `json:"reused,omitempty"`

	// The guest sees none of the rest. Echo is what the model's server needs to see again.
	Echo    json.RawMessage `json:"echo,omitempty"`
	Sources []host.Source   `json:"sources,omitempty"`
	Denials []abi.Denial    `json:"denials,omitempty"`
}

// An Ending is how an instance ended.
type Ending struct {
	// Result lists its artifacts with their content.
	Result abi.Result `json:"result"`
	// Log is as much of the work log as a parent can read.
	Log abi.LogPage `json:"log,omitzero"`
	// Fuel is the instance's own, without its descendants'.
	Fuel   int64         `json:"fuel"`
	Active time.Duration `json:"active,omitempty"`
	// ActiveAbove is what each of its ancestors had used of its timeout, the parent first.
	ActiveAbove []time.Duration `json:"active_above,omitempty"`
	Time        time.Time       `json:"time"`
	// Imposed says that the host ended the run, as for a finish request, a
	// spent budget or a cancel. A replay then stops at the same Fuel.
	Imposed bool `json:"imposed"`
	// Output is the end of the guest's standard output and error.
	Output string `json:"output,omitempty"`
}
