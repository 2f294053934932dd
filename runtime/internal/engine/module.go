package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tetratelabs/wazero"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/meter"
	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/signature"
)

// What wazero keeps on the host's heap for each instance, in bytes.
const (
	tableEntryBytes = 8
	referenceBytes  = 64
	globalBytes     = 96
	segmentBytes    = 24
)

// A Module is compiled code that any number of instances can run at once.
type Module struct {
	Digest string
	// Binary is the module as it was given. It is nil unless [Config.KeepBinary] is set.
	Binary []byte
	// Manifests holds the content of each manifest section.
	Manifests [][]byte

	engine *Engine
	// Each module has a wazero runtime of its own. Closing it leaves nothing
	// behind, and imports cannot resolve to another guest.
	runtime  wazero.Runtime
	cache    wazero.CompilationCache
	compiled wazero.CompiledModule

	// These are what an instance takes before it runs. initGrowth is set only
	// without a snapshot, since a snapshot's size is part of initialMemory.
	tableBytes, initialMemory, initGrowth int64

	// declaredMax is the most that the module itself lets its memory grow to.
	declaredMax  int64
	initializers []string
	data         []meter.Segment
	globals      []string
	// snapshot is nil where each instance has to be initialised afresh.
	snapshot *snapshot
	// plugin is nil for a native module.
	plugin *pluginShape
}

func (e *Engine) build(ctx context.Context, digest string, binary []byte) (*Module, error) {
	if _, err := signature.Check(binary); err != nil {
		return nil, err
	}
	entry := e.cache.entry(digest, e.config.MaxComplexity)
	parsed, rewritten, err := e.checkAndMeter(ctx, entry, binary)
	if err != nil {
		return nil, err
	}
	m := describe(parsed, rewritten)
	if m.Digest, m.engine = digest, e; e.config.KeepBinary {
		m.Binary = binary
	}
	if err := m.compileCached(ctx, entry, rewritten); err != nil {
		return nil, err
	}
	capture := rewritten.Capturable && !e.config.noSnapshots
	if err = m.prepare(ctx, capture); errors.Is(err, errNeedsRun) {
		m.postponeInitializers()
		err = m.prepare(ctx, capture)
	}
	if err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

// checkAndMeter skips its work on the code where the cache holds the outcome.
func (e *Engine) checkAndMeter(ctx context.Context, entry *cacheEntry, binary []byte) (parsed *wasm.Module, rewritten *meter.Rewritten, err error) {
	if rewritten = entry.read(); rewritten != nil {
		parsed, err = wasm.Parse(binary)
	} else {
		parsed, err = wasm.Load(ctx, binary, e.config.MaxComplexity)
	}
	if err == nil {
		err = checkLinkage(parsed)
	}
	if err == nil && rewritten == nil {
		rewritten, err = meter.Rewrite(parsed)
	}
	return parsed, rewritten, err
}

func describe(parsed *wasm.Module, rewritten *meter.Rewritten) *Module {
	m := &Module{data: rewritten.Data, globals: rewritten.Globals}
	if len(parsed.Memories) > 0 {
		m.initialMemory = int64(parsed.Memories[0].Min) * wasm.PageSize
		if m.declaredMax = math.MaxInt64; parsed.Memories[0].HasMax {
			m.declaredMax = int64(parsed.Memories[0].Max) * wasm.PageSize
		}
	}
	for _, section := range parsed.Custom {
		if section.Name == abi.ManifestSection {
			m.Manifests = append(m.Manifests, slices.Clone(section.Bytes))
		}
	}
	for _, table := range parsed.Tables {
		m.tableBytes += int64(table.Min) * tableEntryBytes
	}
	for _, element := range parsed.Elements {
		m.tableBytes += segmentBytes + int64(len(element.Items))*referenceBytes
	}
	m.tableBytes += int64(rewritten.InstanceGlobals)*globalBytes + int64(rewritten.InstanceSegments)*segmentBytes
	if isPlugin(parsed) {
		m.describePlugin(parsed)
		return m
	}
	if parsed.Start != nil {
		m.initializers = append(m.initializers, meter.StartExport)
	}
	if _, found := parsed.Export(abi.InitExport); found {
		m.initializers = append(m.initializers, abi.InitExport)
	}
	return m
}

// compileCached never lets a damaged or full cache fail a good module.
func (m *Module) compileCached(ctx context.Context, entry *cacheEntry, rewritten *meter.Rewritten) error {
	if m.cache = entry.openCode(); m.cache != nil {
		err := entry.fill(rewritten, func() error { return m.compile(ctx, rewritten.Binary) })
		if err == nil || errors.Is(err, ErrClosed) {
			return err
		}
		m.cache = nil
		entry.forget()
	}
	return m.compile(ctx, rewritten.Binary)
}

// compile uses one worker: a panic in one of several could not be recovered.
func (m *Module) compile(ctx context.Context, binary []byte) (err error) {
	if ctx.Err() != nil {
		return ErrClosed
	}
	config := wazero.NewRuntimeConfig().WithDebugInfoEnabled(false)
	if m.cache != nil {
		config = config.WithCompilationCache(m.cache)
	}
	m.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			m.close()
			err = abi.Failf(abi.InvalidModule, "the module does not compile: %.300v", err)
		}
	}()
	if m.compiled, err = m.runtime.CompileModule(ctx, binary); err != nil {
		return err
	}
	return link(ctx, m.runtime, m.compiled)
}

func (m *Module) close() {
	ctx := context.Background()
	_ = m.runtime.Close(ctx)
	if m.cache != nil {
		_ = m.cache.Close(ctx)
	}
	if m.snapshot != nil {
		m.snapshot.image.close()
	}
}

// StartingMemory is what an instance has before its run begins, in bytes.
func (m *Module) StartingMemory() int64 { return m.tableBytes + m.initialMemory + m.initGrowth }
