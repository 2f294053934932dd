package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/offline"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/mcpserver"
)

type mcpFlags struct {
	serviceFlags
	flags    *pflag.FlagSet
	grants   grantFlags
	pull     pullFlags
	http     mcpHTTPFlags
	task     string
	maxCalls int64
}

func newMCPCommand() *cobra.Command {
	var f mcpFlags
	command := &cobra.Command{
		Use:   "mcp AGENT...",
		Short: "Serve agents as the tools of an MCP server",
		Long: `Serve agents as the tools of an MCP server, on standard input and output or over HTTP.

` + agentHelp + `

Each tool takes a brief and returns the result. The grants and limits hold for
each call, and no client can change them. 'airlock runs' lists the calls.`,
		Example: `  airlock mcp research code-reviewer --dir .
  airlock mcp debugger --dir . --ask Edit --tokens 200k
  airlock mcp research --dir docs --listen 8765`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the agents to serve: 'airlock agents' lists them")
			}
			return nil
		},
		ValidArgsFunction: completeAgents,
		RunE:              f.serve,
	}
	f.flags = command.Flags()
	f.grants.register(f.flags)
	f.http.register(f.flags)
	f.flags.StringVar(&f.task, "task", "", "let the calls share the working memory of the task `NAME`")
	f.flags.Var(positive{count(&f.maxCalls, mcpserver.DefaultMaxCalls)}, "max-calls", "bound the calls that run at once")
	f.pull.register(f.flags)
	f.registerRuntime(f.flags)
	return command
}

func (f *mcpFlags) serve(command *cobra.Command, args []string) error {
	if err := refuseEmpty(command, "dir", "prices", "task", "listen"); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	// A write to a client that has gone must fail, and not end the process before its runs are recorded.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	// Whatever a library prints must stay out of the protocol.
	protocol := command.OutOrStdout()
	os.Stdout = os.Stderr

	f.shell = f.grants.shellFlags
	s, err := f.newService(cmp.Or(f.grants.dir, "."), command.ErrOrStderr())
	if err != nil {
		return err
	}
	defer s.close()
	if err := f.http.prepare(s); err != nil {
		return err
	}
	server, err := f.newServer(ctx, s, args)
	if err != nil {
		return err
	}
	defer server.Close()
	if f.http.listen != "" {
		return f.http.serve(ctx, server, s.logger)
	}
	return server.Serve(ctx, command.InOrStdin(), protocol)
}

// A servedAgent comes with what its runs may do.
type servedAgent struct {
	choice
	allowed runtime.RunOptions
}

func (f *mcpFlags) newServer(ctx context.Context, s *service, args []string) (*mcpserver.Server, error) {
	served, grants, err := f.findAgents(s, args)
	if err != nil {
		return nil, err
	}
	dirs, err := f.workspaceFor(s, grants)
	if err != nil {
		return nil, err
	}
	if len(served) == 1 {
		s.listedModel, s.askedModel = served[0].found.Policy.Model, served[0].modelAlias()
	}
	if err := s.equip(ctx, dirs, grants); err != nil {
		return nil, err
	}
	options := mcpserver.Options{
		Relay: &mcpserver.Relay{}, Journal: s.store, Logger: s.logger, Version: ownVersion().Version,
		MaxCalls: int(min(f.maxCalls, 1<<20)), MaxMessage: abi.Size(max(16<<20, 2*f.options.MaxBrief)),
	}
	s.options.Events, s.options.Approve = options.Relay.Event, options.Relay.Approve
	airlock, err := s.start()
	if err != nil {
		return nil, err
	}
	for _, o := range served {
		agent, err := f.toolFor(s, o)
		if err != nil {
			return nil, err
		}
		options.Agents = append(options.Agents, agent)
	}
	return mcpserver.New(airlock, options)
}

// findAgents returns each agent once, and the grants of them all.
func (f *mcpFlags) findAgents(s *service, args []string) (served []servedAgent, grants []string, err error) {
	var selfNamed []servedAgent
	seen := map[string]bool{}
	for _, argument := range args {
		var o servedAgent
		if o.choice, err = s.choose(argument, f.pull); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", argument, err)
		}
		key := o.found.Name + " " + absolute(o.found.Path)
		if seen[key] {
			continue
		}
		if o.allowed, err = s.allowed(o.choice, f.grants); err != nil {
			return nil, nil, err
		}
		seen[key], grants = true, slices.Concat(grants, o.allowed.Allow, o.allowed.Ask, o.allowed.PassOn)
		// Of two with one name the first keeps it, and a file can call itself anything.
		if o.found.Origin.NamesItself() {
			selfNamed = append(selfNamed, o)
		} else {
			served = append(served, o)
		}
	}
	return append(served, selfNamed...), grants, nil
}

// workspaceName is the same whenever a folder is served, so that a run can go on
// after a restart, and only in its own folder.
func workspaceName(dir string) string {
	return fmt.Sprintf("mcp-%.8x", sha256.Sum256([]byte(realPath(dir))))
}

func realPath(path string) string {
	resolved, _ := filepath.EvalSymlinks(absolute(path))
	return cmp.Or(resolved, absolute(path))
}

// holdsUserHome is also true of the root.
func holdsUserHome(dir string) bool {
	dir = realPath(dir)
	userHome, unknown := os.UserHomeDir()
	below, err := filepath.Rel(dir, realPath(userHome))
	return dir == filepath.Dir(dir) || unknown == nil && err == nil && filepath.IsLocal(below)
}

// workspaceFor opens no folder unless a grant needs one, since a client starts its servers anywhere.
func (f *mcpFlags) workspaceFor(s *service, grants []string) (map[string]string, error) {
	named, err := toolsNamedBy(grants)
	isNamed := func(tool string) bool { return named[tool] }
	if err != nil || !reachesShell(named) && !slices.ContainsFunc(append([]string{"Write", "Edit"}, readingTools...), isNamed) {
		return nil, err
	}
	dir := absolute(s.workspace)
	if f.grants.dir == "" && holdsUserHome(dir) {
		return nil, fmt.Errorf("the client started this server in %s, which is too much to be a workspace by default: give --dir", dir)
	}
	s.logger.Info("the workspace is " + dir)
	return map[string]string{workspaceName(dir): dir}, nil
}

func (f *mcpFlags) toolFor(s *service, o servedAgent) (mcpserver.Agent, error) {
	agent := mcpserver.Agent{
		Manifest: o.source.Manifest, Run: o.allowed,
		Load: func(ctx context.Context) (abi.Agent, error) { return s.loader.Load(ctx, o.found) },
	}
	if !o.found.Origin.NamesItself() {
		agent.Manifest.Name = o.found.Name
	}
	agent.Run.Limits = f.options.Limits.Or(o.found.Policy.Limits.Limits).Or(s.settings.Limits.Limits)
	agent.Run.Task, agent.Run.Workspace, agent.Run.Note = f.task, workspaceName(s.workspace), s.noteOf(o.found, f.flags, false)
	if err := o.checkModel(s.options); err != nil {
		return agent, err
	}
	// The agent's input is for each call to get right, so any goal will do.
	_, err := s.loader.Runtime.Check(abi.Agent{Manifest: agent.Manifest}, abi.Brief{Goal: "?"}, agent.Run)
	if errors.Is(err, runtime.ErrUnpriced) {
		err = s.explainUnpriced(s.options)
	}
	return agent, err
}

// checkModel refuses to send an agent's work to another model than the settings name for it.
// The agents of a server share a default model, and only a Markdown agent can ask for another.
func (o servedAgent) checkModel(options runtime.Options) error {
	model := options.Model
	if own := options.Aliases[o.aliasInUse()]; own != nil && o.source.Markdown != nil {
		model = own
	} else if own != nil && own.Name() != model.Name() {
		return fmt.Errorf("the settings give %s the model %q, and the other agents do not have it: serve it alone, or give --model", o.found.Name, own.Name())
	}
	if model.Name() == offline.Name {
		return o.refuseOffline()
	}
	return nil
}
