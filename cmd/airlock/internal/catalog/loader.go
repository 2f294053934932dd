package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/builtin"
	"github.com/airlock/airlock/runtime"
)

var builtinModule = sync.OnceValues(func() ([]byte, error) { return builtin.Module(), nil })

// A Loader loads a catalog's agents into a runtime as they are needed. It is a [runtime.Resolver].
type Loader struct {
	Catalog *Catalog
	Runtime *runtime.Runtime
	// Warn hears of what takes no effect in an agent's file, once for each agent.
	Warn func(entry *Entry, warning string)
	// OutOfReach, if set, tells the agents that no guest will be shown, which are then not pulled to be listed.
	OutOfReach func(name string) bool

	loaded sync.Map // *Entry to abi.Agent
	// inner holds the names of and within agents from outside the workspace, which it may not shadow either.
	inner sync.Map
}

// Load returns an entry's agent.
func (l *Loader) Load(ctx context.Context, entry *Entry) (abi.Agent, error) {
	if agent, known := l.loaded.Load(entry); known {
		return agent.(abi.Agent), nil
	}
	source, err := entry.sourceWithin(ctx)
	if err != nil {
		return abi.Agent{}, err
	}
	read := source.Module
	if read == nil {
		read = builtinModule
	}
	module, err := read()
	if err != nil {
		return abi.Agent{}, err
	}
	agent, err := l.Runtime.Load(ctx, module)
	switch {
	case err != nil:
		return agent, err
	case source.Markdown != nil:
		definition := *source.Markdown
		definition.Model = strings.ToLower(cmp.Or(entry.Policy.Model, definition.Model))
		agent = definition.Agent(agent)
	case entry.Origin == BuiltIn:
		agent, _ = agent.Sibling(entry.Name)
	default:
		agent.Manifest, agent.Entry = source.Manifest, cmp.Or(entry.Policy.Entry, agent.Entry)
		if len(entry.Policy.Config) > 0 {
			agent.Config, _ = json.Marshal(entry.Policy.Config)
		}
	}
	// A file can call itself anything, such as the name of a trusted agent.
	if !entry.Origin.NamesItself() {
		agent.Manifest.Name = entry.Name
	}
	if agent.ID = entry.id(source); entry.Origin != FromWorkspace {
		l.Protect(agent.Manifest)
	}
	l.loaded.Store(entry, agent)
	return agent, nil
}

// Protect keeps the workspace from shadowing an agent, or those in its module.
func (l *Loader) Protect(manifest abi.Manifest) {
	for _, inner := range append([]abi.Manifest{manifest}, manifest.Entries...) {
		l.inner.Store(inner.Name, true)
	}
}

// id outlasts an edit of the agent's file. It is empty for a pipe, which is another file each time.
func (e *Entry) id(source *Source) string {
	if source.ID != "" {
		return source.ID
	}
	if e.Origin == BuiltIn {
		return "builtin:" + e.Name
	}
	path, err := filepath.Abs(e.Path)
	if info, missing := os.Lstat(path); err != nil || missing != nil || !info.Mode().IsRegular() {
		return ""
	}
	return "file:" + path
}

// Resolve implements [runtime.Resolver]. It holds a child to what the settings list for it.
func (l *Loader) Resolve(ctx context.Context, _, name string) (abi.Agent, error) {
	entry := l.Catalog.Named(name)
	if entry == nil {
		return abi.Agent{}, abi.NotFound
	}
	if _, taken := l.inner.Load(name); taken && entry.Origin == FromWorkspace {
		l.Warn(entry, "another agent of this run has that name, so "+entry.Path+" is not used")
		return abi.Agent{}, abi.NotFound
	}
	_, known := l.loaded.Load(entry)
	agent, err := l.Load(ctx, entry)
	if err == nil && !known {
		for _, warning := range entry.Warnings() {
			l.Warn(entry, warning)
		}
	}
	if policy := entry.Policy; policy.Tools != nil || policy.Ask != nil {
		agent.Ceiling = &abi.Ceiling{Allow: policy.Tools, Ask: policy.Ask}
	}
	agent.Manifest.Limits = agent.Manifest.Limits.Lower(entry.Policy.Limits.Limits)
	return agent, err
}

// List implements [runtime.Resolver]. It leaves out files that are not agents.
func (l *Loader) List(ctx context.Context, _ string) (agents []abi.AgentDef, _ error) {
	for _, entry := range l.Catalog.Entries {
		if entry.Pull != nil && l.OutOfReach != nil && l.OutOfReach(entry.Name) {
			agents = append(agents, abi.AgentDef{Name: entry.Name})
		} else if source, err := entry.sourceWithin(ctx); err == nil {
			def := source.Manifest.Def()
			def.Name = entry.Name
			agents = append(agents, def)
		}
	}
	return agents, context.Cause(ctx)
}

// Warnings say what takes no effect in an agent's file, and which files the agent hides.
func (e *Entry) Warnings() (warnings []string) {
	if source, err := e.Source(); err == nil && source.Markdown != nil {
		warnings = slices.Clone(source.Markdown.Warnings)
	}
	for _, hidden := range e.Hides {
		warnings = append(warnings, "this is the "+string(e.Origin)+" agent of that name, and not "+hidden+", which runs only by its path")
	}
	return warnings
}
