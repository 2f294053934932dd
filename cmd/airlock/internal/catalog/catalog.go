// Package catalog finds the agents that the command line can run.
package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock/airlock/cmd/airlock/internal/settings"
	"github.com/airlock/airlock/guests/builtin"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime/registry"
)

// Origin says where an agent was found.
type Origin string

// NamesItself is true where an agent goes by the name in its manifest, since the user has given it none.
func (o Origin) NamesItself() bool { return o == FromPath || o == FromRegistry }

// An earlier origin hides a later one, so a workspace never shadows a trusted name.
const (
	FromPath      Origin = "path"
	FromRegistry  Origin = "registry"
	BuiltIn       Origin = "built-in"
	FromSettings  Origin = "settings"
	FromWorkspace Origin = "workspace"
)

var workspaceFolders = []string{".airlock/agents", ".claude/agents"}

const maxWorkspaceEntries = 2000

// A Catalog holds the agents that have a name. Their files are read on first use.
type Catalog struct {
	Entries []*Entry
	// Pull gets the agents that are in registries. Until it is set, they cannot be read.
	Pull Puller

	byName     map[string]*Entry
	maxModule  int64
	onlyListed bool
}

// New lists the built-in agents, those of the settings and those of a workspace, if one is named.
func New(s settings.Settings, workspace string, maxModule int64) (*Catalog, error) {
	c := &Catalog{byName: map[string]*Entry{}, maxModule: maxModule, onlyListed: s.OnlyListed, Pull: pullNothing}
	for _, entry := range builtIn() {
		c.add(entry)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Agents)) {
		policy, known := s.Agents[name], c.byName[strings.ToLower(name)]
		switch {
		case registry.IsReference(policy.Path):
			entry, err := c.pulledEntry(name, FromSettings, policy.Path)
			if err != nil {
				return nil, fmt.Errorf("agents.%s in the settings: %w", name, err)
			}
			entry.Policy, entry.listed = policy, true
			c.add(entry)
		case policy.Path != "":
			entry := c.fileEntry(name, FromSettings, policy.Path, os.Stat, os.Open)
			entry.Policy, entry.listed = policy, true
			c.add(entry)
		case known != nil && known.Origin == BuiltIn:
			known.Policy, known.listed = policy, true
		default:
			// By name alone, any workspace could claim its grants.
			return nil, fmt.Errorf("agents.%s in the settings is not a built-in agent, so it needs a path", name)
		}
	}
	err := c.addWorkspace(workspace)
	if c.onlyListed {
		c.Entries = slices.DeleteFunc(c.Entries, func(e *Entry) bool { return !e.listed })
	}
	return c, err
}

func builtIn() (entries []*Entry) {
	main := builtin.Manifest()
	for _, manifest := range append(slices.Clone(main.Entries), main) {
		entries = append(entries, newEntry(manifest.Name, BuiltIn, "", func() (*Source, error) {
			return &Source{Manifest: manifest, Tools: manifest.Tools}, nil
		}))
	}
	for _, definition := range builtin.Markdown() {
		entries = append(entries, newEntry(definition.Manifest.Name, BuiltIn, "", func() (*Source, error) {
			return markdownSource(definition), nil
		}))
	}
	slices.SortFunc(entries, func(a, b *Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}

// add ignores letter case, as many disks do.
func (c *Catalog) add(entry *Entry) {
	key := strings.ToLower(entry.Name)
	if first := c.byName[key]; first != nil {
		first.Hides = append(first.Hides, entry.Path)
		return
	}
	c.byName[key], c.Entries = entry, append(c.Entries, entry)
}

// addWorkspace reads through a root, so that no link leads out of the workspace.
func (c *Catalog) addWorkspace(workspace string) error {
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return nil // whoever needs the workspace says so
	}
	defer func() { _ = root.Close() }()
	seen := 0
	for _, folder := range workspaceFolders {
		if info, err := root.Stat(folder); err != nil || !info.IsDir() {
			continue
		}
		err = errors.Join(err, fs.WalkDir(root.FS(), folder, func(file string, info fs.DirEntry, err error) error {
			if seen++; seen > maxWorkspaceEntries {
				return fmt.Errorf("%s holds more than %d entries", folder, maxWorkspaceEntries)
			}
			name := NameOf(path.Base(file))
			if err == nil && !info.IsDir() && isAgentFile(file) && host.ValidName(name) && !strings.EqualFold(name, "readme") {
				c.add(c.workspaceEntry(name, workspace, file))
			}
			return nil
		}))
	}
	return err
}

func isAgentFile(file string) bool {
	return isMarkdown(file) || strings.EqualFold(filepath.Ext(file), ".wasm")
}

func isMarkdown(file string) bool {
	return slices.Contains([]string{".md", ".markdown"}, strings.ToLower(filepath.Ext(file)))
}

// NameOf returns the name that a file, or a repository, gives its agent.
func NameOf(file string) string {
	if ref, err := registry.ParseReference(file); err == nil {
		return path.Base(ref.Repository())
	}
	return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
}

// Find takes an argument for a path only if it looks like one, so that a file in
// the current folder never shadows a name.
func (c *Catalog) Find(argument string) (_ *Entry, err error) {
	entry := c.byName[strings.ToLower(argument)]
	if registry.IsReference(argument) {
		if entry, err = c.pulledEntry(c.untaken(NameOf(argument)), FromRegistry, argument); err != nil {
			return nil, err
		}
	} else if isAgentFile(argument) || filepath.Base(argument) != argument || entry == nil && filepath.Ext(argument) != "" {
		entry = c.fileEntry(NameOf(argument), FromPath, argument, nil, os.Open)
	}
	if entry == nil {
		entry = c.byOwnName(argument)
	}
	switch {
	case entry == nil:
		return nil, fmt.Errorf("there is no agent named %q: give the path of a .wasm or .md file, or one of %s", argument, c.Names())
	case c.onlyListed && !entry.listed:
		return nil, fmt.Errorf("the settings have only_listed, and do not list %q: there are %s", argument, cmp.Or(c.Names(), "none"))
	}
	return entry, nil
}

// byOwnName finds a workspace's agent by the name in its front matter.
func (c *Catalog) byOwnName(name string) *Entry {
	for _, entry := range c.Entries {
		if entry.Origin == FromWorkspace && isMarkdown(entry.Path) {
			if source, err := entry.Source(); err == nil && source.Manifest.Name == name {
				return entry
			}
		}
	}
	return nil
}

// Named returns the agent to which a guest's name refers, or nil.
func (c *Catalog) Named(name string) *Entry {
	if entry := c.byName[strings.ToLower(name)]; entry != nil && entry.Name == name && (entry.listed || !c.onlyListed) {
		return entry
	}
	return nil
}

// Names lists the first of the agents, for a message.
func (c *Catalog) Names() string {
	const most = 20
	var names []string
	for _, entry := range c.Entries[:min(len(c.Entries), most)] {
		names = append(names, entry.Name)
	}
	if len(c.Entries) > most {
		names = append(names, "and more (see 'airlock agents')")
	}
	return strings.Join(names, ", ")
}
