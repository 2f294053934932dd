package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/runtime/cluster"
)

func newWorkerCommand() *cobra.Command {
	var f serviceFlags
	var address string
	var work cluster.WorkOptions
	command := &cobra.Command{
		Use:   "worker --temporal ADDRESS",
		Short: "Run a cluster's agents on this machine",
		Long: `Run a cluster's agents on this machine.

A worker takes instances from Temporal, and runs them with its own models, tools
and workspaces. 'airlock run' and 'airlock serve' send it work when they are given
the same --temporal and the same PostgreSQL store. On a signal it records the
calls that are under way, and hands its instances to the other workers.`,
		Example: `  airlock worker --temporal localhost:7233 --store postgres://localhost/airlock --workspace docs=./docs`,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			switch {
			case address == "":
				return errors.New("give Temporal's address, as in --temporal localhost:7233")
			case work.Slots < 1 || work.Runs < 1 || work.Grace <= 0:
				return errors.New("--slots, --runs and --grace must be above 0")
			}
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			context.AfterFunc(ctx, stop)
			s, err := f.open(ctx, command.ErrOrStderr(), everyGrant)
			if err != nil {
				return err
			}
			defer s.close()
			if err := s.joinCluster(ctx, address, s.logger); err != nil {
				return err
			}
			if _, _, err := s.startTenants(&tenantFlags{}); err != nil {
				return err
			}
			work.Workspaces, work.Ready = s.workspaces, func() { s.logger.Info("taking work", "slots", work.Slots, "workspaces", s.workspaces) }
			return s.clustered.Work(ctx, work)
		},
	}
	flags := command.Flags()
	flags.StringVar(&address, "temporal", "", "take work from the Temporal server at `ADDRESS`")
	flags.IntVar(&work.Slots, "slots", 64, "let `N` agents work at once; those that wait for a child or a person do not count")
	flags.IntVar(&work.Runs, "runs", 256, "hold the roots of `N` runs at once")
	flags.DurationVar(&work.Grace, "grace", 30*time.Second, "on a signal, wait this `TIME` for calls that are under way")
	f.ofWorker = true
	f.register(flags)
	return command
}
