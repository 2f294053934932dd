package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/runtime/registry"
)

func newPushCommand() *cobra.Command {
	var client registry.Client
	command := &cobra.Command{
		Use:   "push FILE oci://HOST/REPOSITORY:TAG",
		Short: "Publish a module in an OCI registry",
		Long: `Publish a module in an OCI registry, and print its reference by digest.

The credentials are those that 'docker login' has stored.`,
		Example: "  airlock push triage.wasm oci://registry.example.com/team/triage:1.0",
		Args:    cobra.ExactArgs(2),
		RunE: exitingOnRefusal(func(command *cobra.Command, args []string) error {
			ref, err := registry.ParseReference(args[1])
			if err != nil {
				return err
			}
			module, err := catalog.ReadModule(args[0], client.MaxModule)
			if err != nil {
				return err
			}
			pushed, err := client.Push(command.Context(), ref, module)
			if err != nil {
				return withPlainHTTPHint(err)
			}
			if pushed.Signer.IsZero() {
				display.Notice(command.ErrOrStderr(), "%s is not signed, so its users will need --%s. To spare them that, run 'airlock sign' and push again.", args[0], waiverFlag)
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), pushed.Reference)
			return err
		}),
	}
	registerPlainHTTP(command.Flags(), &client.PlainHTTP)
	registerMaxModule(command.Flags(), &client.MaxModule)
	return command
}
