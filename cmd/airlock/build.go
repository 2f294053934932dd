package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/guests/build"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/signature"
)

func newBuildCommand() *cobra.Command {
	var output string
	command := &cobra.Command{
		Use:   "build [DIR]",
		Short: "Build an agent into one .wasm file",
		Long: `Build an agent into one .wasm file with its manifest inside, and print the file's name.

DIR holds an agent in Go, Rust, AssemblyScript, C or Markdown, and is the current
folder by default. A Markdown agent's file may stand in its place.

Building runs the project's own build scripts, outside the sandbox. Build only
source that you trust.`,
		Example: `  airlock build
  airlock build .claude/agents/reviewer.md -o reviewer.wasm`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("output") && !strings.EqualFold(filepath.Ext(output), ".wasm") {
				return fmt.Errorf("--output must name a .wasm file, and is %q", output)
			}
			dir := append(args, ".")[0]
			project, err := build.Open(dir)
			if err != nil {
				return err
			}
			for _, warning := range project.Warnings {
				display.Notice(command.ErrOrStderr(), "%s: %s", project.Manifest.Name, warning)
			}
			module, err := buildChecked(command, project)
			if err != nil {
				display.Notice(command.ErrOrStderr(), "%v", err)
				return exitFailed
			}
			// The check has refused any name that is a path.
			path := cmp.Or(output, project.Manifest.Name+".wasm")
			wasSigned := isSigned(path)
			if err := saveModule(path, module); err != nil {
				return err
			}
			if wasSigned {
				display.Notice(command.ErrOrStderr(), "the file was signed, and the new one is not: airlock sign %s", display.ShellWord(path))
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), display.Clean(path))
			return err
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "", "write to `FILE` (default NAME.wasm in the current folder)")
	return command
}

func isSigned(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > runtime.Defaults().MaxModule {
		return false
	}
	module, _ := os.ReadFile(path)
	_, err := signature.Verify(module)
	return err == nil
}

// buildChecked loads the module as a run would, which also leaves it compiled for the first run.
func buildChecked(command *cobra.Command, project *build.Project) ([]byte, error) {
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	module, err := project.Build(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := runtime.Inspect(module); err != nil {
		return nil, fmt.Errorf("the module would not load: %w", err)
	}
	airlock, err := findHome().newRuntime(runtime.Options{}, command.ErrOrStderr())
	if err != nil {
		return nil, err
	}
	defer airlock.Close()
	_, err = airlock.Load(ctx, module)
	// A bound that a flag of run can raise is no fault of the module's.
	if failure, ok := errors.AsType[*abi.Failure](err); ok && failure.Setting != "" {
		display.Notice(command.ErrOrStderr(), "the module does not load under the default limits: %v", err)
	} else if err != nil {
		return nil, fmt.Errorf("the module would not load: %w", err)
	}
	return module, nil
}
