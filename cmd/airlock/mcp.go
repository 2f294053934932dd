package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/airlock/airlock/abi"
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
