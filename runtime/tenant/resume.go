package tenant

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

// Readmit is [Tenants.Admit] for a run that is to be resumed. Its first request is
// checked against the tenant as it is now, with limits in place of those that it set.
// A spent budget does not keep a run that is still going, as in a cluster, from being joined.
func (t *Tenants) Readmit(ctx context.Context, tenant, run string, limits abi.Limits) (*Admission, error) {
	root, err := t.lastRoot(ctx, run)
	if errors.Is(err, journal.ErrNotFound) || err == nil && root.Tenant != tenant {
		return nil, refuse(NotFound, "there is no run %.40q", run)
	} else if err != nil {
		return nil, err
	}
	var going *runtime.Spec
	if summary, err := t.options.Store.Run(ctx, run); err != nil {
		return nil, fmt.Errorf("read the run: %w", err)
	} else if summary.Status == store.Running {
		going = &root
	}
	asked, noted := termsOf(root)
	asked.Limits = limits.Or(asked.Limits)
	admitted, err := t.admit(tenant, &asked, func(m *member, a *Admission) error {
		a.Agent, a.resumes, a.Options.ID, a.Options.Task = root.Agent, true, run, root.Task
		if err := t.charge(ctx, m, a, going); err != nil || asked.Shared == "" {
			return err
		}
		// The run keeps the agent that it began with, whose ceiling the operator may have lowered since.
		now, shared, err := t.resolve(ctx, a.held, m, asked.Shared)
		if errors.Is(err, abi.NotFound) || err == nil && !shared {
			return refuse(Denied, "the tenant may no longer use the agent %q", asked.Shared)
		} else if now.Ceiling != nil {
			a.Options.Within = append(a.Options.Within, runtime.Grants{Allow: now.Ceiling.Allow, Ask: now.Ceiling.Ask})
		}
		return err
	})
	if err == nil && !noted {
		admitted.Options.Note = nil // whoever started the run keeps theirs
	}
	return admitted, err
}

func (t *Tenants) lastRoot(ctx context.Context, run string) (root runtime.Spec, _ error) {
	records, err := t.options.Store.Records(ctx, run)
	if err != nil {
		return root, fmt.Errorf("read the run: %w", err)
	}
	for _, record := range slices.Backward(records) {
		if record.Start.Path == lineage.Root {
			return root, json.Unmarshal(record.Start.Spec, &root)
		}
	}
	return root, journal.ErrNotFound
}

// termsOf takes a run that no tenant admitted to have asked for all that it had.
func termsOf(root runtime.Spec) (_ terms, noted bool) {
	var kept note
	if json.Unmarshal(root.Note, &kept) == nil && kept.Request != nil {
		return *kept.Request, true
	}
	had := terms{Limits: root.Limits, Workspace: root.Workspace}
	if len(root.Use) == 0 || len(root.PassOn) == 0 {
		return had, false
	}
	// After one resume, the first list is the ceiling's and the last is the run's own.
	use := root.Use[len(root.Use)-1]
	for _, grant := range root.PassOn[len(root.PassOn)-1] {
		switch {
		case grant.Ask:
			had.Ask = append(had.Ask, grant.String())
		case slices.Contains(use, grant):
			had.Allow = append(had.Allow, grant.String())
		default:
			had.PassOn = append(had.PassOn, grant.String())
		}
	}
	return had, false
}
