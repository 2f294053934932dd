package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/runtime/registry"
)

func newPullCommand() *cobra.Command {
	var p puller
	var f pullFlags
	var output string
	var accept bool
	command := &cobra.Command{
		Use:   "pull oci://HOST/REPOSITORY:TAG",
		Short: "Fetch or update an agent from an OCI registry",
		Long: `Fetch an agent from an OCI registry, pin the tag to it, and print its reference by digest.

It must be signed by a key that you trust. If it asks for more than the version
that is pinned, or has another signer, you are shown the difference, and it is
pinned only with your consent. A new tag or digest is compared with the version
that was pinned last in its repository.`,
		Args: cobra.ExactArgs(1),
		RunE: exitingOnRefusal(func(command *cobra.Command, args []string) error {
			p.home, p.stderr, p.client.PlainHTTP = findHome(), command.ErrOrStderr(), f.plainHTTP
			if err := refuseEmpty(command, "output"); err != nil {
				return err
			}
			ref, err := registry.ParseReference(args[0])
			if err != nil {
				return err
			}
			artifact, err := p.update(command.Context(), ref, f.demand(), accept)
			if err == nil && output != "" {
				err = saveModule(output, artifact.Module)
			}
			if err == nil {
				_, err = fmt.Fprintln(command.OutOrStdout(), artifact.Reference)
			}
			return err
		}),
	}
	command.Flags().StringVarP(&output, "output", "o", "", "also write the module to `FILE`")
	command.Flags().BoolVar(&accept, "accept-changes", false, "consent to an update that asks for more, or has another signer")
	f.register(command.Flags())
	registerMaxModule(command.Flags(), &p.client.MaxModule)
	return command
}

func (p puller) update(ctx context.Context, ref registry.Reference, d demand, accept bool) (*registry.Artifact, error) {
	if p.home == "" {
		return nil, errNowhereToPull
	}
	artifact, err := p.download(ref)
	if err != nil {
		return nil, err
	}
	if err := p.checkTrust(ref.String(), artifact.Signer, d); err != nil {
		return nil, err
	}
	if p.showChanges(ref, artifact) && !accept && !consents(ctx, newPrompter(p.stderr)) {
		display.Notice(p.stderr, "no pin has changed. To take the update, pull with --accept-changes.")
		return nil, exitFailed
	}
	return artifact, p.pin(ref, artifact)
}

// showChanges lists what needs consent before ref may stand for an update, and reports whether anything does.
func (p puller) showChanges(ref registry.Reference, update *registry.Artifact) bool {
	changes := p.changes(ref, update)
	if len(changes) > 0 {
		display.Notice(p.stderr, "%s differs from the version that is pinned. The update", ref)
		display.Changes(p.stderr, changes)
	}
	return len(changes) > 0
}

// pinnedBefore returns the version that an update follows. It is nil for the
// first of a repository, and for one that the user has taken already.
func (p puller) pinnedBefore(ref registry.Reference, update *registry.Artifact) (*registry.Artifact, error) {
	cache := p.cache()
	if pinned, err := cache.Pinned(ref); pinned == update.Reference {
		return nil, nil
	} else if !errors.Is(err, registry.ErrNotPinned) {
		return cache.Get(ref)
	}
	if _, err := cache.Pinned(update.Reference); err == nil {
		return nil, nil
	}
	latest, err := cache.Latest(ref)
	if errors.Is(err, registry.ErrNotPinned) {
		return nil, nil
	}
	return latest, err
}

func (p puller) changes(ref registry.Reference, update *registry.Artifact) []string {
	before, err := p.pinnedBefore(ref, update)
	if err != nil {
		return []string{"may ask for anything more, since that version cannot be read: " + err.Error()}
	} else if before == nil {
		return nil
	}
	changes := registry.MoreAuthority(before.Manifest, update.Manifest)
	if before.Signer != update.Signer {
		was, _ := p.home.signer(before.Signer)
		is, _ := p.home.signer(update.Signer)
		changes = append(changes, fmt.Sprintf("has another signer, and so another private memory: it was %s, and is %s", was, is))
	}
	return changes
}

func consents(ctx context.Context, user *prompter) bool {
	if user == nil {
		return false
	}
	answer := strings.ToLower(user.read(ctx, func() { _, _ = fmt.Fprint(user.screen, "Take the update? [y/N] ") }))
	return answer == "y" || answer == "yes"
}
