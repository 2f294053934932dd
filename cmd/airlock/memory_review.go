package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/host/memory"
)

func (d *memoryDesk) reviewCommand() *cobra.Command {
	var accept, reject []string
	command := d.subcommand("review", "Accept or reject what agents propose for long-term memory", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		pending, err := d.Pending(ctx, d.filter)
		switch {
		case err != nil:
			return err
		case len(accept)+len(reject) > 0:
			return d.decideAll(ctx, pending, accept, reject)
		case !d.json && len(pending) > 0 && isTerminal(d.stdin):
			return d.askAbout(ctx, pending)
		}
		return writeMemory(d, pending, "No proposal awaits review.", display.MemoryProposals)
	})
	command.Long = command.Short + ".\n\nOn a terminal it asks about each proposal. Elsewhere it lists them."
	command.Flags().StringArrayVar(&accept, "accept", nil, "accept the proposal `ID`")
	command.Flags().StringArrayVar(&reject, "reject", nil, "reject the proposal `ID`")
	return command
}

// decideAll decides nothing if an id is wrong, and goes on past a conflict.
func (d *memoryDesk) decideAll(ctx context.Context, pending []memory.Proposal, accept, reject []string) (failed error) {
	ids := slices.Concat(accept, reject)
	for i, id := range ids {
		if slices.Contains(ids[:i], id) {
			return fmt.Errorf("the proposal %.40q is named twice", id)
		}
		if !slices.ContainsFunc(pending, func(p memory.Proposal) bool { return p.ID == id }) {
			return fmt.Errorf("no proposal %.40q awaits review here: 'airlock memory review --json' lists them", id)
		}
	}
	var decided []memory.Proposal
	for i, id := range ids {
		verdict := memory.Accepted
		if i >= len(accept) {
			verdict = memory.Rejected
		}
		if proposal, err := d.decide(ctx, id, verdict); err == nil {
			decided = append(decided, proposal)
		} else if failed = exitFailed; !errors.Is(err, exitFailed) {
			return err
		}
	}
	if err := writeMemory(d, decided, "Nothing was decided.", display.MemoryProposals); err != nil {
		return err
	}
	return failed
}

// decide explains a proposal that no longer applies, and returns exitFailed for it.
func (d *memoryDesk) decide(ctx context.Context, id string, verdict memory.Verdict) (memory.Proposal, error) {
	proposal, err := d.Decide(ctx, d.filter.Tenant, id, verdict)
	if refusal, refused := errors.AsType[*abi.Error](err); refused {
		d.notice("the proposal %s cannot be %s: %v", id, verdict, refusal)
		return proposal, exitFailed
	}
	return proposal, err
}

func (d *memoryDesk) askAbout(ctx context.Context, pending []memory.Proposal) error {
	keyboard := bufio.NewScanner(d.stdin)
	for _, proposal := range pending {
		if err := d.showProposal(ctx, proposal); err != nil {
			return err
		}
		for decided := false; !decided; {
			_, _ = io.WriteString(d.stderr, "Accept, reject, skip or quit? [a/r/S/q] ")
			if !keyboard.Scan() {
				return keyboard.Err()
			}
			var err error
			switch decided = true; strings.ToLower(strings.TrimSpace(keyboard.Text())) {
			case "a", "accept":
				_, err = d.decide(ctx, proposal.ID, memory.Accepted)
			case "r", "reject":
				_, err = d.decide(ctx, proposal.ID, memory.Rejected)
			case "s", "skip", "":
			case "q", "quit":
				return nil
			default:
				decided = false
			}
			if errors.Is(err, exitFailed) {
				decided = false
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

// showProposal puts the entry as it is now before the change to it.
func (d *memoryDesk) showProposal(ctx context.Context, p memory.Proposal) error {
	entries, err := d.List(ctx, memory.Filter{Tenant: p.Tenant, Task: p.Task}, p.Key)
	if err != nil {
		return err
	}
	current := slices.DeleteFunc(entries, func(e memory.Entry) bool { return e.Place != p.Place || e.Status == memory.Updated })
	_, _ = io.WriteString(d.stderr, "\n")
	return errors.Join(display.MemoryEntries(d.stderr, current...), display.MemoryProposals(d.stderr, p))
}
