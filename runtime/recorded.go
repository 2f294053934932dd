package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/airlock/airlock/runtime/internal/engine"
	"github.com/airlock/airlock/runtime/journal"
)

// A record is a journal's, with its spec decoded.
type record struct {
	journal.Record
	spec Spec
}

// recordsOf returns a run's records, of which the first is the root's.
func recordsOf(ctx context.Context, from journal.Reader, runID string) ([]record, error) {
	if from == nil {
		return nil, errors.New("the runtime has no journal")
	}
	kept, err := from.Records(ctx, runID)
	switch {
	case errors.Is(err, journal.ErrNotFound):
		return nil, noSuchRun(runID)
	case err != nil:
		return nil, notRead(err)
	case len(kept) == 0 || kept[0].Start.Path != rootPath:
		return nil, fmt.Errorf("the journal of the run %.80q has no root", runID)
	}
	records := make([]record, len(kept))
	for i := range kept {
		records[i].Record = kept[i]
		if err := json.Unmarshal(kept[i].Start.Spec, &records[i].spec); err != nil {
			return nil, fmt.Errorf("the journal of instance %.80q is damaged: %w", kept[i].Start.Path, err)
		}
		records[i].Start.Spec = nil
	}
	return records, nil
}

func noSuchRun(runID string) error {
	return fmt.Errorf("the run %.80q: %w", runID, journal.ErrNotFound)
}

func notRead(err error) error { return fmt.Errorf("read the journal: %w", err) }

func hasReply(frame journal.Frame) bool { return frame.Outcome != nil && frame.Outcome.Reply != nil }

// recordedModules loads modules from a journal, and keeps them until release.
type recordedModules struct {
	engine *engine.Engine
	from   journal.Reader

	mu     sync.Mutex
	loaded map[string]*engine.Module
}

func (m *recordedModules) load(ctx context.Context, digest string) (*engine.Module, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if module := m.loaded[digest]; module != nil {
		return module, nil
	}
	module, loaded := m.engine.Acquire(digest)
	if !loaded {
		binary, err := m.from.Module(ctx, digest)
		if err == nil {
			module, err = m.engine.Load(ctx, binary)
		}
		if err != nil {
			return nil, fmt.Errorf("load the module %.80q from the journal: %w", digest, err)
		}
		if module.Digest != digest {
			m.engine.Release(module.Digest)
			return nil, fmt.Errorf("the journal is damaged: its module %.80q has other bytes", digest)
		}
	}
	if m.loaded == nil {
		m.loaded = map[string]*engine.Module{}
	}
	m.loaded[digest] = module
	return module, nil
}

func (m *recordedModules) release() {
	for digest := range m.loaded {
		m.engine.Release(digest)
	}
	clear(m.loaded)
}
