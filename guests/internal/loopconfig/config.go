// Package loopconfig is what a Markdown agent's file tells the guest that runs it.
package loopconfig

import "encoding/json"

// Entry is the tool loop's name in the built-in module.
const Entry = "loop"

// AskTool is the name under which the loop lets a model ask its caller.
const AskTool = "Ask"

// Config is the agent's config.
type Config struct {
	Instructions string `json:"instructions"`
	// Model is an alias.
	Model        string          `json:"model,omitempty"`
	MaxTurns     int             `json:"max_turns,omitempty"`
	OutputSchema json.RawMessage `json:"output_schema,omitempty"`
	// NeverAsks is for an agent that runs where nobody can answer.
	NeverAsks bool `json:"never_asks,omitempty"`
}
