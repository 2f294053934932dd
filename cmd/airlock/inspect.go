package main

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
)

// lookFlags are those of the commands that only look at agents.
type lookFlags struct {
	dir  string
	json bool
}

func (f *lookFlags) register(command *cobra.Command) {
	command.Flags().StringVar(&f.dir, "dir", "", "look in the workspace `PATH` (default the current folder)")
	command.Flags().BoolVar(&f.json, "json", false, "print JSON")
}

func newInspectCommand() *cobra.Command {
	var f lookFlags
	var plainHTTP bool
	command := &cobra.Command{
		Use:   "inspect AGENT",
		Short: "Say what an agent asks for, without running it",
		Long:  "Say what an agent asks for, without running it.\n\n" + agentHelp,
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			e, err := readEnvironment(f.dir, runtime.Defaults().MaxModule, command.ErrOrStderr())
			if err != nil {
				return err
			}
			entry, err := e.catalog.Find(args[0])
			if err != nil {
				return err
			}
			e.pullAs(entry, onlyLooking, plainHTTP)
			profile, err := e.profile(entry)
			switch {
			case errors.Is(err, abi.InvalidModule):
				display.Notice(command.ErrOrStderr(), "%v", err)
				return exitFailed
			case err != nil:
				return err
			case f.json:
				return display.WriteJSON(command.OutOrStdout(), profile)
			}
			return profile.Write(command.OutOrStdout())
		},
	}
	f.register(command)
	registerPlainHTTP(command.Flags(), &plainHTTP)
	return command
}

func (e environment) profile(entry *catalog.Entry) (display.Profile, error) {
	p := display.Profile{Name: entry.Name, Origin: string(entry.Origin), Path: entry.Path, Tools: []string{}, Warnings: []string{}}
	source, err := entry.Source()
	if err != nil {
		return p, err
	}
	manifest := source.Manifest
	if entry.Origin.NamesItself() {
		p.Name = manifest.Name
	}
	if p.Signer, err = e.home.signer(source.Signer); err != nil {
		return p, err
	}
	if p.Pinned, p.AgentID = source.Pinned, source.ID; p.Pinned != "" && (p.Signer == nil || !p.Signer.Trusted) {
		p.Warnings = append(p.Warnings, "it runs only with --"+waiverFlag+", since "+distrust("it", p.Signer))
	}
	p.Kind, p.Version, p.Description, p.Limits = "wasm", manifest.Version, manifest.Description, manifest.Limits
	p.PassOn, p.DisallowedTools = manifest.PassOn, manifest.DisallowedTools
	p.InputSchema, p.OutputSchema, p.Granted = manifest.InputSchema, manifest.OutputSchema, entry.Policy.Tools
	if p.Tools = source.Tools; p.Tools == nil {
		p.Tools = []string{"*"}
	}
	if d := source.Markdown; d != nil {
		// A module's manifest can say what it likes of its code.
		if p.Model, p.MaxTurns = cmp.Or(entry.Policy.Model, d.Model), d.MaxTurns; source.Module == nil {
			p.Kind = "markdown"
		}
	}
	for _, grant := range p.Tools {
		p.Meanings = append(p.Meanings, e.meaningOf(grant))
	}
	granted, _ := host.ParseGrants(entry.Policy.Tools)
	p.Flags, _ = flagsFor(source, host.Grants{granted}, e.settings)
	p.Warnings = append(p.Warnings, entry.Warnings()...)
	if reads, sends := e.catalog.Exposure(p.Name, manifest, e.settings); reads != "" && sends != "" {
		p.CanLeak = true
		p.Warnings = append(p.Warnings, "with all that it asks for, it could read private data ("+reads+") and send it out ("+sends+
			"). Grant only one of the two, or only destinations that you trust")
	}
	return p, nil
}

func (e environment) meaningOf(grant string) string {
	tool, pattern, scoped := strings.Cut(strings.TrimSuffix(grant, ")"), "(")
	power, exists := catalog.PowerOf(tool, e.settings)
	switch {
	case tool == "*":
		return "use whatever you grant it"
	case !exists:
		return "nothing: there is no such tool here"
	case scoped:
		return power.Words + ", only " + pattern
	}
	return power.Words
}
