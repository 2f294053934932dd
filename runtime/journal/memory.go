package journal

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/airlock/airlock/abi"
)

// entryOverhead is what an entry takes beside its bytes.
const entryOverhead = 256

// Memory is a [Journal] that lives in this process.
type Memory struct {
	mu          sync.Mutex
	limit, size int64
	runs        map[string]*run
	// epoch spans all instances, so that a forgotten run's writer stays shut out.
	epoch int64
}

type run struct {
	size   int64
	order  []*instance
	byPath map[string]*instance
}

type instance struct {
	start  Start
	frames []Frame
	ending []byte // as JSON, which is the simplest deep copy
	epoch  int64
}

// NewMemory returns a journal that holds up to limit bytes. When it is full it
// refuses entries, which stops their runs: [Memory.Forget] makes room.
func NewMemory(limit int64) *Memory { return &Memory{limit: limit, runs: map[string]*run{}} }

// Forget drops a run.
func (m *Memory) Forget(runID string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r := m.runs[runID]; r != nil {
		m.size -= r.size
		delete(m.runs, runID)
	}
}

func (m *Memory) makeRoom(r *run, bytes int) error {
	size := int64(bytes) + entryOverhead
	if m.size+size > m.limit {
		return fmt.Errorf("%w: it holds %s", ErrFull, abi.Size(m.limit))
	}
	m.size += size
	r.size += size
	return nil
}

// Begin implements [Journal].
func (m *Memory) Begin(_ context.Context, start Start) (Writer, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.runs[start.Run]
	if r == nil {
		r = &run{byPath: map[string]*instance{}}
	}
	in := r.byPath[start.Path]
	if in == nil {
		if err := m.makeRoom(r, len(start.Spec)); err != nil {
			return Writer{}, err
		}
		start.Spec = slices.Clone(start.Spec)
		in = &instance{start: start}
		m.runs[start.Run], r.byPath[start.Path], r.order = r, in, append(r.order, in)
	}
	m.epoch++
	in.epoch = m.epoch
	return Writer{Run: start.Run, Path: start.Path, Epoch: in.epoch}, nil
}

// write applies an entry of the given size, if inOrder says that it is the next.
func (m *Memory) write(w Writer, size int, inOrder func(*instance) bool, apply func(*instance)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.runs[w.Run]
	if r == nil || r.byPath[w.Path] == nil {
		return ErrNotFound
	}
	in := r.byPath[w.Path]
	switch {
	case in.epoch != w.Epoch:
		return ErrSuperseded
	case in.ending != nil || !inOrder(in):
		return ErrOutOfOrder
	}
	if err := m.makeRoom(r, size); err != nil {
		return err
	}
	apply(in)
	return nil
}

// Intend implements [Journal].
func (m *Memory) Intend(_ context.Context, w Writer, seq int, intent Intent) error {
	return m.write(w, len(intent.Request),
		func(in *instance) bool { return seq == len(in.frames) && (seq == 0 || in.frames[seq-1].Outcome != nil) },
		func(in *instance) { in.frames = append(in.frames, Frame{Intent: intent}.clone()) })
}

// Conclude implements [Journal].
func (m *Memory) Conclude(_ context.Context, w Writer, seq int, outcome Outcome) error {
	return m.write(w, len(outcome.Reply)+len(outcome.Echo),
		func(in *instance) bool { return seq >= 0 && seq == len(in.frames)-1 && in.frames[seq].Outcome == nil },
		func(in *instance) { in.frames[seq].Outcome = Frame{Outcome: &outcome}.clone().Outcome })
}

// End implements [Journal].
func (m *Memory) End(_ context.Context, w Writer, ending Ending) error {
	encoded, err := json.Marshal(ending)
	if err != nil {
		return err
	}
	return m.write(w, len(encoded), func(*instance) bool { return true }, func(in *instance) { in.ending = encoded })
}

// Read implements [Journal].
func (m *Memory) Read(_ context.Context, runID string) ([]Instance, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.runs[runID]
	if r == nil {
		return nil, ErrNotFound
	}
	instances := make([]Instance, len(r.order))
	for i, in := range r.order {
		copied := &instances[i]
		copied.Start = in.start
		copied.Start.Spec = slices.Clone(in.start.Spec)
		for _, frame := range in.frames {
			copied.Frames = append(copied.Frames, frame.clone())
		}
		if in.ending != nil {
			if err := json.Unmarshal(in.ending, &copied.Ending); err != nil {
				return nil, err
			}
		}
	}
	return instances, nil
}

func (f Frame) clone() Frame {
	f.Intent.Request = slices.Clone(f.Intent.Request)
	if f.Outcome != nil {
		f.Outcome = new(*f.Outcome)
		f.Outcome.Reply, f.Outcome.Echo = slices.Clone(f.Outcome.Reply), slices.Clone(f.Outcome.Echo)
	}
	return f
}
