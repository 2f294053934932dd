package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/airlock/airlock/abi"
)

// maxIdleModules is how many stay loaded with no instance. The runtime's cache folder keeps the code of the others.
const maxIdleModules = 32

// modules fetches modules from the store by their digests.
type modules struct {
	runtime *Runtime

	mu       sync.Mutex
	byDigest map[string]*module
	// idle has the least recently used first.
	idle []string
}

type module struct {
	load  func() (abi.Agent, error)
	users int
}

// use keeps a module loaded until release.
func (m *modules) use(ctx context.Context, digest string) (release func(), _ error) {
	m.mu.Lock()
	used := m.byDigest[digest]
	if used == nil {
		used = &module{load: sync.OnceValues(func() (abi.Agent, error) { return m.fetch(ctx, digest) })}
		m.byDigest[digest] = used
	}
	used.users++
	m.idle = slices.DeleteFunc(m.idle, func(idle string) bool { return idle == digest })
	m.mu.Unlock()

	_, err := used.load()
	release = func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if used.users--; used.users == 0 && err == nil {
			m.idle = append(m.idle, digest)
			m.trim(maxIdleModules)
		} else if used.users == 0 {
			delete(m.byDigest, digest)
		}
	}
	if err != nil {
		release()
	}
	return release, err
}

func (m *modules) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.trim(0)
}

// trim needs the lock.
func (m *modules) trim(keep int) {
	for ; len(m.idle) > keep; m.idle = m.idle[1:] {
		agent, _ := m.byDigest[m.idle[0]].load()
		m.runtime.Unload(agent)
		delete(m.byDigest, m.idle[0])
	}
}

func (m *modules) fetch(ctx context.Context, digest string) (agent abi.Agent, err error) {
	code, atHand := m.runtime.Module(digest)
	if !atHand {
		if code, err = m.runtime.cluster.mail.Module(ctx, digest); err != nil {
			return agent, fmt.Errorf("fetch the module %s: %w", digest, err)
		}
	}
	if agent, err = m.runtime.Load(ctx, code); err == nil && agent.Module != digest {
		m.runtime.Unload(agent)
		err = errors.New("the store is damaged: the module " + digest + " has other bytes")
	}
	return agent, err
}
