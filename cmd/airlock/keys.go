package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/cmd/airlock/internal/keyring"
	"github.com/airlock/airlock/runtime/signature"
)

func (h home) keyring() keyring.Keyring { return keyring.Keyring(h) }

// refuseEmpty keeps an unset shell variable from passing for a flag that was left out.
func refuseEmpty(command *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := command.Flag(name); flag != nil && flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	return nil
}

func newKeygenCommand() *cobra.Command {
	var output string
	command := &cobra.Command{
		Use:   "keygen [NAME]",
		Short: "Make a key to sign agents with",
		Long: `Make an Ed25519 key to sign agents with, trust it, and print its public half.

The private half is kept in AIRLOCK_HOME, and is never overwritten. 'airlock sign'
uses the key named "` + keyring.DefaultName + `", which is the default NAME.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := refuseEmpty(command, "output"); err != nil {
				return err
			}
			name := append(args, keyring.DefaultName)[0]
			key, path, err := findHome().keyring().Generate(name, output)
			if err != nil {
				return err
			}
			display.Notice(command.ErrOrStderr(), "the private key is in %s. You trust it as %s, and others can with 'airlock keys add NAME KEY', where KEY is:", path, name)
			_, err = fmt.Fprintln(command.OutOrStdout(), key)
			return err
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "", "write the private key to `FILE` instead")
	return command
}

func newKeysCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "keys",
		Short: "Keep the list of signers that you trust",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("say add, list or remove (see 'airlock keys --help')")
		},
	}
	command.AddCommand(newKeysAddCommand(), newKeysListCommand(), newKeysRemoveCommand())
	return command
}

func newKeysAddCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "add NAME KEY",
		Short: "Trust a public key, under a name of your choice",
		Long: `Trust a public key, under a name of your choice.

Get the key from its owner, and not only from the agent that it has signed.`,
		Args: cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			key, err := signature.ParseKey(args[1])
			if err == nil {
				err = findHome().keyring().Trust(args[0], key)
			}
			if err == nil {
				display.Notice(command.ErrOrStderr(), "you trust %s as %s.", key, args[0])
			}
			return err
		},
	}
}

func newKeysListCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "list",
		Short: "List the keys that you trust",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			signers, err := findHome().keyring().Signers()
			if err != nil {
				return err
			}
			shown := []display.Signer{}
			for _, signer := range signers {
				shown = append(shown, display.Signer{Key: signer.Key.String(), Name: signer.Name, Trusted: true})
			}
			if asJSON {
				return display.WriteJSON(command.OutOrStdout(), shown)
			}
			if len(shown) == 0 {
				display.Notice(command.ErrOrStderr(), "you trust no key yet. 'airlock keys add' and 'airlock keygen' add one.")
			}
			for _, signer := range shown {
				_, failed := fmt.Fprintf(command.OutOrStdout(), "%s  %s\n", signer.Key, display.Clean(signer.Name))
				err = cmp.Or(err, failed)
			}
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func newKeysRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "remove NAME|KEY",
		Short: "Stop trusting a key, also for agents that are already pulled",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			removed, err := findHome().keyring().Remove(args[0])
			if err == nil {
				display.Notice(command.ErrOrStderr(), "you no longer trust %s. It was %s", removed[0].Name, removed[0].Key)
			}
			return err
		},
	}
}

// signer says what the user makes of a key. It is nil for the zero key.
func (h home) signer(key signature.Key) (*display.Signer, error) {
	if key.IsZero() {
		return nil, nil
	}
	name, err := h.keyring().NameOf(key)
	return &display.Signer{Key: key.String(), Name: name, Trusted: name != ""}, err
}
