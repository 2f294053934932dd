package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
)

// A setup is what the store keeps of a run's command line, for resume. It holds no key.
type setup struct {
	// Agent is a name, an absolute path or an oci:// reference.
	Agent     string `json:"agent"`
	Workspace string `json:"workspace"`
	// Flags has the values of each flag that resume takes over.
	Flags map[string][]string `json:"flags,omitempty"`
	// Model and BaseURL are those of the environment.
	Model   string `json:"model,omitempty"`
	BaseURL string `json:"base_url,omitempty"`
	// Key is a short hash, which tells whether a later shell has the same one.
	Key     string `json:"key,omitempty"`
	Propose bool   `json:"propose,omitempty"`
}

// The limits are in the journal, and where output goes is for each command to say.
var (
	keptFlags = []string{
		"allow", "ask", "pass-on", "env", "model", "base-url", "require-model", "strict-tokens", "fail-on", "temporal", "workspace",
		"pool", "stack", "max-module", "max-brief", "max-request", "max-result", "max-artifacts", "max-complexity", "init-fuel",
	}
	keptPaths = []string{"dir", "mount", "prices"}
)

func (o *outfit) noteOf(found *catalog.Entry, flags *pflag.FlagSet, propose bool) json.RawMessage {
	kept := setup{
		Agent: found.Name, Workspace: absolute(o.workspace), Flags: map[string][]string{}, Propose: propose,
		Model: o.models.fromEnvironment("AIRLOCK_MODEL"), BaseURL: o.models.fromEnvironment("OPENAI_BASE_URL"),
		Key: fingerprint(o.ambientKey()),
	}
	switch found.Origin {
	case catalog.FromPath:
		kept.Agent = absolute(found.Path)
	case catalog.FromRegistry:
		kept.Agent = found.Path
	}
	for _, name := range keptFlags {
		if values := givenValues(flags.Lookup(name)); values != nil {
			kept.Flags[name] = values
		}
	}
	for _, name := range keptPaths {
		for _, path := range givenValues(flags.Lookup(name)) {
			kept.Flags[name] = append(kept.Flags[name], absolute(path))
		}
	}
	note, _ := json.Marshal(kept)
	return note
}

func givenValues(flag *pflag.Flag) []string {
	if flag == nil || !flag.Changed {
		return nil
	}
	if list, isList := flag.Value.(pflag.SliceValue); isList {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

func absolute(path string) string {
	whole, _ := filepath.Abs(path)
	return cmp.Or(whole, path)
}

// applyTo sets each flag that the user has not given anew.
func (kept setup) applyTo(f *runFlags) error {
	if !f.flags.Changed("base-url") {
		f.model.earlierKey = kept.Key
	}
	for name, values := range kept.Flags {
		if f.flags.Changed(name) {
			continue
		}
		for _, value := range values {
			if err := f.flags.Set(name, value); err != nil {
				return err
			}
		}
	}
	f.model.earlierEnvironment = map[string]string{"AIRLOCK_MODEL": kept.Model, "OPENAI_BASE_URL": kept.BaseURL}
	f.output.propose = f.output.propose || kept.Propose
	return nil
}

// fromEnvironment keeps a run that is resumed in another shell from falling back on the offline model.
func (f *modelFlags) fromEnvironment(name string) string {
	return cmp.Or(os.Getenv(name), f.earlierEnvironment[name])
}

func fingerprint(key string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte("airlock key "+key)))
}

// ambientKey is OPENAI_API_KEY, unless that is a new one and only the record names the server.
func (o *outfit) ambientKey() string {
	key := os.Getenv("OPENAI_API_KEY")
	if earlier := o.models.earlierKey; earlier != "" && earlier != fingerprint(key) && o.baseURL() != os.Getenv("OPENAI_BASE_URL") {
		return ""
	}
	return key
}
