package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
	"github.com/airlock/airlock/runtime"
)

type runFlags struct {
	brief   briefFlags
	grants  grantFlags
	model   modelFlags
	output  outputFlags
	options runtime.Options
	dryRun  bool
	// entry and config are for Extism plugins.
	entry  string
	config []string
}

func newRunCommand() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "run AGENT [GOAL]",
		Short: "Run an agent and print its result",
		Long: `Run an agent and print its result.

` + agentHelp + `

The result goes to standard output, and progress to standard error. The exit
code is 0 for a result, 1 for a failure, 2 for a mistake in the command or the
set-up, 3 when the agent has a question, and 4 for a finding under --fail-on.`,
		Example: `  airlock run research "How is fuel counted?" --dir docs
  git diff | airlock run code-reviewer --attach - --dir . --fail-on high
  airlock run debugger "Fix TestParse" --dir . --allow Edit --allow 'Bash(go test:*)' --propose`,
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				return errors.New("name an agent to run (see 'airlock run --help')")
			case len(args) > 2:
				return fmt.Errorf("the goal must be one argument, and here it is %d: put it in quotes", len(args)-1)
			}
			return nil
		},
		RunE: f.execute,
	}
	flags := command.Flags()
	flags.SortFlags = false
	f.brief.register(flags)
	f.grants.register(flags)
	f.output.register(command)
	f.model.register(flags)
	flags.StringVar(&f.entry, "entry", "", "run the `NAME`d function of an Extism plugin, or agent of a module")
	flags.StringArrayVar(&f.config, "config", nil, "give an Extism plugin a `KEY=VALUE` of config")
	flags.BoolVar(&f.dryRun, "dry-run", false, "call no model, and have the agent estimate its bill")
	registerLimits(flags, &f.options.Limits)
	registerBounds(flags, &f.options)
	return command
}

const agentHelp = `AGENT is the path of a .wasm or .md file, or a name: of a built-in agent, of one
in your settings, or of a file in the workspace's .airlock/agents or
.claude/agents, in that order. 'airlock agents' lists them.`

func (f *runFlags) execute(command *cobra.Command, args []string) error {
	// An unset shell variable must not pass for a flag that was left out.
	for _, name := range []string{"dir", "brief", "input", "prices", "output-schema", "fail-on", "patch", "log"} {
		if flag := command.Flag(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	if err := f.output.check(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// After the first signal a second one has its usual effect.
	context.AfterFunc(ctx, stop)
	began := time.Now()
	s := &session{runFlags: f, stdin: command.InOrStdin(), stderr: command.ErrOrStderr()}
	done, err := s.run(ctx, args)
	// A bad module or brief is a result like any other.
	if failure, ok := errors.AsType[*abi.Failure](err); ok {
		done.Result = abi.Result{
			Agent: catalog.NameOf(args[0]), Status: abi.Failed, Failure: failure,
			Evidence: []abi.Evidence{}, Assumptions: []string{}, Uncertainties: []string{}, Questions: []string{},
		}
	} else if err != nil {
		return err
	}
	return f.output.write(command.OutOrStdout(), s.stderr, done, time.Since(began))
}
