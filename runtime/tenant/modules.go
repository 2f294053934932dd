package tenant

import (
	"context"
	"slices"
	"sync"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
)

// modules loads modules as they are needed, and unloads those that have been idle longest.
type modules struct {
	runtime *runtime.Runtime
	maxIdle int

	mu    sync.Mutex
	byKey map[string]*module
	idle  []*module // the oldest first
}

type module struct {
	key string
	// holders are the Done channels of the contexts that need it.
	holders map[<-chan struct{}]bool
	// ready is closed once agent and err are set.
	ready chan struct{}
	agent abi.Agent
	err   error
}

func newModules(airlock *runtime.Runtime, maxIdle int) *modules {
	return &modules{runtime: airlock, maxIdle: maxIdle, byKey: map[string]*module{}}
}

// hold returns a module's main agent, and keeps it loaded until held ends.
func (ms *modules) hold(ctx, held context.Context, key string, read func(context.Context) ([]byte, error)) (abi.Agent, error) {
	ms.mu.Lock()
	m := ms.byKey[key]
	if m == nil {
		m = &module{key: key, holders: map[<-chan struct{}]bool{}, ready: make(chan struct{})}
		ms.byKey[key] = m
		// The load serves all who wait for it, so it outlives the one who came first.
		m.holders[m.ready] = true
		go ms.load(context.WithoutCancel(ctx), m, read)
	} else if len(m.holders) == 0 {
		ms.idle = slices.DeleteFunc(ms.idle, func(other *module) bool { return other == m })
	}
	if holder := held.Done(); !m.holders[holder] {
		m.holders[holder] = true
		context.AfterFunc(held, func() { ms.release(m, holder) })
	}
	ms.mu.Unlock()
	select {
	case <-m.ready:
		return m.agent, m.err
	case <-ctx.Done():
		return abi.Agent{}, context.Cause(ctx)
	}
}

func (ms *modules) load(ctx context.Context, m *module, read func(context.Context) ([]byte, error)) {
	var code []byte
	if code, m.err = read(ctx); m.err == nil {
		m.agent, m.err = ms.runtime.Load(ctx, code)
	}
	if m.err != nil {
		ms.mu.Lock()
		delete(ms.byKey, m.key)
		ms.mu.Unlock()
	}
	close(m.ready)
	ms.release(m, m.ready)
}

func (ms *modules) release(m *module, holder <-chan struct{}) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if delete(m.holders, holder); len(m.holders) > 0 || m.err != nil {
		return
	}
	if ms.idle = append(ms.idle, m); len(ms.idle) > ms.maxIdle {
		oldest := ms.idle[0]
		ms.idle = slices.Delete(ms.idle, 0, 1)
		delete(ms.byKey, oldest.key)
		ms.runtime.Unload(oldest.agent)
	}
}
