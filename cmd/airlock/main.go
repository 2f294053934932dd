// Airlock runs agents in a WebAssembly sandbox, under budgets they cannot escape.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
)

// An exitCode is the error of a command that has already said all there is to say.
type exitCode int

const (
	exitFailed     exitCode = 1
	exitUsage      exitCode = 2
	exitNeedsInput exitCode = 3
	exitFinding    exitCode = 4
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

func main() {
	if len(os.Args) > 1 && os.Args[1] == "run" {
		postponeCollection()
	}
	command, err := newRootCommand().ExecuteC()
	code, explained := errors.AsType[exitCode](err)
	if err != nil && !explained {
		display.Notice(os.Stderr, "%v", err)
		// Cobra only counts the arguments, and does not say which it wants.
		if command.ValidateArgs(command.Flags().Args()) != nil {
			fmt.Fprintln(os.Stderr, "Usage:", command.UseLine())
		}
		code = exitUsage
	}
	os.Exit(int(code))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "airlock",
		Short:         "Run agents in a WebAssembly sandbox, under budgets they cannot escape",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w (see '%s --help')", err, command.CommandPath())
	})
	root.AddCommand(newRunCommand(), newResumeCommand(), newInspectCommand(), newAgentsCommand(), newTrustCommand())
	root.AddCommand(newRunsCommand(), newPruneCommand())
	root.AddCommand(newMemoryCommand())
	root.AddCommand(newNewCommand(), newBuildCommand())
	root.AddCommand(newShowCommand(), newReplayCommand(), newExportCommand())
	root.AddCommand(newTestCommand(), newVersionCommand(), newDoctorCommand())
	root.AddCommand(newKeygenCommand(), newSignCommand(), newVerifyCommand(), newKeysCommand(), newPushCommand(), newPullCommand())
	root.AddCommand(newServeCommand(), newTokenCommand(), newCompileCommand())
	root.AddCommand(newMCPCommand())
	root.AddCommand(newWorkerCommand())
	addStoreFlag(root)
	addCompletions(root)
	return root
}
