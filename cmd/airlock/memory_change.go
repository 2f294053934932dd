package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/internal/secret"
	"github.com/airlock/airlock/internal/timespan"
)

// maxPipedEntry is far above any entry, in any encoding.
const maxPipedEntry = 1 << 20

func registerPlace(command *cobra.Command, place *memory.Place) {
	command.Flags().StringVar((*string)(&place.Layer), "layer", "", "the `LAYER`: short, working or long")
	command.Flags().StringVar((*string)(&place.Scope), "scope", "", "the `SCOPE`: private, task or global")
	command.Flags().StringVar(&place.Owner, "agent-id", "", "the `ID` of the agent whose private entry it is")
}

func (d *memoryDesk) addCommand() *cobra.Command {
	change, expiresIn := memory.Change{Action: memory.Write}, ""
	command := d.subcommand("add KEY TEXT|-", "Write an entry, with no review", cobra.ExactArgs(2), func(ctx context.Context, args []string) (err error) {
		if change.Key, change.Text = args[0], args[1]; change.Text == "-" {
			if change.Text, err = d.readPiped(); err != nil {
				return err
			}
		}
		if err := d.refuseSecrets(change); err != nil {
			return err
		}
		if expiresIn != "" {
			age, err := timespan.Parse(expiresIn)
			if err != nil {
				return fmt.Errorf("--expires-in: %w", err)
			}
			change.Expires = time.Now().Add(age)
		}
		if change.Place, err = d.complete(change.Place); err != nil {
			return err
		}
		return d.apply(ctx, change)
	})
	command.Long = command.Short + ".\n\nIt goes to working memory with --task, and else to long-term memory that every agent sees."
	registerPlace(command, &change.Place)
	command.Flags().StringArrayVar(&change.Tags, "tag", nil, "add a `TAG`")
	command.Flags().IntVar(&change.Priority, "priority", 0, "rank it higher, by `N` from 0 to 9")
	command.Flags().StringVar(&expiresIn, "expires-in", "", "let it expire after `AGE`, such as 12h or 30d")
	command.Flags().Int64Var(&change.Base, "version", 0, "replace the entry, if its version is `N`")
	return command
}

// refuseSecrets does for the operator what the gate does for agents, who never
// see one. An entry goes to the embeddings server, and recall may cut a secret past recognition.
func (d *memoryDesk) refuseSecrets(change memory.Change) error {
	known := &outfit{environment: d.environment}
	known.noteSecrets(nil)
	text := strings.Join(append([]string{change.Key, change.Text}, change.Tags...), "\n")
	if secret.NewRedactor(known.secrets...).Text(text) != text {
		return errors.New("the entry holds a key or a credential of your environment or settings, which memory does not keep")
	}
	return nil
}

func (d *memoryDesk) readPiped() (string, error) {
	data, err := io.ReadAll(io.LimitReader(d.stdin, maxPipedEntry+1))
	if err != nil || len(data) > maxPipedEntry {
		return "", cmp.Or(err, fmt.Errorf("standard input has more than %d bytes, which no entry can hold", maxPipedEntry))
	}
	return decodeText("standard input", data, d.stderr)
}

// complete fills in the place of a new entry.
func (d *memoryDesk) complete(p memory.Place) (memory.Place, error) {
	p.Tenant, p.Task, p.Run = d.filter.Tenant, d.filter.Task, d.filter.Run
	switch {
	case p.Layer != "":
	case p.Scope == memory.Global || p.Task+p.Run == "":
		p.Layer = memory.Long
	case p.Task != "":
		p.Layer = memory.Working
	default:
		p.Layer = memory.Short
	}
	switch {
	case p.Owner != "" && cmp.Or(p.Scope, memory.Private) != memory.Private:
		return p, fmt.Errorf("--agent-id is for the scope private, not %s", p.Scope)
	case p.Scope != "":
	case p.Owner != "":
		p.Scope = memory.Private
	case p.Layer == memory.Long && p.Task == "":
		p.Scope = memory.Global
	default:
		p.Scope = memory.Task
	}
	return p, nil
}

func (d *memoryDesk) apply(ctx context.Context, change memory.Change) error {
	entry, err := d.Apply(ctx, change)
	if err != nil {
		return err
	}
	if d.json {
		return display.WriteJSON(d.stdout, entry)
	}
	return display.MemoryEntries(d.stdout, entry)
}

// keyCommands are those that act on the current version of an entry.
func (d *memoryDesk) keyCommands() []*cobra.Command {
	on := func(use, short string, act func(context.Context, memory.Entry) error) *cobra.Command {
		var within memory.Place
		command := d.subcommand(use, short, cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
			entry, err := d.findEntry(ctx, args[0], within)
			if err != nil {
				return err
			}
			return act(ctx, entry)
		})
		registerPlace(command, &within)
		return command
	}
	change := func(action memory.Action) func(context.Context, memory.Entry) error {
		return func(ctx context.Context, e memory.Entry) error {
			return d.apply(ctx, memory.Change{Action: action, Place: e.Place, Key: e.Key, Base: e.Version})
		}
	}
	return []*cobra.Command{
		on("confirm KEY", "Say that an old or archived entry still holds", change(memory.Confirm)),
		on("deprecate KEY", "Say that an entry no longer holds, and keep its history", change(memory.Deprecate)),
		on("forget KEY", "Delete every version of an entry", d.forget),
	}
}

func (d *memoryDesk) forget(ctx context.Context, entry memory.Entry) error {
	if err := d.Forget(ctx, entry.Place, entry.Key); err != nil {
		return err
	}
	if d.json {
		return display.WriteJSON(d.stdout, entry)
	}
	d.notice("%q is forgotten.", entry.Key)
	return nil
}

// findEntry looks into a task or a run only if that is named.
func (d *memoryDesk) findEntry(ctx context.Context, key string, within memory.Place) (none memory.Entry, _ error) {
	entries, err := d.List(ctx, d.filter, key)
	if err != nil {
		return none, err
	}
	entries = slices.DeleteFunc(entries, func(e memory.Entry) bool {
		return e.Key != key || e.Status == memory.Updated || e.Task != "" && e.Task != d.filter.Task || e.Run != "" && e.Run != d.filter.Run ||
			cmp.Or(within.Layer, e.Layer) != e.Layer || cmp.Or(within.Scope, e.Scope) != e.Scope || cmp.Or(within.Owner, e.Owner) != e.Owner
	})
	switch len(entries) {
	case 0:
		return none, fmt.Errorf("there is no entry %.128q here: one of a task or a run needs --task or --run", key)
	case 1:
		return entries[0], nil
	}
	return none, fmt.Errorf("%d entries have the key %q: pick one with --layer, --scope or --agent-id", len(entries), key)
}
