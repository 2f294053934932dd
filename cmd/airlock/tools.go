package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/extism"
	"github.com/airlock/airlock/host/mcp"
	"github.com/airlock/airlock/host/secret"
	"github.com/airlock/airlock/host/shell"
	"github.com/airlock/airlock/host/web"
	"github.com/airlock/airlock/host/workspace"
	"github.com/airlock/airlock/runtime"
)

// openTools starts a server or a plugin only if a grant names it. "*" does not.
func (s *session) openTools(ctx context.Context, allowed runtime.RunOptions) (tools []host.Tool, err error) {
	granted, err := grantsOf(allowed)
	if err != nil || len(granted) == 0 && !s.output.proposes() {
		return nil, err
	}
	s.files, err = workspace.Open(s.workspace, workspace.Options{
		Exclude: s.private(), Secrets: s.secrets, Propose: s.output.proposes(), ChangedSince: s.changedSince,
	})
	if err != nil {
		return nil, fmt.Errorf("--dir: %w", err)
	}
	s.closers, tools = append(s.closers, s.files.Close), s.files.Tools()

	named := map[string]bool{}
	for _, grant := range granted {
		named[grant.Tool] = true
		if server, isMCP := catalog.ServerOf(grant.Tool); isMCP {
			named["mcp__"+server] = true
		}
	}
	bash, err := s.openShell(named["Bash"] || named["*"])
	if err != nil {
		return nil, err
	}
	fetch, err := s.openWeb(named["WebFetch"] || named["*"])
	if err != nil {
		return nil, err
	}
	remembering, err := s.openMemory(named)
	if err != nil {
		return nil, err
	}
	tools = append(append(tools, bash, fetch), remembering...)
	for _, name := range slices.Sorted(maps.Keys(named)) {
		more, err := s.openNamed(ctx, name)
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
	paths := s.home.private()
	for _, path := range []string{s.output.log, s.output.patch} {
		if info, err := os.Stat(path); path != "" && (err != nil || info.Mode().IsRegular()) {
			paths = append(paths, path)
		}
	}
	return paths
}

// noteSecrets learns every secret that the settings name, used in this run or
// not, since any of them may stand in a file that an agent reads.
func (s *session) noteSecrets() {
	s.secrets.Note("key", os.Getenv("OPENAI_API_KEY"))
	s.secrets.Note("key", os.Getenv(s.settings.Memory.Embeddings.APIKeyEnv))
	for _, model := range s.settings.Models {
		s.secrets.Note("key", os.Getenv(model.APIKeyEnv))
	}
	for _, credential := range s.settings.Web.Credentials {
		if value, err := s.secrets.Expand("credential", credential.Value); err == nil {
			s.secrets = append(s.secrets, secret.InHeader(value)...)
		}
	}
	for _, server := range s.settings.MCP {
		_, _ = s.secrets.ExpandAll(server.Env)
		_, _ = s.secrets.ExpandAll(server.Headers)
	}
	for _, name := range slices.Concat(s.settings.Shell.Env, s.grants.env) {
		s.secrets.Note(name, os.Getenv(name))
	}
}

func (s *session) openShell(granted bool) (host.Tool, error) {
	set := s.settings.Shell
	options := shell.Options{
		Exclude: s.private(), Bubblewrap: set.Bubblewrap,
		Timeout: set.Limits.Timeout, Memory: abi.Size(set.Limits.Memory),
	}
	if granted {
		options.Mounts, options.Env = slices.Concat(set.Mounts, s.grants.mounts), slices.Concat(set.Env, s.grants.env)
	}
	tool, err := shell.New(s.files, options)
	if err != nil {
		return nil, fmt.Errorf("set up Bash: %w", err)
	}
	s.closers = append(s.closers, tool.Close)
	if granted && set.Bubblewrap == "" {
		if err := shell.Available(); err != nil {
			display.Notice(s.stderr, "every command will be refused: %v", err)
		}
	}
	return tool, nil
}

func (s *session) openWeb(granted bool) (host.Tool, error) {
	var options web.Options
	for _, credential := range s.settings.Web.Credentials {
		value, err := s.secrets.Expand("credential", credential.Value)
		if err == nil {
			options.Credentials = append(options.Credentials, web.Credential{Domain: credential.Domain, Header: credential.Header, Value: value})
		} else if granted {
			display.Notice(s.stderr, "%s gets no credential: %v.", credential.Domain, err)
		}
	}
	options.Secrets = s.secrets
	return web.New(options)
}

// openNamed opens the plugin or the MCP server of that name, if it is one.
func (s *session) openNamed(ctx context.Context, name string) ([]host.Tool, error) {
	if plugin, listed := s.settings.Plugins[name]; listed {
		tool, err := extism.Open(ctx, extism.Options{
			Name: name, Description: plugin.Description, Manifest: plugin.Manifest, Function: plugin.Function, Exclude: s.home.private(),
		})
		if err != nil {
			return nil, err
		}
		s.closers = append(s.closers, tool.Close)
		return []host.Tool{tool}, nil
	}
	serverName, _ := catalog.ServerOf(name)
	if name != "mcp__"+serverName {
		return nil, nil
	}
	listed, found := s.settings.MCP[serverName]
	if !found {
		return nil, fmt.Errorf("the settings have no [mcp.%s]", serverName)
	}
	options := mcp.Options{Command: listed.Command, Args: listed.Args, URL: listed.URL}
	var err error
	if options.Env, err = s.secrets.ExpandAll(listed.Env); err != nil {
		return nil, err
	}
	if options.Headers, err = s.secrets.ExpandAll(listed.Headers); err != nil {
		return nil, err
	}
	options.Secrets = s.secrets
	server, err := mcp.Connect(ctx, serverName, options)
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, server.Close)
	for _, warning := range server.Warnings() {
		display.Notice(s.stderr, "%s: %s", name, warning)
	}
	return server.Tools(), nil
}
