package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/extism"
	"github.com/airlock/airlock/host/mcp"
	"github.com/airlock/airlock/host/shell"
	"github.com/airlock/airlock/host/web"
	"github.com/airlock/airlock/host/workspace"
	"github.com/airlock/airlock/internal/secret"
	"github.com/airlock/airlock/runtime"
)

// openTools gives the runtime no tools where nothing is granted.
func (s *session) openTools(ctx context.Context, allowed runtime.RunOptions) error {
	granted, err := grantsOf(allowed)
	if err != nil || len(granted) == 0 && !s.output.proposes() {
		return err
	}
	s.files, err = workspace.Open(s.workspace, workspace.Options{
		Exclude: s.private(), Secrets: s.secrets, Propose: s.output.proposes(), ChangedSince: s.changedSince,
	})
	if err != nil {
		return fmt.Errorf("--dir: %w", err)
	}
	s.closers = append(s.closers, s.files.Close)

	named := toolsNamed(granted)
	bash, err := shell.New(s.files, s.shellOptions(reachesShell(named), s.grants.shellFlags, s.private()))
	if err != nil {
		return fmt.Errorf("set up Bash: %w", err)
	}
	s.closers, s.chosen.Tools = append(s.closers, bash.Close), append(s.files.Tools(), bash)
	if err := s.openMemory(named); err != nil {
		return err
	}
	outside, err := s.openOutsideTools(ctx, named)
	s.chosen.Tools = append(s.chosen.Tools, outside...)
	return err
}

// toolsNamed also has "mcp__server" for a grant of one of that server's tools.
func toolsNamed(granted []host.Grant) map[string]bool {
	named := map[string]bool{}
	for _, grant := range granted {
		named[grant.Tool] = true
		if server, isMCP := catalog.ServerOf(grant.Tool); isMCP {
			named["mcp__"+server] = true
		}
	}
	return named
}

// openOutsideTools starts a server or a plugin only if a grant names it. "*" does not.
func (o *outfit) openOutsideTools(ctx context.Context, named map[string]bool) ([]host.Tool, error) {
	fetch, err := o.openWeb(named["WebFetch"] || named["*"])
	if err != nil {
		return nil, err
	}
	tools := []host.Tool{fetch}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		more, err := o.openNamed(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		tools = append(tools, more...)
	}
	return tools, nil
}

// private lists what no grant reaches. The log holds every agent's words, which
// would otherwise pass for evidence.
func (s *session) private() []string {
	paths := s.environment.private()
	for _, path := range []string{s.output.log, s.output.patch} {
		if info, err := os.Stat(path); path != "" && (err != nil || info.Mode().IsRegular()) {
			paths = append(paths, path)
		}
	}
	return paths
}

// noteSecrets learns every secret that the settings name, used in this run or
// not, since any of them may stand in a file that an agent reads.
func (o *outfit) noteSecrets(shellEnv []string) {
	o.secrets.Note("key", os.Getenv("OPENAI_API_KEY"))
	o.secrets.Note("key", os.Getenv(o.settings.Memory.Embeddings.APIKeyEnv))
	o.secrets.Note("key", os.Getenv(o.settings.Temporal.APIKeyEnv))
	for _, password := range o.storePasswords() {
		o.secrets.Note("password", password)
	}
	for _, model := range o.settings.Models {
		o.secrets.Note("key", os.Getenv(model.APIKeyEnv))
	}
	for _, credential := range o.settings.Web.Credentials {
		if value, err := o.secrets.Expand("credential", credential.Value); err == nil {
			o.secrets = append(o.secrets, secret.InHeader(value)...)
		}
	}
	for _, server := range o.settings.MCP {
		_, _ = o.secrets.ExpandAll(server.Env)
		_, _ = o.secrets.ExpandAll(server.Headers)
	}
	for _, name := range slices.Concat(o.settings.Shell.Env, shellEnv) {
		o.secrets.Note(name, os.Getenv(name))
	}
}

func reachesShell(named map[string]bool) bool { return named["Bash"] || named["*"] }

func (o *outfit) shellOptions(granted bool, given shellFlags, private []string) shell.Options {
	set := o.settings.Shell
	options := shell.Options{
		Exclude: private, Bubblewrap: set.Bubblewrap,
		Timeout: set.Limits.Timeout, Memory: abi.Size(set.Limits.Memory),
	}
	if granted {
		options.Mounts, options.Env = slices.Concat(set.Mounts, given.mounts), slices.Concat(set.Env, given.env)
	}
	if granted && set.Bubblewrap == "" {
		if err := shell.Available(); err != nil {
			o.notice("every command will be refused: %v", err)
		}
	}
	return options
}

func (o *outfit) openWeb(granted bool) (host.Tool, error) {
	var options web.Options
	for _, credential := range o.settings.Web.Credentials {
		value, err := o.secrets.Expand("credential", credential.Value)
		if err == nil {
			options.Credentials = append(options.Credentials, web.Credential{Domain: credential.Domain, Header: credential.Header, Value: value})
		} else if granted {
			o.notice("%s gets no credential: %v.", credential.Domain, err)
		}
	}
	options.Secrets = o.secrets
	return web.New(options)
}

// openNamed opens the plugin or the MCP server of that name, if it is one.
func (o *outfit) openNamed(ctx context.Context, name string) ([]host.Tool, error) {
	if plugin, listed := o.settings.Plugins[name]; listed {
		tool, err := extism.Open(ctx, extism.Options{
			Name: name, Description: plugin.Description, Manifest: plugin.Manifest, Function: plugin.Function, Exclude: o.private(),
		})
		if err != nil {
			return nil, err
		}
		o.closers = append(o.closers, tool.Close)
		return []host.Tool{tool}, nil
	}
	serverName, _ := catalog.ServerOf(name)
	if name != "mcp__"+serverName {
		return nil, nil
	}
	listed, found := o.settings.MCP[serverName]
	if !found {
		return nil, fmt.Errorf("the settings have no [mcp.%s]", serverName)
	}
	options := mcp.Options{Command: listed.Command, Args: listed.Args, URL: listed.URL}
	var err error
	if options.Env, err = o.secrets.ExpandAll(listed.Env); err != nil {
		return nil, err
	}
	if options.Headers, err = o.secrets.ExpandAll(listed.Headers); err != nil {
		return nil, err
	}
	options.Secrets = o.secrets
	server, err := mcp.Connect(ctx, serverName, options)
	if err != nil {
		return nil, err
	}
	o.closers = append(o.closers, server.Close)
	for _, warning := range server.Warnings() {
		o.notice("%s: %s", name, warning)
	}
	return server.Tools(), nil
}
