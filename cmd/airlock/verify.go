package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/registry"
	"github.com/airlock/airlock/runtime/signature"
)

type verdict struct {
	OK bool `json:"ok"`
	// Status is trusted, untrusted, unsigned or invalid.
	Status  string          `json:"status"`
	Signer  *display.Signer `json:"signer,omitempty"`
	Message string          `json:"message"`
}

func newVerifyCommand() *cobra.Command {
	var asJSON bool
	var client registry.Client
	command := &cobra.Command{
		Use:   "verify FILE|oci://…",
		Short: "Check that a module is signed by a key that you trust",
		Long: `Check that a module is signed by a key that you trust.

The exit code is 0 if so, and 1 for a signature that is missing, wrong or by another key.`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			p := puller{home: findHome(), client: client, stderr: command.ErrOrStderr()}
			v, err := p.verify(args[0])
			switch {
			case err != nil:
			case asJSON:
				err = display.WriteJSON(command.OutOrStdout(), v)
			case v.OK:
				_, err = fmt.Fprintln(command.OutOrStdout(), display.Clean(v.Message))
			default:
				display.Notice(command.ErrOrStderr(), "%s", v.Message)
			}
			if err == nil && !v.OK {
				return exitFailed
			}
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	registerPlainHTTP(command.Flags(), &client.PlainHTTP)
	registerMaxModule(command.Flags(), &client.MaxModule)
	return command
}

func (p puller) verify(given string) (verdict, error) {
	key, err := p.signerOf(given)
	if failure, refused := errors.AsType[*abi.Failure](err); refused {
		return verdict{Status: "invalid", Message: failure.Error()}, nil
	} else if err != nil {
		return verdict{}, err
	}
	switch signer, err := p.home.signer(key); {
	case err != nil:
		return verdict{}, err
	case signer == nil:
		return verdict{Status: "unsigned", Message: distrust(given, nil)}, nil
	case !signer.Trusted:
		return verdict{Status: "untrusted", Signer: signer, Message: distrust(given, signer)}, nil
	default:
		return verdict{OK: true, Status: "trusted", Signer: signer, Message: given + " is signed by " + signer.String()}, nil
	}
}

func (p puller) signerOf(given string) (signature.Key, error) {
	if !registry.IsReference(given) {
		module, err := catalog.ReadModule(given, p.client.MaxModule)
		if err == nil {
			_, err = runtime.Inspect(module)
		}
		if err != nil {
			return signature.Key{}, err
		}
		return signature.Check(module)
	}
	ref, err := registry.ParseReference(given)
	if err != nil {
		return signature.Key{}, err
	}
	artifact, err := p.use(ref, onlyLooking)
	if err != nil {
		return signature.Key{}, err
	}
	return artifact.Signer, nil
}

// distrust says why a module has no trusted signature, and what would give it one.
func distrust(subject string, signer *display.Signer) string {
	if signer == nil {
		return subject + " is not signed"
	}
	return fmt.Sprintf("%s is signed by %s. If its author confirms that key, trust it with: airlock keys add NAME %s", subject, signer, signer.Key)
}
