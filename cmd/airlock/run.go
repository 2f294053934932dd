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
	"github.com/spf13/pflag"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/runtime"
)

// runFlags are those of run and resume.
type runFlags struct {
	flags   *pflag.FlagSet
	brief   briefFlags
	grants  grantFlags
	model   modelFlags
	output  outputFlags
	pull    pullFlags
	options runtime.Options
	dryRun  bool
	// entry and config are for Extism plugins.
	entry  string
	config []string

	task           string
	fresh, noStore bool
	answers        []string
	temporal       string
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
  airlock run orchestrator --dir . --allow Edit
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
		RunE: func(command *cobra.Command, args []string) error {
			return f.execute(command, catalog.NameOf(args[0]), func(ctx context.Context, s *session) (display.Outcome, error) { return s.run(ctx, args) })
		},
	}
	flags := command.Flags()
	f.brief.register(flags)
	flags.StringVar(&f.task, "task", "", "join the task `NAME`: share its working memory, and start from its hand-off sheet")
	flags.BoolVar(&f.fresh, "fresh", false, "leave the task's hand-off sheet out")
	flags.BoolVar(&f.noStore, "no-store", false, "record nothing of this run")
	flags.StringVar(&f.entry, "entry", "", "run the `NAME`d function of an Extism plugin, or agent of a module")
	flags.StringArrayVar(&f.config, "config", nil, "give an Extism plugin a `KEY=VALUE` of config")
	flags.BoolVar(&f.dryRun, "dry-run", false, "call no model, and have the agent estimate its bill")
	f.register(command)
	command.MarkFlagsMutuallyExclusive("task", "no-store")
	return command
}

func (f *runFlags) register(command *cobra.Command) {
	f.flags = command.Flags()
	f.flags.SortFlags = false
	f.grants.register(f.flags)
	f.flags.StringVar(&f.temporal, "temporal", "", temporalHelp)
	f.flags.StringVar(&f.grants.workspace, "workspace", "", "with --temporal, work in the workers' workspace `NAME`, and grant Read, Grep and Glob in it")
	f.output.register(command)
	f.model.register(f.flags)
	f.pull.register(f.flags)
	registerLimits(f.flags, &f.options.Limits)
	registerBounds(f.flags, &f.options)
}

const agentHelp = `AGENT is the path of a .wasm or .md file, an oci:// reference, or a name: of a
built-in agent, of one in your settings, or of a file in the workspace's
.airlock/agents or .claude/agents, in that order. 'airlock agents' lists them.`

func (f *runFlags) execute(command *cobra.Command, agent string, work func(context.Context, *session) (display.Outcome, error)) error {
	if err := refuseEmpty(command, "dir", "brief", "input", "prices", "output-schema", "fail-on", "patch", "log", "task", "artifacts", "temporal", "workspace"); err != nil {
		return err
	}
	if err := f.output.check(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// After the first signal a second one has its usual effect.
	context.AfterFunc(ctx, stop)
	began := time.Now()
	s := newSession(f, command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr())
	done, err := work(ctx, s)
	s.close()
	// A bad module or brief is a result like any other.
	if failure, ok := errors.AsType[*abi.Failure](err); ok {
		done.Result = abi.Result{
			Agent: agent, Status: abi.Failed, Failure: failure,
			Evidence: []abi.Evidence{}, Assumptions: []string{}, Uncertainties: []string{}, Questions: []string{},
		}
	} else if err != nil {
		return err
	}
	return f.output.write(s.stdout, s.stderr, done, time.Since(began))
}
