package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/internal/atomicfile"
	"github.com/airlock/airlock/runtime/bundle"
)

func newExportCommand() *cobra.Command {
	var output string
	var asJSON bool
	command := &cobra.Command{
		Use:   "export RUN",
		Short: "Write a recorded run to one file, with its modules",
		Long: `Write a recorded run to one file, with its modules, and print the file's name.

On any machine, 'airlock show' and 'airlock replay' take the file in place of a
run. It cannot be resumed. It holds all that the agents saw, so only you can read it.

RUN is an id from 'airlock runs', the start of one, or "last".`,
		Example: `  airlock export last -o bug.airlock`,
		Args:    needsRun(0),
		RunE: func(command *cobra.Command, args []string) error {
			switch {
			case output == "" && command.Flags().Changed("output"):
				return errors.New("--output is empty")
			case output == "-" && asJSON:
				return errors.New("with --output -, standard output has no room for --json")
			}
			recorded, err := openStored(command, args[0])
			if err != nil {
				return err
			}
			defer recorded.close()
			path := cmp.Or(output, recorded.id+".airlock")
			if err := export(command, recorded, path); err != nil {
				return fmt.Errorf("export to %s: %w", path, err)
			}
			display.Notice(command.ErrOrStderr(), "the file holds all that the agents saw and said: briefs, files, tool output and prompts. Share it with care.")
			if asJSON {
				return display.WriteJSON(command.OutOrStdout(), map[string]string{"run_id": recorded.id, "file": path})
			} else if path != "-" {
				_, err = fmt.Fprintln(command.OutOrStdout(), display.Clean(path))
			}
			return err
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "", "write to `FILE`, or to standard output for - (default RUN.airlock)")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func export(command *cobra.Command, recorded recording, path string) error {
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	write := func(w io.Writer) error {
		if isTerminal(w) {
			return errors.New("that is a terminal, and the file is not text")
		}
		buffered := bufio.NewWriter(w)
		return cmp.Or(bundle.Write(ctx, buffered, recorded, recorded.id), buffered.Flush())
	}
	if path == "-" {
		return write(command.OutOrStdout())
	}
	// A pipe or a device is written to, and not replaced.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		stop() // Opening a pipe waits for its reader, and no context ends that.
		ctx = command.Context()
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return cmp.Or(write(file), file.Close())
	}
	return atomicfile.Replace(path, write)
}
