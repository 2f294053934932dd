package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/host/workspace"
	"github.com/airlock/airlock/runtime"
)

type runFlags struct {
	brief       briefFlags
	model       modelFlags
	options     runtime.Options
	dir         string
	allow       []string
	passOn      []string
	json, quiet bool
}

func newRunCommand() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "run AGENT [GOAL]",
		Short: "Run an agent and print its result",
		Long: `Run an agent and print its result.

AGENT is a .wasm file, or one of the built-in agents:
` + describeBuiltins() + `
The result goes to standard output, and progress to standard error. The exit
code is 0 for a result, 1 for a failure, 2 for a mistake in the command or the
set-up, and 3 when the agent has a question.`,
		Example: `  airlock run research "How is fuel counted?" --dir docs
  airlock run agent.wasm "Summarise the notes" --allow 'Read(notes/**)' --tokens 20k`,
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
	flags.StringVar(&f.dir, "dir", "", "make `PATH` the workspace, and grant Read, Grep and Glob in it")
	flags.StringArrayVar(&f.allow, "allow", nil, "add a `GRANT`, such as 'Read(src/**)' or 'Agent(reader)'")
	flags.StringArrayVar(&f.passOn, "pass-on", nil, "add a `GRANT` that the agent may give to children but not use")
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "show no progress")
	f.model.register(flags)
	registerLimits(flags, &f.options.Limits)
	registerBounds(flags, &f.options)
	return command
}

func (f *runFlags) execute(command *cobra.Command, args []string) error {
	// An unset shell variable must not pass for a flag that was left out.
	for _, name := range []string{"dir", "brief", "input", "prices"} {
		if flag := command.Flag(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	stdout, stderr, began := command.OutOrStdout(), command.ErrOrStderr(), time.Now()
	result, err := f.run(command.Context(), args, command.InOrStdin(), stderr)
	// A bad module or brief is a result like any other.
	if failure, ok := errors.AsType[*abi.Failure](err); ok {
		result = abi.Result{
			Agent: agentName(args[0]), Status: abi.Failed, Failure: failure,
			Evidence: []abi.Evidence{}, Assumptions: []string{}, Uncertainties: []string{}, Questions: []string{},
		}
	} else if err != nil {
		return err
	}
	write := display.Result
	if f.json {
		write = display.JSON
	}
	if err := write(stdout, result); err != nil {
		return fmt.Errorf("write the result: %w", err)
	}
	display.Bill(stderr, result, time.Since(began))
	switch {
	case result.OK:
		return nil
	case result.Status == abi.NeedsInput:
		return exitNeedsInput
	}
	return exitFailed
}

func (f *runFlags) run(ctx context.Context, args []string, stdin io.Reader, stderr io.Writer) (abi.Result, error) {
	options, home := f.options, findHome()
	source, err := findAgent(args[0], options.MaxModule)
	if err != nil {
		return abi.Result{}, err
	}
	brief, err := f.brief.read(ctx, args[1:], options.MaxBrief, stdin, stderr)
	if err != nil {
		return abi.Result{}, err
	}
	if err := f.model.configure(&options, home, stderr); err != nil {
		return abi.Result{}, err
	}
	allow := slices.Concat(source.grants, f.allow)
	if f.dir != "" {
		allow = append(allow, "Read", "Grep", "Glob")
	}
	if f.dir != "" || len(f.allow)+len(f.passOn) > 0 {
		files, err := workspace.Open(cmp.Or(f.dir, "."), workspace.Options{Exclude: home.private()})
		if err != nil {
			return abi.Result{}, fmt.Errorf("--dir: %w", err)
		}
		defer func() { _ = files.Close() }()
		options.Tools = files.Tools()
	}
	if !f.quiet {
		progress := display.NewProgress(stderr)
		defer progress.Close()
		options.Events = progress.Show
	}
	resolver := &builtinResolver{}
	options.Resolver = resolver
	if resolver.runtime, err = home.newRuntime(options, stderr); err != nil {
		return abi.Result{}, err
	}
	defer resolver.runtime.Close()

	agent, err := source.load(ctx, resolver.runtime)
	if err != nil {
		return abi.Result{}, err
	}
	if err := checkAgentGrants(slices.Concat(f.allow, f.passOn), agent); err != nil {
		return abi.Result{}, err
	}
	result, err := resolver.runtime.Run(ctx, agent, brief, runtime.RunOptions{Allow: allow, PassOn: f.passOn})
	if errors.Is(err, runtime.ErrUnpriced) {
		err = f.model.explainUnpriced(options.Model.Name(), home)
	}
	return result, err
}
