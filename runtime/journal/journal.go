// Package journal records what each instance asked for and what it was told.
// With the modules, that is enough to run it again exactly, or to resume it.
//
// Give [NewMemory] to the runtime's options, or the package store to keep runs on disk.
package journal

import (
	"context"
	"errors"
	"iter"

	"github.com/airlock/airlock/abi"
)

// The errors of a [Journal].
var (
	ErrNotFound   = errors.New("the journal has no such run or instance")
	ErrSuperseded = errors.New("a later writer has taken the instance over")
	ErrOutOfOrder = errors.New("the entry does not follow the one before it")
	ErrRunning    = errors.New("the run is still going")
	ErrFull       = errors.New("the journal is full")
)

// A Reader gives recorded runs back. It is safe for concurrent use.
type Reader interface {
	// Records returns a run's records in the order in which they began.
	Records(ctx context.Context, run string) ([]Record, error)
	// Frames yields a record's frames in order, and stops after an error. The
	// caller may use the journal between two frames.
	Frames(ctx context.Context, record Writer) iter.Seq2[Frame, error]
	// Module returns the bytes of a module that a record names.
	Module(ctx context.Context, digest string) ([]byte, error)
}

// A Journal stores runs, and only ever adds to them. It keeps no reference to
// the bytes that it is given. The package journaltest checks an implementation.
type Journal interface {
	Reader
	// Begin starts a record, and keeps its module unless it has that digest already.
	// Earlier records of the same instance stay, but their writers are shut out.
	// Of two roots that resume a run as the same attempt, the second gets [ErrSuperseded].
	Begin(ctx context.Context, start Start, module []byte) (Writer, error)
	// Intend records a request before it has any effect. Frames are numbered
	// from 0, and only the last may lack an outcome.
	Intend(ctx context.Context, w Writer, seq int, intent Intent) error
	// Stake records that the open frame is about to reach a model or to change
	// something, and the most that the frame can then have cost. A later stake
	// replaces it. When it returns, it and all before it must outlast a power cut.
	Stake(ctx context.Context, w Writer, seq int, most abi.Usage) error
	Conclude(ctx context.Context, w Writer, seq int, outcome Outcome) error
	// End is a record's last entry. It may be stored as JSON, so its texts
	// must be valid UTF-8 and its result's output may be spelt anew.
	End(ctx context.Context, w Writer, ending Ending) error
}

// A Writer names one record, and is the right to add to it.
type Writer struct {
	Run  string `json:"run"`
	Path string `json:"path"`
	// Epoch is higher than that of every earlier record of the instance.
	Epoch int64 `json:"epoch"`
}
