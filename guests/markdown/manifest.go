package markdown

import (
	"bytes"
	"encoding/json"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/internal/loopconfig"
)

// ModuleManifest returns the manifest with which a copy of the built-in module is this agent.
func (d Definition) ModuleManifest() abi.Manifest {
	agent := d.Agent(abi.Agent{})
	agent.Manifest.Entry, agent.Manifest.Config = agent.Entry, agent.Config
	return agent.Manifest
}

// FromManifest undoes [Definition.ModuleManifest], and returns false for any other manifest.
func FromManifest(manifest abi.Manifest) (Definition, bool) {
	var config loopconfig.Config
	if manifest.Entry != loopconfig.Entry || json.Unmarshal(manifest.Config, &config) != nil {
		return Definition{}, false
	}
	d := Definition{Manifest: manifest, Tools: manifest.Tools, Model: config.Model, MaxTurns: config.MaxTurns, Instructions: config.Instructions}
	d.Manifest.Entry, d.Manifest.Config = "", nil
	return d, bytes.Equal(d.ModuleManifest().Config, manifest.Config)
}
