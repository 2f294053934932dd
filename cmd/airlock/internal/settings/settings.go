// Package settings reads the operator's settings: the user's own file, and a
// workspace's once the user has trusted it.
package settings

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/BurntSushi/toml"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/ledger"
)

// FileName is the name of the settings in Airlock's home, and in a workspace's .airlock.
const FileName = "settings.toml"

const maxSize = 1 << 20

// Settings are what docs/settings.md describes.
type Settings struct {
	// Model is the default: an alias, or a model's own name.
	Model string
	// OnlyListed refuses every agent that Agents does not have.
	OnlyListed bool `toml:"only_listed"`
	Limits     Limits
	Models     map[string]Model
	Prices     map[string]Price
	Agents     map[string]Agent
	MCP        map[string]Server
	Plugins    map[string]Plugin
	Shell      Shell
	Web        Web
	Store      Store
	Memory     Memory
	// Workspaces has the folder of each name that a served run may give.
	Workspaces map[string]string
	Tenants    map[string]Tenant
	Temporal   Temporal
}

// A Model is what an alias stands for.
type Model struct {
	Name      string
	BaseURL   string `toml:"base_url"`
	APIKeyEnv string `toml:"api_key_env"`
}

// An Agent is an entry of the allow-list.
type Agent struct {
	// Path is a file or an oci:// reference, and empty for a built-in agent.
	Path string
	// Tools and Ask are its grants when it is run by name, and the most that it
	// can hold as a child.
	Tools, Ask []string
	Model      string
	Limits     Limits
	// Entry and Config are for Extism plugins.
	Entry  string
	Config map[string]string
}

// A Server is an MCP server. Values in Env and Headers may hold ${VARIABLE}.
type Server struct {
	Command string
	Args    []string
	Env     map[string]string
	URL     string
	Headers map[string]string
}

// A Plugin is a trusted Extism plugin that serves as a tool.
type Plugin struct {
	Manifest, Function, Description string
}

// Shell is what commands get of the host.
type Shell struct {
	Mounts, Env []string
	Bubblewrap  string
	// Limits has the Timeout and Memory of one command.
	Limits Limits
}

// Web holds what the host adds to requests.
type Web struct {
	// A Value may hold ${VARIABLE}.
	Credentials []struct{ Domain, Header, Value string }
}

// Limits reads [abi.Limits] from a table.
type Limits struct{ abi.Limits }

// UnmarshalTOML implements toml.Unmarshaler.
func (l *Limits) UnmarshalTOML(value any) (err error) {
	table, isTable := value.(map[string]any)
	if !isTable {
		return errors.New("limits must be a table")
	}
	l.Limits, err = abi.LimitsFrom(table)
	return err
}

// Price reads a [ledger.Price] as a price file has it.
type Price struct{ ledger.Price }

// UnmarshalTOML implements toml.Unmarshaler.
func (p *Price) UnmarshalTOML(value any) error {
	text, err := toml.Marshal(map[string]any{"this model": value})
	if err != nil {
		return err
	}
	prices, err := ledger.ParsePrices(string(text))
	p.Price = prices["this model"]
	return err
}

// under lets s fill in what the user's own settings leave open.
func (s Settings) under(user Settings) Settings {
	return Settings{
		Model: cmp.Or(user.Model, s.Model), OnlyListed: user.OnlyListed || s.OnlyListed,
		Limits: Limits{user.Limits.Lower(s.Limits.Limits)},
		Models: merged(s.Models, user.Models), Prices: merged(s.Prices, user.Prices), Agents: merged(s.Agents, user.Agents),
		MCP: merged(s.MCP, user.MCP), Plugins: merged(s.Plugins, user.Plugins),
		Shell: Shell{
			Mounts: slices.Concat(user.Shell.Mounts, s.Shell.Mounts), Env: slices.Concat(user.Shell.Env, s.Shell.Env),
			Bubblewrap: user.Shell.Bubblewrap, Limits: Limits{user.Shell.Limits.Or(s.Shell.Limits.Limits)},
		},
		Web:   Web{slices.Concat(user.Web.Credentials, s.Web.Credentials)},
		Store: user.Store, Memory: user.Memory, Workspaces: user.Workspaces, Tenants: user.Tenants, Temporal: user.Temporal,
	}
}

// UserOnly names the parts of s that count only in the user's own settings.
func (s Settings) UserOnly() (names []string) {
	for name, part := range map[string]any{
		"store": s.Store, "memory": s.Memory, "workspaces": s.Workspaces, "tenants": s.Tenants,
		"temporal": s.Temporal, "shell.bubblewrap": s.Shell.Bubblewrap,
	} {
		if !reflect.ValueOf(part).IsZero() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func merged[V any](weaker, stronger map[string]V) map[string]V {
	all := map[string]V{}
	maps.Copy(all, weaker)
	maps.Copy(all, stronger)
	return all
}
