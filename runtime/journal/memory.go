package journal

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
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
	modules     map[string]*module
	// epoch spans all instances, so that a forgotten run's writer stays shut out.
	epoch int64
}

type run struct {
	size   int64
	order  []*record
	byPath map[string][]*record
}

type record struct {
	writer Writer
	start  Start
	frames []Frame
	ending []byte // as JSON, which is the simplest deep copy
}

type module struct {
	code    []byte
	records int
}

// NewMemory returns a journal that holds up to limit bytes, and one copy of each
// module. When it is full it refuses entries, which stops their runs:
// [Memory.Forget] makes room.
func NewMemory(limit int64) *Memory {
	return &Memory{limit: limit, runs: map[string]*run{}, modules: map[string]*module{}}
}

// Forget drops a run.
func (m *Memory) Forget(runID string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.runs[runID]
	if r == nil {
		return
	}
	m.size -= r.size
	delete(m.runs, runID)
	for _, record := range r.order {
		if used := m.modules[record.start.Module]; used != nil {
			if used.records--; used.records == 0 {
				delete(m.modules, record.start.Module)
			}
		}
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
func (m *Memory) Begin(_ context.Context, start Start, code []byte) (Writer, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.runs[start.Run]
	if r == nil {
		r = &run{byPath: map[string][]*record{}}
	}
	if roots := r.byPath[start.Path]; len(roots) > 0 && roots[0] == r.order[0] && start.Attempt > 0 && start.Attempt <= roots[len(roots)-1].start.Attempt {
		return Writer{}, ErrSuperseded
	}
	if err := m.makeRoom(r, len(start.Spec)); err != nil {
		return Writer{}, err
	}
	if start.Module != "" {
		if m.modules[start.Module] == nil {
			m.modules[start.Module] = &module{code: slices.Clone(code)}
		}
		m.modules[start.Module].records++
	}
	m.epoch++
	start.Spec = slices.Clone(start.Spec)
	added := &record{writer: Writer{Run: start.Run, Path: start.Path, Epoch: m.epoch}, start: start}
	m.runs[start.Run], r.byPath[start.Path], r.order = r, append(r.byPath[start.Path], added), append(r.order, added)
	return added.writer, nil
}

// write applies an entry of the given size, if inOrder says that it is the next.
func (m *Memory) write(w Writer, size int, inOrder func(*record) bool, apply func(*record)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.runs[w.Run]
	if r == nil || r.byPath[w.Path] == nil {
		return ErrNotFound
	}
	last := r.byPath[w.Path][len(r.byPath[w.Path])-1]
	switch {
	case last.writer != w:
		return ErrSuperseded
	case last.ending != nil || !inOrder(last):
		return ErrOutOfOrder
	}
	if err := m.makeRoom(r, size); err != nil {
		return err
	}
	apply(last)
	return nil
}

func isOpen(seq int) func(*record) bool {
	return func(r *record) bool { return seq >= 0 && seq == len(r.frames)-1 && r.frames[seq].Outcome == nil }
}

// Intend implements [Journal].
func (m *Memory) Intend(_ context.Context, w Writer, seq int, intent Intent) error {
	return m.write(w, len(intent.Request),
		func(r *record) bool { return seq == len(r.frames) && (seq == 0 || r.frames[seq-1].Outcome != nil) },
		func(r *record) { r.frames = append(r.frames, Frame{Intent: intent}.clone()) })
}

// Stake implements [Journal].
func (m *Memory) Stake(_ context.Context, w Writer, seq int, most abi.Usage) error {
	return m.write(w, 0, isOpen(seq), func(r *record) { r.frames[seq].Stake = &most })
}

// Conclude implements [Journal].
func (m *Memory) Conclude(_ context.Context, w Writer, seq int, outcome Outcome) error {
	size := len(outcome.Reply) + len(outcome.Echo)
	for _, source := range outcome.Sources {
		size += len(source.Name) + len(source.Text)
	}
	return m.write(w, size, isOpen(seq), func(r *record) { r.frames[seq].Outcome = Frame{Outcome: &outcome}.clone().Outcome })
}

// End implements [Journal].
func (m *Memory) End(_ context.Context, w Writer, ending Ending) error {
	encoded, err := json.Marshal(ending)
	if err != nil {
		return err
	}
	return m.write(w, len(encoded), func(*record) bool { return true }, func(r *record) { r.ending = encoded })
}

// Records implements [Reader].
func (m *Memory) Records(_ context.Context, runID string) ([]Record, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.runs[runID]
	if r == nil {
		return nil, ErrNotFound
	}
	records := make([]Record, len(r.order))
	for i, kept := range r.order {
		copied := Record{Writer: kept.writer, Start: kept.start, Frames: len(kept.frames)}
		copied.Start.Spec = slices.Clone(kept.start.Spec)
		for _, frame := range kept.frames {
			copied.Spent = copied.Spent.Plus(frame.Charge())
		}
		if kept.ending != nil {
			if err := json.Unmarshal(kept.ending, &copied.Ending); err != nil {
				return nil, err
			}
		}
		records[i] = copied
	}
	return records, nil
}

// Frames implements [Reader].
func (m *Memory) Frames(_ context.Context, w Writer) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		frames, found := m.framesOf(w)
		if !found {
			yield(Frame{}, ErrNotFound)
		}
		for _, frame := range frames {
			if !yield(frame.clone(), nil) {
				return
			}
		}
	}
}

func (m *Memory) framesOf(w Writer) ([]Frame, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r := m.runs[w.Run]; r != nil {
		for _, kept := range r.byPath[w.Path] {
			if kept.writer == w {
				return slices.Clone(kept.frames), true
			}
		}
	}
	return nil, false
}

// Module implements [Reader].
func (m *Memory) Module(_ context.Context, digest string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if kept := m.modules[digest]; kept != nil {
		return slices.Clone(kept.code), nil
	}
	return nil, ErrNotFound
}

func (f Frame) clone() Frame {
	f.Intent.Request = slices.Clone(f.Intent.Request)
	if f.Stake != nil {
		f.Stake = new(*f.Stake)
	}
	if f.Outcome != nil {
		o := *f.Outcome
		o.Reply, o.Echo, o.Sources, o.Denials = slices.Clone(o.Reply), slices.Clone(o.Echo), slices.Clone(o.Sources), slices.Clone(o.Denials)
		f.Outcome = &o
	}
	return f
}
