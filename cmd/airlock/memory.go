package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/cmd/airlock/internal/settings"
	"github.com/airlock/airlock/host/memory"
)

// A memoryDesk is what each subcommand of memory works with.
type memoryDesk struct {
	environment
	*memory.Memory
	filter memory.Filter
	json   bool

	stdin          io.Reader
	stdout, stderr io.Writer
}

func newMemoryCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "memory",
		Short: "See, change and review what agents remember",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	d, flags := &memoryDesk{}, command.PersistentFlags()
	flags.StringVar(&d.filter.Task, "task", "", "keep to the task `NAME`")
	flags.StringVar(&d.filter.Run, "run", "", "keep to the run `RUN`: an id, its start, or 'last'")
	flags.StringVar(&d.filter.Tenant, "tenant", "", "use the memory of the tenant `NAME`")
	flags.BoolVar(&d.json, "json", false, "print JSON")
	command.AddCommand(d.listCommand(), d.searchCommand(), d.addCommand(), d.reviewCommand(), d.logCommand(), d.graphCommand())
	command.AddCommand(d.keyCommands()...)
	return command
}

// subcommand opens the memory around work.
func (d *memoryDesk) subcommand(use, short string, args cobra.PositionalArgs, work func(context.Context, []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(command *cobra.Command, args []string) (err error) {
		// An unset variable must not turn a note for one task into one for all.
		for name, value := range map[string]string{"task": d.filter.Task, "run": d.filter.Run} {
			if value == "" && command.Flags().Changed(name) {
				return fmt.Errorf("--%s is empty", name)
			}
		}
		d.home, d.stdin, d.stdout, d.stderr = findHome(), command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr()
		if d.settings, _, err = settings.Load(string(d.home), "."); err != nil {
			return err
		}
		s, err := d.openStore()
		if err != nil {
			return err
		}
		defer func() { _ = s.Close() }()
		ctx := command.Context()
		if d.filter.Run != "" {
			id, err := findRun(ctx, s, d.filter.Run)
			if err != nil {
				return err
			}
			run, err := s.Run(ctx, id)
			if err != nil {
				return err
			}
			if d.filter.Task != "" && d.filter.Task != run.Task || d.filter.Tenant != "" && d.filter.Tenant != run.Tenant {
				return errors.New("the run is not of that task or tenant")
			}
			d.filter = memory.Filter{Tenant: run.Tenant, Task: run.Task, Run: run.ID}
		}
		if d.Memory, err = d.newMemory(s, d.notice); err != nil {
			return err
		}
		return work(ctx, args)
	}}
}

func (d *memoryDesk) notice(format string, args ...any) { display.Notice(d.stderr, format, args...) }

// writeMemory prints a list as JSON, or for people.
func writeMemory[T any](d *memoryDesk, items []T, none string, write func(io.Writer, ...T) error) error {
	if d.json {
		return display.WriteJSON(d.stdout, append([]T{}, items...))
	}
	if len(items) == 0 {
		d.notice("%s", none)
		return nil
	}
	return write(d.stdout, items...)
}

func (d *memoryDesk) listCommand() *cobra.Command {
	var all bool
	command := d.subcommand("list [KEY]", "List entries, oldest first", cobra.MaximumNArgs(1), func(ctx context.Context, args []string) error {
		entries, err := d.List(ctx, d.filter, strings.Join(args, ""))
		if err != nil {
			return err
		}
		entries = slices.DeleteFunc(entries, func(e memory.Entry) bool { return !all && (e.Status != memory.Valid || e.Expired) })
		return writeMemory(d, entries, "There are no such entries.", display.MemoryEntries)
	})
	command.Flags().BoolVar(&all, "all", false, "also list earlier versions, and what is deprecated or has expired")
	return command
}

func (d *memoryDesk) searchCommand() *cobra.Command {
	var query memory.Query
	command := d.subcommand("search WORD...", "Search as an agent would", cobra.MinimumNArgs(1), func(ctx context.Context, words []string) error {
		embedder, err := d.newEmbedder()
		if err != nil {
			return err
		}
		query.Text = strings.Join(words, " ")
		entries, err := d.Search(ctx, d.filter, query, embedder)
		if err != nil {
			return err
		}
		return writeMemory(d, entries, "Nothing was found.", display.MemoryEntries)
	})
	command.Flags().StringArrayVar(&query.Tags, "tag", nil, "only entries with the tag `TAG`")
	command.Flags().IntVar(&query.Limit, "limit", 10, "show the best `N`, up to 20")
	return command
}

func (d *memoryDesk) logCommand() *cobra.Command {
	return d.subcommand("log", "List reads, recalls and writes, oldest first", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		log, err := d.Log(ctx, d.filter)
		if err != nil {
			return err
		}
		return writeMemory(d, log, "The log has nothing of that.", display.MemoryLog)
	})
}

func (d *memoryDesk) graphCommand() *cobra.Command {
	return d.subcommand("graph", "Draw whose writes reached whose context, in Mermaid", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		log, err := d.Log(ctx, d.filter)
		if err != nil {
			return err
		}
		if d.json {
			return display.WriteJSON(d.stdout, memory.GraphOf(log))
		}
		_, err = io.WriteString(d.stdout, memory.GraphOf(log).Mermaid())
		return err
	})
}
