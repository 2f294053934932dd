package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/registry"
)

func newAgentsCommand() *cobra.Command {
	var f lookFlags
	command := &cobra.Command{
		Use:   "agents",
		Short: "List the agents that can be run by name",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			e, err := readEnvironment(f.dir, runtime.Defaults().MaxModule, command.ErrOrStderr())
			if err != nil {
				return err
			}
			e.catalog.Pull = e.puller.usePinned
			profiles := []display.Profile{}
			for _, entry := range e.catalog.Entries {
				profile, err := e.profile(entry)
				if profile.NotPulled = errors.Is(err, registry.ErrNotPinned); err != nil && !profile.NotPulled {
					profile.Error = err.Error()
				}
				profiles = append(profiles, profile)
			}
			if f.json {
				return display.WriteJSON(command.OutOrStdout(), profiles)
			}
			return display.Profiles(command.OutOrStdout(), profiles)
		},
	}
	f.register(command)
	return command
}
