package runtime

import (
	"context"
	"errors"
	"sync"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/secret"
	"github.com/airlock/airlock/runtime/internal/engine"
	"github.com/airlock/airlock/runtime/internal/pool"
)

var (
	// ErrClosed is returned by a runtime after [Runtime.Close].
	ErrClosed = engine.ErrClosed
	// ErrCache is returned by [New] if the cache's folder cannot be made, or is not private.
	ErrCache = engine.ErrCache
)

// A Runtime loads and runs agents. It is safe for concurrent use.
type Runtime struct {
	options  Options
	engine   *engine.Engine
	pool     *pool.Pool
	models   map[string]*meteredModel // by alias, with "" for the default
	embedder *meteredEmbedder         // nil if there is none
	tools    toolbox
	secrets  *secret.Redactor

	closing context.Context
	close   context.CancelFunc
	active  sync.WaitGroup
	warm    sync.Once

	mu         sync.Mutex
	loads      map[string]int
	registered map[string]abi.Agent
	// going holds the ids of the runs whose roots are here.
	going sync.Map
	// pasts are those of the runs that are being resumed.
	pasts map[attemptOf]*sharedPast
}

// New returns a runtime. The zero Options give the offline model, no tools and
// the default limits.
func New(options Options) (*Runtime, error) {
	options, err := options.completed()
	if err != nil {
		return nil, err
	}
	r := &Runtime{options: options, pool: pool.New(options.Pool), loads: map[string]int{}, registered: map[string]abi.Agent{}}
	r.pasts = map[attemptOf]*sharedPast{}
	r.secrets = secret.NewRedactor(options.Secrets...)
	if r.models, err = meterModels(options); err != nil {
		return nil, err
	}
	if options.Embedder != nil {
		r.embedder = &meteredEmbedder{Embedder: options.Embedder}
		if r.embedder.tariff, err = tariffOf(options.Embedder.Name(), options); err != nil {
			return nil, err
		}
	}
	if r.tools, err = newToolbox(options.Tools); err != nil {
		return nil, err
	}
	if r.engine, err = engine.New(options.engineConfig()); err != nil {
		return nil, err
	}
	if r.options.Launcher == nil {
		r.options.Launcher = r
	}
	r.closing, r.close = context.WithCancel(context.Background())
	return r, nil
}

// Load checks, compiles and initialises a module, and returns its main agent.
// Loading the same bytes again is cheap. A fault in the module, such as a wrong
// signature, is an [*abi.Failure], as is the end of ctx.
func (r *Runtime) Load(ctx context.Context, module []byte) (abi.Agent, error) {
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return abi.Agent{}, err
	}
	defer leave()
	r.warm.Do(func() { go r.models[""].counter.Load() })
	loaded, err := r.engine.Load(ctx, module)
	if err != nil {
		return abi.Agent{}, asFailure(err)
	}
	manifest, err := readManifest(loaded.Manifests)
	if err != nil {
		r.engine.Release(loaded.Digest)
		return abi.Agent{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.loads[loaded.Digest]++
	return abi.Agent{Module: loaded.Digest, Entry: manifest.Entry, Config: manifest.Config, Manifest: manifest}, nil
}

// Unload undoes one Load. After the last, the module is freed once its runs have ended.
func (r *Runtime) Unload(agent abi.Agent) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.loads[agent.Module] == 0 {
		return
	}
	if r.loads[agent.Module]--; r.loads[agent.Module] == 0 {
		delete(r.loads, agent.Module)
		for name, registered := range r.registered {
			if registered.Module == agent.Module {
				delete(r.registered, name)
			}
		}
	}
	r.engine.Release(agent.Module)
}

// Module returns the bytes of a loaded module, for a [Launcher] that sends them elsewhere.
// They must not be changed. Only a runtime with a journal keeps them.
func (r *Runtime) Module(digest string) (module []byte, kept bool) {
	loaded, found := r.engine.Acquire(digest)
	if !found {
		return nil, false
	}
	defer r.engine.Release(digest)
	return loaded.Binary, loaded.Binary != nil
}

// Room returns how many bytes of [Options.Pool] are free for new runs. One that
// needs more waits for them.
func (r *Runtime) Room() int64 { return r.pool.Room() }

// Close cancels every run, waits for them to return, and frees every module.
func (r *Runtime) Close() {
	r.mu.Lock()
	r.close()
	r.mu.Unlock()
	r.active.Wait()
	r.engine.Close()
}

// enter returns a context that also ends with the runtime, which stays open until leave.
func (r *Runtime) enter(ctx context.Context) (_ context.Context, leave func(), _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closing.Err() != nil {
		return nil, nil, ErrClosed
	}
	r.active.Add(1)
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(r.closing, func() { cancel(ErrClosed) })
	return ctx, func() {
		stop()
		cancel(nil)
		r.active.Done()
	}, nil
}

// asFailure returns a failure of the caller's own for whatever stopped a run.
func asFailure(err error) *abi.Failure {
	if failure, ok := errors.AsType[*abi.Failure](err); ok {
		return new(*failure)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return abi.Failf(abi.DeadlineExceeded, "the caller's deadline has passed")
	case errors.Is(err, context.Canceled):
		return abi.Failf(abi.Cancelled, "the run was cancelled")
	}
	return abi.Failf(abi.Cancelled, "the run was stopped: %v", err)
}
