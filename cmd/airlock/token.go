package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/cmd/airlock/internal/settings"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/tenant"
)

func newTokenCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "token",
		Short: "Make, list and revoke the tokens of a server's clients",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("say new, list or revoke (see 'airlock token --help')")
		},
	}
	command.AddCommand(newTokenNewCommand(), newTokenListCommand(), newTokenRevokeCommand())
	return command
}

func withTokens(command *cobra.Command, use func(tenant.Tokens, settings.Settings) error) error {
	e, err := environmentOf("", runtime.Defaults().MaxModule, command.ErrOrStderr())
	if err != nil {
		return err
	}
	s, err := e.openStore()
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()
	return use(tenant.Tokens{Shelf: s}, e.settings)
}

func isConfigured(name string, s settings.Settings) bool {
	_, found := s.Tenants[name]
	return found || name == ""
}

func newTokenNewCommand() *cobra.Command {
	var label string
	command := &cobra.Command{
		Use:   "new [TENANT]",
		Short: "Make a token, and print it once",
		Long: `Make a token for a tenant of your settings, and print it. Without TENANT
it is your own, and reaches the runs of the command line too.

Only its hash is kept, so it cannot be shown again.`,
		Example: "  airlock token new acme --label 'support bot'",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			// An unset shell variable must not get a client the operator's token.
			if slices.Contains(args, "") {
				return errors.New("TENANT is empty: leave it out for a token of your own")
			}
			name := append(args, "")[0]
			return withTokens(command, func(tokens tenant.Tokens, s settings.Settings) error {
				if !isConfigured(name, s) {
					return fmt.Errorf("there is no tenant %.128q: add it under [tenants] in %s", name, findHome().path(settings.FileName))
				}
				secret, token, err := tokens.New(command.Context(), name, label)
				if err != nil {
					return err
				}
				display.Notice(command.ErrOrStderr(), "this token is shown only once. 'airlock token revoke %s' ends it.", token.ID)
				_, err = fmt.Fprintln(command.OutOrStdout(), secret)
				return err
			})
		},
	}
	command.Flags().StringVar(&label, "label", "", "say what the token is for, in a line of `TEXT`")
	return command
}

func newTokenListCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "list",
		Short: "List the tokens, oldest first",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return withTokens(command, func(tokens tenant.Tokens, s settings.Settings) error {
				list, err := tokens.List(command.Context())
				switch {
				case err != nil:
					return err
				case asJSON:
					return display.WriteJSON(command.OutOrStdout(), list)
				case len(list) == 0:
					display.Notice(command.ErrOrStderr(), "there is no token yet. 'airlock token new' makes one.")
					return nil
				}
				return display.Tokens(command.OutOrStdout(), list, func(name string) bool { return isConfigured(name, s) })
			})
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func newTokenRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke ID|TOKEN",
		Short: "End a token at once, also for a server that is running",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return withTokens(command, func(tokens tenant.Tokens, _ settings.Settings) error {
				token, err := tokens.Revoke(command.Context(), args[0])
				if errors.Is(err, tenant.NotFound) {
					return fmt.Errorf("%w: 'airlock token list' has their ids", err)
				} else if err == nil {
					display.Notice(command.ErrOrStderr(), "the token %s is revoked.", token.ID)
				}
				return err
			})
		},
	}
}
