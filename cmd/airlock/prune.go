package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/internal/timespan"
	"github.com/airlock/airlock/runtime/store"
)

func newPruneCommand() *cobra.Command {
	var picker runPicker
	var olderThan string
	var dryRun bool
	command := &cobra.Command{
		Use:   "prune [RUN]",
		Short: "Delete recorded runs by id, age, task or tenant",
		Long: `Delete the runs that match all that is given, with their artifacts,
hand-off sheets and short-term memory. A task's working memory goes with its
last run. Long-term memory stays, and so does a run that is still going.`,
		Example: "  airlock prune --older-than 30d --dry-run",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			filter := picker.filter(command)
			if command.Flags().Changed("older-than") {
				age, err := timespan.Parse(olderThan)
				if err != nil && olderThan != "0" {
					return fmt.Errorf("--older-than: %w", err)
				}
				filter.Before = time.Now().Add(-age)
			}
			if filter == (store.Filter{}) && len(args) == 0 {
				return errors.New("say which runs to delete, with an id, --older-than, --task or --tenant; '--older-than 0' is all of them")
			}
			s, err := openHomeStore()
			if err != nil {
				return err
			}
			defer func() { _ = s.Close() }()
			if len(args) > 0 {
				if filter.ID, err = findRun(command.Context(), s, args[0]); err != nil {
					return err
				}
			}
			pruning, err := pruneRuns(command.Context(), s, filter, dryRun)
			if err != nil && len(pruning.Runs) == 0 {
				return err
			}
			return errors.Join(err, writePruning(command.OutOrStdout(), pruning, picker.json))
		},
	}
	picker.register(command)
	command.Flags().StringVar(&olderThan, "older-than", "", "only the runs that last began or ended more than `AGE` ago, such as 30d or 12h")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "list the runs, and delete nothing")
	return command
}

func pruneRuns(ctx context.Context, s store.Store, filter store.Filter, dryRun bool) (display.Pruning, error) {
	pruning := display.Pruning{DryRun: dryRun, Runs: []store.Summary{}, Running: []string{}}
	if !dryRun {
		var err error
		if pruning.Runs, err = s.Prune(ctx, filter); err != nil {
			return pruning, err
		}
	}
	left, err := s.Runs(ctx, filter)
	for _, run := range left {
		if run.Status == store.Running {
			pruning.Running = append(pruning.Running, run.ID)
		} else if dryRun {
			pruning.Runs = append(pruning.Runs, run)
		}
	}
	return pruning, err
}

func writePruning(w io.Writer, pruning display.Pruning, asJSON bool) error {
	if asJSON {
		return display.WriteJSON(w, pruning)
	}
	return pruning.Write(w)
}
