package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
)

// loadChanged loads the agents of --agent, each under the name of the one that it stands in for.
func (f *replayFlags) loadChanged(ctx context.Context, airlock *runtime.Runtime, records []journal.Record, stderr io.Writer) (changed []abi.Agent, _ error) {
	if len(f.agents) == 0 {
		return nil, nil
	}
	e, err := readEnvironment(f.dir, f.options.MaxModule, stderr)
	if err != nil {
		return nil, err
	}
	loader := &catalog.Loader{Catalog: e.catalog, Runtime: airlock}
	for _, given := range f.agents {
		agent, err := findAndLoad(ctx, loader, given)
		if err != nil {
			return nil, err
		}
		switch _, ran := recordedAgent(records, agent.Manifest.Name); {
		case !ran && len(f.agents) > 1:
			return nil, fmt.Errorf("--agent %s: no agent of the run is named %q", given, agent.Manifest.Name)
		case slices.ContainsFunc(changed, named(agent.Manifest.Name)):
			return nil, fmt.Errorf("--agent %s: another already stands in for %q", given, agent.Manifest.Name)
		}
		changed = append(changed, standIn(agent, given, records, stderr))
	}
	return withEntries(changed, records), nil
}

// standIn gives an agent the root's name, unless the run has one of its own.
func standIn(agent abi.Agent, given string, records []journal.Record, stderr io.Writer) abi.Agent {
	old, ran := recordedAgent(records, agent.Manifest.Name)
	if !ran {
		display.Notice(stderr, "no agent of the run is named %q, so it stands in for the root, %.80q.", agent.Manifest.Name, records[0].Start.Agent)
		agent.Manifest.Name = records[0].Start.Agent
		old, _ = recordedAgent(records, agent.Manifest.Name)
	}
	if asksOf(agent.Manifest) != asksOf(old.Manifest) {
		display.Notice(stderr, "%s asks for other tools or limits than in the run. A replay gives it the recorded ones, so it does not test that change.", given)
	}
	return agent
}

func findAndLoad(ctx context.Context, loader *catalog.Loader, given string) (abi.Agent, error) {
	if given == "" {
		return abi.Agent{}, errors.New("--agent is empty")
	}
	entry, err := loader.Catalog.Find(given)
	if err != nil {
		return abi.Agent{}, err
	}
	return loader.Load(ctx, entry)
}

// withEntries adds the other agents of a changed module, or a change in its children would pass unseen.
func withEntries(changed []abi.Agent, records []journal.Record) []abi.Agent {
	for _, agent := range changed {
		old, _ := recordedAgent(records, agent.Manifest.Name)
		for _, entry := range agent.Manifest.Entries {
			if was, ran := recordedAgent(records, entry.Name); ran && was.Module == old.Module && was.Entry == entry.Name && !slices.ContainsFunc(changed, named(entry.Name)) {
				sibling, _ := agent.Sibling(entry.Name)
				changed = append(changed, sibling)
			}
		}
	}
	return changed
}

func named(name string) func(abi.Agent) bool {
	return func(agent abi.Agent) bool { return agent.Manifest.Name == name }
}

func recordedAgent(records []journal.Record, name string) (_ abi.Agent, ran bool) {
	at := slices.IndexFunc(records, func(record journal.Record) bool { return record.Start.Agent == name })
	if at < 0 {
		return abi.Agent{}, false
	}
	var spec struct{ Agent abi.Agent }
	_ = json.Unmarshal(records[at].Start.Spec, &spec) // The replay reports a damaged one.
	return spec.Agent, true
}

func asksOf(m abi.Manifest) string {
	return fmt.Sprint(m.Tools == nil, m.Tools, m.PassOn, m.DisallowedTools, m.Limits)
}
