// Package journal records what each instance asked for and what it was told.
// With the modules, that is enough to run it again exactly.
//
// Give [NewMemory] to the runtime's options to make runs replayable.
package journal

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/airlock/airlock/abi"
)

// The errors of a [Journal].
var (
	ErrNotFound   = errors.New("the journal has no such run or instance")
	ErrSuperseded = errors.New("a later writer has taken the instance over")
	ErrOutOfOrder = errors.New("the entry does not follow the one before it")
	ErrFull       = errors.New("the journal is full")
)

// A Journal stores runs, and is safe for concurrent use. It keeps no reference
// to the bytes that it is given. The package journaltest checks an implementation.
type Journal interface {
	// Begin records an instance's start. Beginning it again keeps what is
	// recorded, and shuts out every earlier writer.
	Begin(ctx context.Context, start Start) (Writer, error)
	// Intend records a request before it has any effect. Frames are numbered
	// from 0, and only the last may lack an outcome.
	Intend(ctx context.Context, w Writer, seq int, intent Intent) error
	Conclude(ctx context.Context, w Writer, seq int, outcome Outcome) error
	// End is an instance's last entry. It may be stored as JSON, so its texts
	// must be valid UTF-8 and its result's output may be spelt anew.
	End(ctx context.Context, w Writer, ending Ending) error
	// Read returns a run's instances in the order in which they began.
	Read(ctx context.Context, run string) ([]Instance, error)
}

// A Writer is the right to write one instance's entries.
type Writer struct {
	Run, Path string
	Epoch     int64
}

// An Instance is the record of one agent in a run.
type Instance struct {
	Start  Start   `json:"start"`
	Frames []Frame `json:"frames"`
	// Ending is nil while the instance runs, or if its process died.
	Ending *Ending `json:"ending,omitempty"`
}

// Start holds what decides an instance's course, other than its replies.
type Start struct {
	Run string `json:"run"`
	// Path is "0" for the root, and "0.2" for its third child.
	Path string `json:"path"`
	// Spec is the runtime's Spec for the instance, as JSON.
	Spec json.RawMessage `json:"spec"`
	// Meter is the version of the fuel schedule.
	Meter      int       `json:"meter"`
	Time       time.Time `json:"time"`
	Stack      int64     `json:"stack"`
	MaxRequest int64     `json:"max_request"`
}

// A Frame is one request at the gate.
type Frame struct {
	Intent Intent `json:"intent"`
	// Outcome is nil if it is not known whether the request took effect.
	Outcome *Outcome `json:"outcome,omitempty"`
}

// An Intent is a request as the guest sent it, which need not be valid.
type Intent struct {
	Request []byte `json:"request"`
	// Fuel is what the instance had spent by then.
	Fuel int64 `json:"fuel"`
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
	// Echo is what the model's server needs to see again. The guest never does.
	Echo json.RawMessage `json:"echo,omitempty"`
}

// An Ending is how an instance ended.
type Ending struct {
	Result abi.Result `json:"result"`
	// Fuel is the instance's own, without its descendants'.
	Fuel int64 `json:"fuel"`
	// Imposed says that the host ended the run, as for a finish request, a
	// spent budget or a cancel. A replay then stops at the same Fuel.
	Imposed bool `json:"imposed"`
	// Output is the end of the guest's standard output and error.
	Output string `json:"output,omitempty"`
}
