package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/cmd/airlock/internal/testcase"
	"github.com/airlock/airlock/runtime/journal/view"
)

const caseTimeout = time.Minute

// testFlags has a replay's flags, which bound the cases of both kinds. Its dir is the project.
type testFlags struct{ replayFlags }

func newTestCommand() *cobra.Command {
	var f testFlags
	command := &cobra.Command{
		Use:   "test [DIR|AGENT] [CASE...]",
		Short: "Run an agent against the cases in tests/, offline",
		Long: `Run an agent against the cases in tests/, offline, and record nothing.

DIR is a project, which is built first: the current folder by default. AGENT is
a .wasm or .md file, or a built-in name. CASE is a file in tests/, or its name.

A case is a run from 'airlock export', which the agent must repeat, or JSON:

  {"brief": {"goal": "When does the ferry leave?"},
   "replies": [{"content": "At nine."}],
   "expect": {"status": "done", "conclusion_contains": "nine", "max_tokens": 2000}}

It may also have tools, dir, answers, allow, entry and limits, and expect a
reason, an output or a schema. No case can write, run a command or use the network.

The exit code is 0 if all cases pass, 1 if one fails, and 2 if one cannot be run.`,
		Example: `  airlock test
  airlock test reviewer.md finds-the-bug
  airlock export last -o tests/ferry.airlock    # keep the last run as a case`,
		RunE: f.execute,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.dir, "dir", "", "take the cases from the project at `PATH`, and not from beside the agent")
	flags.Var(&limitFlag[time.Duration]{&f.timeout, "TIME", caseTimeout.String(), parseTime}, "timeout", "limit the time of each case")
	f.registerBounds(command)
	flags.Lookup("memory").Usage = "limit the memory of one instance"
	flags.Lookup("max-file").Usage = "bound the memory that a recorded run can claim"
	flags.Lookup("pool").DefValue = abi.Size(filePool).String()
	return command
}

func (f *testFlags) execute(command *cobra.Command, args []string) error {
	if slices.Contains(args, "") || f.dir == "" && command.Flags().Changed("dir") {
		return errors.New("an argument is empty")
	}
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	f.timeout, f.options.Pool = max(cmp.Or(f.timeout, caseTimeout), 0), cmp.Or(f.options.Pool, filePool)
	target, names := f.splitArguments(args)
	project, err := testcase.Open(f.projectOf(target))
	if _, missing := os.Stat(target); err != nil && missing != nil {
		return fmt.Errorf("%q is no folder or file, and %w", target, err)
	} else if err != nil {
		return err
	}
	defer project.Close()
	cases, err := project.Read(names)
	if err != nil {
		return err
	}
	t := &tester{testFlags: f, project: project, stderr: command.ErrOrStderr()}
	if err := t.findAgent(ctx, target); err != nil {
		return err
	}
	report, stdout := display.TestReport{Agent: t.source.Manifest.Name}, command.OutOrStdout()
	for _, c := range cases {
		done := t.run(ctx, c)
		if ctx.Err() != nil {
			return fmt.Errorf("stopped in the case %s: %w", c.Name, context.Cause(ctx))
		}
		if report.Add(done); !f.json {
			if err := done.Write(stdout); err != nil {
				return err
			}
		}
	}
	switch err := f.writeReport(stdout, report); {
	case err != nil || report.OK:
		return err
	case report.Errors > 0:
		return exitUsage
	}
	return exitFailed
}

func (f *testFlags) writeReport(w io.Writer, report display.TestReport) error {
	if !f.json {
		return report.WriteTotals(w)
	}
	var deepest abi.Result
	for _, c := range report.Cases {
		if len(c.Result.Output) > 0 && !view.Body(c.Result.Output).IsJSON() {
			deepest = c.Result
		}
	}
	return writeWithResult(w, deepest, report)
}
