package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/cmd/airlock/internal/keyring"
	"github.com/airlock/airlock/internal/atomicfile"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/signature"
)

func newSignCommand() *cobra.Command {
	var key, output string
	var maxModule int64
	command := &cobra.Command{
		Use:   "sign FILE",
		Short: "Sign a module's code and manifest",
		Long: `Sign a module's code and manifest, in place of any signature that it has.

The key is that of --key, or the text of the variable ` + keyring.Variable + `, or
the one that 'airlock keygen' made, in that order.`,
		Args: cobra.ExactArgs(1),
		RunE: exitingOnRefusal(func(command *cobra.Command, args []string) error {
			if err := refuseEmpty(command, "key", "output"); err != nil {
				return err
			}
			private, err := findHome().keyring().Private(key)
			if err != nil {
				return err
			}
			module, err := catalog.ReadModule(args[0], maxModule)
			if err != nil {
				return err
			}
			if err := checkBeforeSigning(module, signature.KeyOf(private), command.ErrOrStderr()); err != nil {
				return err
			}
			path := cmp.Or(output, args[0])
			if module, err = signature.Sign(module, private); err == nil {
				err = saveModule(path, module)
			}
			if err == nil {
				display.Notice(command.ErrOrStderr(), "%s is signed by %s", path, signature.KeyOf(private))
			}
			return err
		}),
	}
	command.Flags().StringVar(&key, "key", "", "sign with the `KEY` of that name, or in that file")
	command.Flags().StringVarP(&output, "output", "o", "", "write to `FILE`, and leave the original as it is")
	registerMaxModule(command.Flags(), &maxModule)
	return command
}

// checkBeforeSigning refuses what is no agent, and says whose signature is about to go.
func checkBeforeSigning(module []byte, signer signature.Key, stderr io.Writer) error {
	bare, err := signature.Strip(module)
	if err != nil {
		bare = module // Inspect names the cause better.
	}
	if _, err := runtime.Inspect(bare); err != nil {
		return err
	}
	if earlier, err := signature.Check(module); err != nil {
		display.Notice(stderr, "this replaces a signature that was wrong: the file had changed since it was signed.")
	} else if !earlier.IsZero() && earlier != signer {
		display.Notice(stderr, "this replaces the signature of %s", earlier)
	}
	return nil
}

// saveModule keeps the mode of a file that is there, and any link to it.
func saveModule(path string, module []byte) error {
	mode := os.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		if mode = info.Mode(); !mode.IsRegular() {
			return fmt.Errorf("%s is not a plain file", path)
		}
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	if err := atomicfile.Write(path, module); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return os.Chmod(path, mode)
}

// exitingOnRefusal gives a module that is refused the exit code that it has in a run.
func exitingOnRefusal(run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		err := run(command, args)
		if errors.Is(err, abi.InvalidModule) {
			display.Notice(command.ErrOrStderr(), "%v", err)
			return exitFailed
		}
		return err
	}
}
