package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/runtime/store"
)

// runPicker holds the flags that pick runs from the store.
type runPicker struct {
	task, tenant string
	json         bool
}

func (p *runPicker) register(command *cobra.Command) {
	command.Flags().StringVar(&p.task, "task", "", "only the runs of the task `NAME`")
	command.Flags().StringVar(&p.tenant, "tenant", "", "only the runs of the tenant `NAME`")
	command.Flags().BoolVar(&p.json, "json", false, "print JSON")
}

// filter takes an empty name, as from an unset variable, for the runs that have none, and not for all.
func (p *runPicker) filter(command *cobra.Command) (filter store.Filter) {
	if command.Flags().Changed("task") {
		filter.Task = &p.task
	}
	if command.Flags().Changed("tenant") {
		filter.Tenant = &p.tenant
	}
	return filter
}

func newRunsCommand() *cobra.Command {
	var picker runPicker
	var limit int
	command := &cobra.Command{
		Use:   "runs",
		Short: "List recorded runs, newest first",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if limit < 0 {
				return errors.New("--limit cannot be negative; 0 lists every run")
			}
			s, err := openHomeStore()
			if err != nil {
				return err
			}
			defer func() { _ = s.Close() }()
			filter := picker.filter(command)
			if limit > 0 {
				filter.Limit = limit + 1
			}
			runs, err := s.Runs(command.Context(), filter)
			if err != nil {
				return err
			}
			if limit > 0 && len(runs) > limit {
				runs = runs[:limit]
				defer display.Notice(command.ErrOrStderr(), "There are older runs; --limit 0 lists them all.")
			}
			if picker.json {
				return display.WriteJSON(command.OutOrStdout(), runs)
			}
			if len(runs) == 0 {
				display.Notice(command.ErrOrStderr(), "There are no such runs.")
			}
			return display.Runs(command.OutOrStdout(), runs)
		},
	}
	picker.register(command)
	command.Flags().IntVar(&limit, "limit", 20, "list at most `N` runs, or all for 0")
	return command
}
