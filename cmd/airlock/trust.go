package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/cmd/airlock/internal/settings"
)

func newTrustCommand() *cobra.Command {
	var dir string
	var revoke bool
	command := &cobra.Command{
		Use:   "trust",
		Short: "Let a workspace's settings take effect",
		Long: `Let a workspace's .airlock/settings.toml take effect, until it changes.

Read it first. Settings can start programs on this machine, grant tools, and
send your keys and files to any server.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			file, err := settings.OpenWorkspace(string(findHome()), cmp.Or(dir, "."))
			if err != nil {
				return fmt.Errorf("there are no workspace settings to trust: %w", err)
			}
			if revoke {
				display.Notice(command.ErrOrStderr(), "%s is no longer trusted.", file.Path)
				return file.Revoke()
			}
			parsed, err := file.Parse()
			if err != nil {
				return err
			}
			if err := file.Trust(); err != nil {
				return err
			}
			text, _ := decodeText(file.Path, file.Data, command.ErrOrStderr())
			display.Notice(command.ErrOrStderr(), "%s is trusted until it changes, or until 'airlock trust --revoke'. It says:\n\n%s", file.Path, text)
			if ignored := parsed.UserOnly(); len(ignored) > 0 {
				display.Notice(command.ErrOrStderr(), "only your own settings can set %s, so that takes no effect here.", strings.Join(ignored, ", "))
			}
			return nil
		},
	}
	command.Flags().StringVar(&dir, "dir", "", "the workspace's `PATH` (default the current folder)")
	command.Flags().BoolVar(&revoke, "revoke", false, "take the trust back")
	return command
}
