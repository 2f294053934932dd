package tenant

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

// maxListing bounds what is read of each agent whenever a guest is told of them.
const maxListing = 64 << 10

// Markdown is what it takes to run Markdown agents. docs/tenants.md makes one from
// the packages guests/markdown and guests/builtin.
type Markdown struct {
	// Module returns the module on which they all run.
	Module func() []byte
	// Parse returns a file's agent, less its module, and says what takes no effect.
	Parse func(name string, file []byte) (_ abi.Agent, warnings []string, _ error)
}

// MaxUpload returns the size of the largest file that [Tenants.Upload] takes, in bytes.
func (t *Tenants) MaxUpload() int64 { return t.checker.job.MaxModule }

// Upload keeps a module or a Markdown agent as one of a tenant's own, in place of
// any that it has of that name. A tenant's uploads are handled one at a time.
func (t *Tenants) Upload(ctx context.Context, tenant, name string, file []byte) (_ Agent, replaced bool, _ error) {
	m, err := t.member(tenant)
	if err != nil {
		return Agent{}, false, err
	}
	select {
	case m.upload <- struct{}{}:
		defer func() { <-m.upload }()
	case <-ctx.Done():
		return Agent{}, false, context.Cause(ctx)
	}
	if err := t.checkRoom(ctx, m, name); err != nil {
		return Agent{}, false, err
	}
	agent, err := t.describe(ctx, name, file)
	if err != nil {
		return Agent{}, false, err
	}
	if replaced, err = t.keep(ctx, m, agent, file); err != nil {
		return Agent{}, false, err
	}
	// Another process may have taken the last place meanwhile.
	if !replaced {
		ctx := context.WithoutCancel(ctx)
		if items, err := t.ownItems(ctx, m); err == nil && len(items) > m.MaxAgents {
			return Agent{}, false, errors.Join(m.refuseAgent(), t.options.Store.Delete(ctx, agentItem(m, name)))
		}
	}
	return agent, replaced, nil
}

func (t *Tenants) checkRoom(ctx context.Context, m *member, name string) error {
	if !host.ValidName(name) {
		return refuse(BadRequest, "the name %.40q is not 1 to 128 letters, digits, '_', '-' and '.'", name)
	}
	shared, err := t.sharedAgents(ctx, m)
	if err != nil {
		return err
	} else if hasAgent(shared, name) {
		return refuse(Conflict, "a shared agent is named %q: choose another name", name)
	}
	items, err := t.ownItems(ctx, m)
	for _, item := range items {
		if item.Key == name && m.MaxAgents > 0 {
			return nil
		}
	}
	if err == nil && len(items) >= m.MaxAgents {
		return m.refuseAgent()
	}
	return err
}

func (m *member) refuseAgent() error {
	return refuse(Denied, "the tenant may keep %d agents, and has no room for another", m.MaxAgents)
}

// describe checks a file, and says what agent it is.
func (t *Tenants) describe(ctx context.Context, name string, file []byte) (agent Agent, _ error) {
	var manifest abi.Manifest
	switch {
	case int64(len(file)) > t.MaxUpload():
		return agent, refuse(InvalidModule, "the file has %s, and the limit is %s", abi.Size(len(file)), abi.Size(t.MaxUpload()))
	case bytes.HasPrefix(file, []byte("\x00asm")):
		checked, err := t.checker.check(ctx, file)
		if err != nil {
			return agent, err
		}
		manifest, agent.Signer, agent.Module = checked.Manifest, checked.Signer, digestOf(file)
	case len(file) == 0:
		return agent, refuse(InvalidModule, "the file is empty")
	case t.options.Markdown == nil:
		return agent, refuse(InvalidModule, "the file is no WebAssembly module, and Markdown agents are not set up here")
	default:
		parsed, warnings, err := t.options.Markdown.Parse(name, file)
		if err != nil {
			return agent, refuse(InvalidModule, "the file is neither a WebAssembly module nor a Markdown agent: %s", messageOf(err))
		}
		manifest, agent.Warnings = parsed.Manifest, warnings
	}
	manifest.Name = name
	agent.AgentDef, agent.Tools, agent.Bytes, agent.Time = manifest.Def(), manifest.Tools, len(file), t.now().UTC()
	return agent, nil
}

func digestOf(file []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(file)) }

func messageOf(err error) string {
	if failure, ok := errors.AsType[*abi.Failure](err); ok {
		return failure.Message
	}
	return err.Error()
}

func (t *Tenants) keep(ctx context.Context, m *member, agent Agent, file []byte) (replaced bool, _ error) {
	value, err := abi.Encode(agent)
	if err != nil {
		return false, err
	} else if len(value) > maxListing {
		return false, refuse(InvalidModule, "the agent's description, input schema and tools have %s, and the limit is %s", abi.Size(len(value)), abi.Size(maxListing))
	}
	item := store.Item{ItemName: agentItem(m, agent.Name), Value: value, Module: digestOf(file)}
	for {
		old, err := t.ownItem(ctx, m, agent.Name)
		if item.Version = old.Version; err == nil || errors.Is(err, store.ErrNoItem) {
			_, err = t.options.Store.Put(ctx, item, file)
		}
		switch {
		case errors.Is(err, journal.ErrFull):
			return false, refuse(Denied, "the tenant's quota in the store has no room for the file")
		case !errors.Is(err, store.ErrStale):
			return old.Version != 0, err
		}
	}
}
