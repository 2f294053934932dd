package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/server"
	"github.com/airlock/airlock/runtime/tenant"
)

type serveFlags struct {
	service serviceFlags
	tenants tenantFlags
	options server.Options

	listen, certFile, keyFile, temporal string
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve agents over HTTP, with a viewer for their runs",
		Long: `Serve agents over HTTP, with a viewer for their runs.

Every request needs a token. If the store has none, one is made and printed once;
'airlock token' makes more. /openapi.json describes the routes. Runs that are going
when the server stops are resumed at its next start.`,
		Example: `  airlock serve
  airlock serve --workspace notes=./notes --allow Read --allow Grep --allow Glob --allow Agent
  airlock serve --listen :8443 --host agents.example.com --tls-cert cert.pem --tls-key key.pem`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			// A second signal ends the process at once, which its runs survive too.
			context.AfterFunc(ctx, stop)
			return f.serve(ctx, command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8420", "listen on `HOST:PORT`; port 0 picks a free one")
	flags.StringVar(&f.certFile, "tls-cert", "", "serve HTTPS with the certificate in `FILE`")
	flags.StringVar(&f.keyFile, "tls-key", "", "read that certificate's key from `FILE`")
	flags.StringArrayVar(&f.options.Hosts, "host", nil, "also answer to the host `NAME`")
	flags.StringArrayVar(&f.options.Origins, "origin", nil, "also take requests from pages at `URL`, which a proxy serves")
	flags.IntVar(&f.options.MaxRuns, "max-runs", 4096, "bound the runs at once, over all tenants")
	flags.IntVar(&f.options.MaxStreams, "max-streams", 256, "bound each tenant's event streams and waiting requests")
	flags.DurationVar(&f.options.Patience, "patience", 5*time.Minute, "let a run keep its place for this `TIME` while it waits for a reply")
	flags.DurationVar(&f.options.Grace, "grace", 20*time.Second, "let runs go on for this `TIME` after a signal")
	flags.StringVar(&f.temporal, "temporal", "", temporalHelp)
	f.tenants.register(flags)
	f.service.register(flags)
	return command
}

func (f *serveFlags) serve(ctx context.Context, stdout, stderr io.Writer) error {
	if f.options.MaxRuns <= 0 || f.options.MaxStreams <= 0 || f.options.Patience <= 0 {
		return errors.New("--max-runs, --max-streams and --patience must be above 0")
	}
	// A port that is taken should stop the command before it resumes any run.
	listener, address, err := f.newListener(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	f.service.leavesWork = f.temporal != ""
	s, err := f.service.open(ctx, stderr, f.tenants.grants)
	if err != nil {
		return err
	}
	defer s.close()
	if f.temporal != "" {
		if err := s.joinCluster(ctx, f.temporal, s.logger); err != nil {
			return err
		}
	}

	options := f.options
	options.Store, options.Runtime, options.Memory, options.Logger = s.store, s.options, s.memory, s.logger
	options.Workspaces, options.Conceal, options.Clustered = s.workspaces, s.whereabouts(ctx, f.temporal), f.temporal != ""
	// A message about the brief's size is of more use than one about the body's.
	options.MaxBody = 4 * cmp.Or(s.options.MaxBrief, runtime.Defaults().MaxBrief)
	options.Start = func(wired runtime.Options) (*tenant.Tenants, *runtime.Runtime, error) {
		s.options = wired
		return s.startTenants(&f.tenants)
	}
	served, err := server.New(options)
	if err != nil {
		return err
	}
	if err := showFirstToken(ctx, served.Tenants().Tokens(), stdout); err != nil {
		now, cancel := context.WithCancel(ctx)
		cancel()
		return errors.Join(err, served.Shutdown(now))
	}
	if f.certFile == "" && !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		s.notice("tokens cross the network in the clear: give --tls-cert and --tls-key, or put a proxy in front")
	}
	_, _ = fmt.Fprintln(stdout, "Serving at", address)
	defer context.AfterFunc(ctx, func() { s.logger.Info("the server is shutting down", "grace", options.Grace) })()
	return served.Serve(ctx, listener)
}

func showFirstToken(ctx context.Context, tokens tenant.Tokens, stdout io.Writer) error {
	if existing, err := tokens.List(ctx); err != nil || len(existing) > 0 {
		return err
	}
	secret, _, err := tokens.New(ctx, "", "made at the first start")
	if err == nil {
		_, err = fmt.Fprintln(stdout, "Your token, which is shown only once:", secret)
	}
	return err
}
