package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/textfile"
	"github.com/airlock/airlock/runtime/registry"
)

// parse reads a file whose relative paths start from base.
func parse(path, base string, data []byte) (s Settings, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	}()
	text, err := textfile.Decode(data)
	if err != nil {
		return s, err
	}
	read, err := toml.Decode(text, &s)
	if err != nil {
		return s, err
	}
	if err := checkKeys(read); err != nil {
		return s, err
	}
	s.anchorPaths(base)
	return s, s.check()
}

func checkKeys(read toml.MetaData) error {
	// The decoder ignores letter case, and would pick one of two spellings at random.
	spellings := map[string]string{}
	for _, key := range read.Keys() {
		name := key.String()
		if first, seen := spellings[strings.ToLower(name)]; seen && first != name {
			return fmt.Errorf("%s is there twice, in different letter case", name)
		}
		spellings[strings.ToLower(name)] = name
	}
	if unknown := read.Undecoded(); len(unknown) > 0 {
		return fmt.Errorf("%s is not a setting", unknown[0])
	}
	return nil
}

func anchored(base, path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}

func (s *Settings) anchorPaths(base string) {
	anchor := func(path string) string { return anchored(base, path) }
	for name, agent := range s.Agents {
		if !registry.IsReference(agent.Path) {
			agent.Path = anchor(agent.Path)
		}
		s.Agents[name] = agent
	}
	for name, plugin := range s.Plugins {
		plugin.Manifest = anchor(plugin.Manifest)
		s.Plugins[name] = plugin
	}
	for name, server := range s.MCP {
		if strings.ContainsAny(server.Command, `/\`) {
			server.Command = anchor(server.Command)
			s.MCP[name] = server
		}
	}
	for _, file := range []*string{&s.Temporal.CAFile, &s.Temporal.CertFile, &s.Temporal.KeyFile} {
		*file = anchor(*file)
	}
	for name, dir := range s.Workspaces {
		s.Workspaces[name] = anchor(dir)
	}
	for i, mount := range s.Shell.Mounts {
		s.Shell.Mounts[i] = anchor(mount)
	}
}

func (s *Settings) check() error {
	for _, name := range slices.Sorted(maps.Keys(s.Agents)) {
		if !host.ValidName(name) {
			return fmt.Errorf("an agent cannot be named %q", name)
		}
		if _, err := host.ParseGrants(slices.Concat(s.Agents[name].Tools, s.Agents[name].Ask)); err != nil {
			return fmt.Errorf("agents.%s: %w", name, err)
		}
	}
	for name, server := range s.MCP {
		if (server.Command == "") == (server.URL == "") {
			return fmt.Errorf("mcp.%s needs either a command or a url", name)
		}
	}
	if l := s.Shell.Limits.Limits; l != (abi.Limits{Timeout: max(l.Timeout, 0), Memory: max(l.Memory, 0)}) {
		return errors.New("shell.limits takes only a timeout and a memory, above 0")
	}
	models := map[string]Model{}
	for alias, model := range s.Models {
		if model.APIKeyEnv != "" && model.BaseURL == "" {
			return fmt.Errorf("models.%s has a key, so it needs the base_url that the key is for", alias)
		}
		model.Name = cmp.Or(model.Name, alias)
		models[strings.ToLower(alias)] = model
	}
	s.Models = models
	return cmp.Or(s.Memory.check(), s.checkTenants())
}
