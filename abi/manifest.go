package abi

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
)

// A Manifest says what an agent is and what it asks for. It can only narrow
// what the agent's caller allows.
type Manifest struct {
	Name        string `json:"name"`
	Version     string `json:"version,omitempty"`
	Description string `json:"description,omitempty"`
	// Tools are the grants that the agent asks to use. Nil asks for whatever is
	// granted, and an empty list for nothing.
	Tools []string `json:"tools,omitzero"`
	// PassOn are the grants that it asks to hand to children. Nil means Tools.
	PassOn []string `json:"pass_on,omitzero"`
	// DisallowedTools names tools that it gives up, for itself and its children.
	DisallowedTools []string        `json:"disallowed_tools,omitempty"`
	Limits          Limits          `json:"limits,omitzero"`
	InputSchema     json.RawMessage `json:"input_schema,omitempty"`
	OutputSchema    json.RawMessage `json:"output_schema,omitempty"`
	// Entry and Config are what the module's main agent starts with. See [Agent].
	Entry  string          `json:"entry,omitempty"`
	Config json.RawMessage `json:"config,omitempty"`
	// Entries are further agents in the same module.
	Entries []Manifest `json:"entries,omitempty"`
}

// Def describes the agent to those that may delegate to it.
func (m Manifest) Def() AgentDef {
	return AgentDef{Name: m.Name, Description: m.Description, InputSchema: m.InputSchema}
}

// AppendTo returns a copy of a module that has no manifest yet, with m in it.
func (m Manifest) AppendTo(module []byte) ([]byte, error) {
	body, err := json.Marshal(m)
	if err != nil {
		return nil, fmt.Errorf("encode the manifest: %w", err)
	}
	name := append([]byte{byte(len(ManifestSection))}, ManifestSection...)
	const customSection = 0
	header := binary.AppendUvarint([]byte{customSection}, uint64(len(name)+len(body)))
	return slices.Concat(module, header, name, body), nil
}

// An Agent identifies something that can be run. It is plain data.
type Agent struct {
	// Module is the digest of the module's bytes: "sha256:" and 64 hex digits.
	Module string `json:"module"`
	// Entry picks one of the module's agents. The main one has no entry name.
	Entry string `json:"entry,omitempty"`
	// Config is handed to the guest beside its brief.
	Config   json.RawMessage `json:"config,omitempty"`
	Manifest Manifest        `json:"manifest"`
	// ID is the operator's lasting name for the agent, under which its private
	// memory is kept. Without one, an agent whose code or config changes is another.
	ID string `json:"id,omitempty"`
	// Ceiling is nil unless the operator bounds this agent, whoever calls it.
	Ceiling *Ceiling `json:"ceiling,omitempty"`
}

// A Ceiling is the most that an agent can use or pass on. It grants nothing.
type Ceiling struct {
	Allow []string `json:"allow,omitempty"`
	// Ask holds what it can use only with approval.
	Ask []string `json:"ask,omitempty"`
}

// Sibling returns the agent of that name in a's module, which may be a itself.
// An entry finds the other entries, but not the module's main agent.
func (a Agent) Sibling(name string) (Agent, bool) {
	if name == a.Manifest.Name {
		return a, true
	}
	for _, entry := range a.Manifest.Entries {
		if entry.Name == name {
			entry.Entries = a.Manifest.Entries
			sibling := Agent{Module: a.Module, Entry: name, Manifest: entry, Ceiling: a.Ceiling}
			if a.ID != "" {
				sibling.ID = a.ID + "#" + name
			}
			return sibling, true
		}
	}
	return Agent{}, false
}
