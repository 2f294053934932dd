package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
)

const (
	replayTimeout = 10 * time.Minute
	// A replay runs one instance at a time, so a file's needs far less than a run's pool.
	filePool = 1 << 30
)

type replayFlags struct {
	recordingFlags
	agents  []string
	dir     string
	timeout time.Duration
	options runtime.Options
}

func newReplayCommand() *cobra.Command {
	var f replayFlags
	command := &cobra.Command{
		Use:   "replay RUN|FILE",
		Short: "Run a recorded run again, with no model, tool or network, and compare",
		Long: `Run a recorded run again, with no model, tool or network, and compare.

` + recordingHelp + `

Each agent gets its recorded replies, and must make the same requests, burn the
same fuel and end the same way. With --agent, a changed agent stands in for the
recorded one of its name, or else for the root, and its fuel may differ.

The exit code is 0 if the run repeats, 1 at the first difference, and 2 if it
could not be replayed.`,
		Example: `  airlock replay last
  airlock replay golden.airlock --agent reviewer.md`,
		Args: needsRun(0),
		RunE: f.execute,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.agents, "agent", nil, "replay against this changed `AGENT`: a .wasm or .md file, or a name")
	flags.StringVar(&f.dir, "dir", "", "look for the names of --agent in the workspace `PATH` (default the current folder)")
	flags.Var(&limitFlag[time.Duration]{&f.timeout, "TIME", replayTimeout.String(), parseTime}, "timeout", "limit the replay's time")
	f.registerBounds(command)
	return command
}

func (f *replayFlags) registerBounds(command *cobra.Command) {
	flags, defaults := command.Flags(), runtime.Defaults()
	f.register(command)
	flags.Var(positive{size(&f.options.Limits.Memory, defaults.Limits.Memory)}, "memory", "bound the memory of a module's initialisation")
	registerBounds(flags, &f.options)
	flags.Lookup("pool").DefValue += ", or " + abi.Size(filePool).String() + " for a FILE"
	for _, gateOnly := range []string{"max-brief", "max-result", "max-artifacts"} {
		_ = flags.MarkHidden(gateOnly)
	}
}

func (f *replayFlags) execute(command *cobra.Command, args []string) error {
	timeout := max(cmp.Or(f.timeout, replayTimeout), 0)
	ctx, cancel := context.WithTimeout(command.Context(), timeout)
	defer cancel()
	command.SetContext(ctx)
	report, err := f.replay(command, args[0])
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("the replay did not end within %s: raise --timeout", timeout)
	case err != nil:
		return err
	case f.json:
		err = writeWithResult(command.OutOrStdout(), report.Result, report)
	default:
		report.StoreFlag = storeFlagAgain()
		err = report.Write(command.OutOrStdout(), args[0])
	}
	if err == nil && !report.Repeats {
		return exitFailed
	}
	return err
}

func (f *replayFlags) replay(command *cobra.Command, given string) (report display.Replay, _ error) {
	ctx, stderr := command.Context(), command.ErrOrStderr()
	recorded, err := f.open(command, given)
	if err != nil {
		return report, err
	}
	defer recorded.close()
	return f.compare(ctx, recorded, stderr, func(airlock *runtime.Runtime, records []journal.Record) ([]abi.Agent, error) {
		return f.loadChanged(ctx, airlock, records, stderr)
	})
}

// compare replays a recording, with the agents of loadChanged in place of its own.
func (f *replayFlags) compare(ctx context.Context, recorded recording, stderr io.Writer,
	loadChanged func(*runtime.Runtime, []journal.Record) ([]abi.Agent, error),
) (report display.Replay, _ error) {
	records, err := recorded.Records(ctx, recorded.id)
	if err != nil {
		return report, err
	}
	if recorded.store == nil {
		f.options.Pool = cmp.Or(f.options.Pool, filePool)
	} else {
		// The user's own runs may need the bounds that the user gave them.
		for _, record := range records {
			f.options.Stack, f.options.MaxRequest = max(f.options.Stack, record.Start.Stack), max(f.options.MaxRequest, record.Start.MaxRequest)
		}
	}
	airlock, err := findHome().newRuntime(f.options, stderr)
	if err != nil {
		return report, err
	}
	defer airlock.Close()
	changed, err := loadChanged(airlock, records)
	if err != nil {
		return report, err
	}
	report = display.NewReplay(records, changed)
	report.Result, err = airlock.Replay(ctx, recorded.id, runtime.ReplayOptions{From: recorded, Changed: changed})
	if divergence, differs := errors.AsType[*runtime.Divergence](err); differs {
		report.Differ(divergence)
		return report, nil
	}
	return report, err
}
