// Package engine runs WebAssembly modules on wazero, bounded in fuel, stack,
// memory and time. It knows nothing of agents: a guest's requests are bytes
// for a [Host].
package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/airlock/airlock/abi"
)

// ErrClosed is returned by an engine that has been closed.
var ErrClosed = errors.New("the runtime is closed")

// Config holds an engine's bounds. All but CacheDir must be set.
type Config struct {
	CacheDir      string
	MaxModule     int64
	MaxComplexity int64
	Compiles      int

	// Init bounds a module's start function and _initialize.
	Init        Bounds
	InitFuel    int64
	InitTimeout time.Duration
	// KeepBinary keeps each module's bytes, for a journal.
	KeepBinary bool

	// For tests that every way of running gives the same result.
	copyMemory, noSnapshots bool
	slice                   int64
	packAfter               time.Duration
}

// An Engine holds loaded modules and the slots in which their instances execute.
type Engine struct {
	config   Config
	cache    *cache
	compiles chan struct{}
	slots    *slots

	mu      sync.Mutex
	modules map[string]*loading // nil once closed
}

// loading is a module that is loaded, or on its way. Loads of the same bytes share one.
type loading struct {
	done   chan struct{}
	cancel context.CancelFunc
	module *Module
	err    error
	users  int
}

// New returns an engine.
func New(config Config) (*Engine, error) {
	cache, err := openCache(config.CacheDir)
	if err != nil {
		return nil, err
	}
	if config.slice == 0 {
		config.slice = defaultSlice
	}
	return &Engine{
		config: config, cache: cache,
		compiles: make(chan struct{}, config.Compiles),
		slots:    newSlots(runtime.GOMAXPROCS(0)),
		modules:  map[string]*loading{},
	}, nil
}

// Load checks, meters, compiles and initialises a module, or finds it loaded.
// The caller must [Engine.Release] it. A fault in the module is an *abi.Failure.
func (e *Engine) Load(ctx context.Context, binary []byte) (*Module, error) {
	if size := int64(len(binary)); size > e.config.MaxModule {
		return nil, abi.Failf(abi.InvalidModule, "the module has %s, and the limit is %s", abi.Size(size), abi.Size(e.config.MaxModule)).
			Over("max-module", e.config.MaxModule, 0, size)
	}
	digest := digestOf(binary)

	e.mu.Lock()
	if e.modules == nil {
		e.mu.Unlock()
		return nil, ErrClosed
	}
	entry := e.modules[digest]
	if entry == nil {
		// The build may outlive this call, after which binary is the caller's to change.
		entry = e.startBuild(digest, append([]byte(nil), binary...))
		e.modules[digest] = entry
	}
	entry.users++
	e.mu.Unlock()

	var err error
	select {
	case <-entry.done:
		err = entry.err
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		e.Release(digest)
		return nil, err
	}
	return entry.module, nil
}

func digestOf(binary []byte) string {
	sum := sha256.Sum256(binary)
	return "sha256:" + hex.EncodeToString(sum[:])
}

func (e *Engine) startBuild(digest string, binary []byte) *loading {
	ctx, cancel := context.WithCancel(context.Background())
	entry := &loading{done: make(chan struct{}), cancel: cancel}
	go func() {
		defer close(entry.done)
		select {
		case e.compiles <- struct{}{}:
			defer func() {
				// Nobody else could recover on this goroutine.
				if cause := recover(); cause != nil {
					entry.err = abi.Failf(abi.InvalidModule, "the module cannot be loaded: %.300v", cause)
				}
				<-e.compiles
			}()
			entry.module, entry.err = e.build(ctx, digest, binary)
		case <-ctx.Done():
			entry.err = ErrClosed
		}
	}()
	return entry
}

// Acquire returns a module that is loaded, and keeps it so until [Engine.Release].
func (e *Engine) Acquire(digest string) (*Module, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	entry := e.modules[digest]
	if entry == nil || !entry.finished() || entry.err != nil {
		return nil, false
	}
	entry.users++
	return entry.module, true
}

// Release undoes one Load or Acquire. The last one frees the module.
func (e *Engine) Release(digest string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if entry := e.modules[digest]; entry != nil {
		if entry.users--; entry.users == 0 {
			delete(e.modules, digest)
			entry.discard()
		}
	}
}

// Close frees every module. No instance may be running.
func (e *Engine) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, entry := range e.modules {
		entry.discard()
	}
	e.modules = nil
}

func (l *loading) finished() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

// discard does not wait for a build, because wazero's compiler cannot be interrupted.
func (l *loading) discard() {
	l.cancel()
	free := func() {
		if <-l.done; l.module != nil {
			l.module.close()
		}
	}
	if l.finished() {
		free()
	} else {
		go free()
	}
}
