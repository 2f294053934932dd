package main

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/cmd/airlock/internal/settings"
	"github.com/airlock/airlock/cmd/airlock/internal/testcase"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/store"
)

const completedRuns = 50

// addCompletions goes by each command's usage line and its flags' names, so that a new command needs no more.
func addCompletions(command *cobra.Command) {
	for _, child := range command.Commands() {
		addCompletions(child)
	}
	switch usage := append(strings.Fields(command.Use), ""); {
	case command.ValidArgsFunction != nil || command.HasSubCommands():
	case command.Name() == "test":
		command.ValidArgsFunction = completeCases
	case usage[1] == "AGENT":
		command.ValidArgsFunction = onlyFirst(completeAgents)
	case strings.HasPrefix(usage[1], "RUN"):
		command.ValidArgsFunction = onlyFirst(completeRuns)
	case usage[1] == "" || usage[1] == "NAME":
		command.ValidArgsFunction = cobra.NoFileCompletions
	}
	for flag, complete := range map[string]cobra.CompletionFunc{
		"agent":   completeAgents,
		"model":   completeModels,
		"dir":     cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		"fail-on": cobra.FixedCompletions(display.Severities, cobra.ShellCompDirectiveNoFileComp),
	} {
		_ = command.RegisterFlagCompletionFunc(flag, complete) // Most commands lack the flag.
	}
}

func onlyFirst(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(command, args, begun)
	}
}

// offer leaves out any name that a shell could expand, or a command take for a flag: shells
// put completions through eval, and a stranger may have named the files.
func offer(names []string, begun string) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		return !strings.HasPrefix(name, begun) || !host.ValidName(name) || strings.HasPrefix(name, "-")
	})
}

func givenDir(command *cobra.Command) string {
	dir, _ := command.Flags().GetString("dir")
	return dir
}

// completeAgents reads no agent's file. Where no name fits, the shell offers files.
func completeAgents(command *cobra.Command, _ []string, begun string) (names []string, _ cobra.ShellCompDirective) {
	if e, err := readEnvironment(givenDir(command), runtime.Defaults().MaxModule, io.Discard); err == nil {
		for _, entry := range e.catalog.Entries {
			names = append(names, entry.Name)
		}
	}
	// A shell that is given a name offers no file, though one may begin the same way.
	if names = offer(names, begun); len(names) > 0 {
		names = append(names, offer(filesHere(".wasm", ".md"), begun)...)
	}
	return names, cobra.ShellCompDirectiveDefault
}

func filesHere(suffixes ...string) (names []string) {
	entries, _ := os.ReadDir(".")
	for _, entry := range entries {
		if slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(strings.ToLower(entry.Name()), suffix) }) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func completeModels(command *cobra.Command, _ []string, begun string) (names []string, _ cobra.ShellCompDirective) {
	e, _ := readEnvironment(givenDir(command), runtime.Defaults().MaxModule, io.Discard)
	for alias := range e.settings.Models {
		names = append(names, alias)
	}
	slices.Sort(names)
	return offer(names, begun), cobra.ShellCompDirectiveNoFileComp
}

// completionPatience is how long a shell waits for a store on a server.
const completionPatience = 3 * time.Second

// completeRuns offers the newest first, and makes no store where there is none.
func completeRuns(command *cobra.Command, _ []string, begun string) ([]string, cobra.ShellCompDirective) {
	directive := cobra.ShellCompDirectiveKeepOrder
	if !strings.Contains(command.Use, "FILE") {
		directive |= cobra.ShellCompDirectiveNoFileComp
	}
	e, err := storeEnvironment()
	url, _, _ := e.storeURL()
	if _, missing := os.Stat(url); err != nil || missing != nil && !settings.IsServer(url) {
		return nil, directive
	}
	ctx, cancel := context.WithTimeout(command.Context(), completionPatience)
	defer cancel()
	s, err := e.openStoreWithin(ctx)
	if err != nil {
		return nil, directive
	}
	defer func() { _ = s.Close() }()
	runs, _ := s.Runs(ctx, store.Filter{Prefix: begun, Limit: completedRuns})
	offered := offer([]string{"last"}, begun)
	for _, run := range runs {
		if about := offer([]string{run.Agent, string(run.Status)}, ""); host.ValidName(run.ID) {
			offered = append(offered, cobra.CompletionWithDesc(run.ID, strings.Join(about, ", ")))
		}
	}
	return offered, directive
}

func completeCases(command *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
	f := testFlags{replayFlags{dir: givenDir(command)}}
	target, given := f.splitArguments(args)
	project, err := testcase.Open(f.projectOf(target))
	if err != nil {
		return nil, cobra.ShellCompDirectiveDefault
	}
	defer project.Close()
	names := slices.DeleteFunc(project.Names(), func(name string) bool { return slices.Contains(given, name) })
	return offer(names, begun), cobra.ShellCompDirectiveDefault
}
