package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/bundle"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

const recordingHelp = `RUN is an id from 'airlock runs', the start of one, or "last". FILE comes from
'airlock export', and - reads one from standard input.`

// A recording is a run of the store's, or one in a file.
type recording struct {
	journal.Reader
	id string
	// store is nil for a file.
	store store.Store
}

func (r recording) close() {
	if r.store != nil {
		_ = r.store.Close() // Nothing was written.
	}
}

// recordingFlags are those of the commands that take RUN or FILE.
type recordingFlags struct {
	json    bool
	maxFile int64
}

func (f *recordingFlags) register(command *cobra.Command) {
	command.Flags().BoolVar(&f.json, "json", false, "print JSON")
	command.Flags().Var(positive{size(&f.maxFile, bundle.DefaultLimit)}, "max-file", "bound the memory that a FILE can claim")
}

// open takes a name without a dot or a slash for a run first, so that no file can stand in for one.
func (f *recordingFlags) open(command *cobra.Command, given string) (recording, error) {
	if given == "-" {
		return f.read(command.Context(), "standard input", command.InOrStdin())
	}
	if !strings.ContainsAny(given, `./\`) {
		stored, err := openStored(command, given)
		if info, statErr := os.Stat(given); err == nil || statErr != nil || info.IsDir() {
			return stored, err
		}
	}
	file, err := os.Open(given)
	if err != nil {
		return recording{}, err
	}
	defer func() { _ = file.Close() }()
	return f.read(command.Context(), given, file)
}

func (f *recordingFlags) read(ctx context.Context, name string, file io.Reader) (recording, error) {
	exported, err := bundle.Read(ctx, file, f.maxFile)
	switch {
	case errors.Is(err, bundle.ErrTooLarge):
		return recording{}, fmt.Errorf("%s: %w. If you trust it, raise --max-file", name, err)
	case err != nil:
		return recording{}, fmt.Errorf("%s: %w", name, err)
	}
	return recording{Reader: exported, id: exported.Run()}, nil
}

func openStored(command *cobra.Command, given string) (r recording, err error) {
	e, err := readEnvironment("", runtime.Defaults().MaxModule, command.ErrOrStderr())
	if err != nil {
		return r, err
	}
	if r.store, err = e.openStore(); err != nil {
		return r, err
	}
	r.Reader = r.store
	if r.id, err = findRun(command.Context(), r.store, given); err != nil {
		r.close()
	}
	return r, err
}

// needsRun checks the arguments of a command that takes a run, and up to more others.
func needsRun(more int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New(`name a run, or say "last": 'airlock runs' lists them`)
		}
		if len(args) > 1+more {
			return fmt.Errorf("%q is one argument too many (see '%s --help')", args[1+more], command.CommandPath())
		}
		return nil
	}
}
