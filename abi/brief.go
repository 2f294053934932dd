package abi

import "encoding/json"

// A Brief is everything that an agent is told. Only Goal is required.
type Brief struct {
	Goal        string     `json:"goal"`
	Facts       []string   `json:"facts,omitempty"`
	Constraints []string   `json:"constraints,omitempty"`
	Resources   []Resource `json:"resources,omitempty"`
	Examples    []string   `json:"examples,omitempty"`
	// Expect describes, in words, the result that the caller wants.
	Expect string `json:"expect,omitempty"`
	// Input is the agent's typed argument.
	Input        json.RawMessage `json:"input,omitempty"`
	OutputSchema json.RawMessage `json:"output_schema,omitempty"`
	// Common is knowledge that all of a parent's children share.
	Common string `json:"common,omitempty"`
}

// A Resource is something that a brief refers to, or carries as Content.
type Resource struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	Content string `json:"content,omitempty"`
}
