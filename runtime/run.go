package runtime

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// RunOptions say what one run may do. The zero value allows no tool and no
// child, under the runtime's limits.
type RunOptions struct {
	// Allow holds grants, such as "Read(docs/**)" or "Agent(reader)", that the
	// agent may use and pass on to its children.
	Allow []string
	// PassOn holds grants that it may pass on, but not use itself.
	PassOn []string
	// Ask holds grants like those of Allow, but each call that needs one is put
	// to [Options.Approve] first.
	Ask    []string
	Limits abi.Limits

	// Tenant and Task are handed to tools and to the resolver.
	Tenant, Task string
	// Account names an open account of [Options.Ledger] that the run is charged
	// to as well, which puts one budget over many runs.
	Account string
}

const rootPath = "0"

// Run runs an agent and its descendants, and returns when all have ended.
//
// Whatever the agent does is in the result, including an overrun and the end of
// ctx. An error means that the run was set up wrongly, and nothing was spent.
func (r *Runtime) Run(ctx context.Context, agent abi.Agent, brief abi.Brief, options RunOptions) (abi.Result, error) {
	if err := checkLimits(options.Limits); err != nil {
		return abi.Result{}, err
	}
	use, passOn, err := parseAllowed(options.Allow, options.Ask, options.PassOn)
	if err != nil {
		return abi.Result{}, err
	}
	if err := r.tools.checkGrants(passOn); err != nil {
		return abi.Result{}, err
	}
	spec := Spec{
		Path: rootPath, Tenant: options.Tenant, Task: options.Task, Account: options.Account,
		Agent: agent, Brief: r.withoutSecrets(brief), Use: host.Grants{use}, PassOn: host.Grants{passOn},
		Limits: withDefaults(options.Limits.Or(r.options.Limits)),
	}
	if spec.Limits.Lower(agent.Manifest.Limits).Cost != 0 {
		if err := r.requirePrices(); err != nil {
			return abi.Result{}, err
		}
	}
	var random [8 + len(spec.Seed)]byte
	_, _ = rand.Read(random[:])
	spec.Run, spec.Seed = hex.EncodeToString(random[:8]), [32]byte(random[8:])
	report, err := r.Launch(ctx, spec)
	return report.Result, err
}

// parseAllowed returns what a callee may use, and what it may pass on.
func parseAllowed(allow, ask, passOnOnly []string) (use, passOn []host.Grant, err error) {
	if use, err = parseWithAsked(allow, ask); err != nil {
		return nil, nil, err
	}
	if passOn, err = host.ParseGrants(passOnOnly); err != nil {
		return nil, nil, err
	}
	return use, slices.Concat(use, passOn), nil
}

func parseWithAsked(allow, ask []string) ([]host.Grant, error) {
	free, err := host.ParseGrants(allow)
	asked, askErr := host.ParseGrants(ask)
	for i := range asked {
		asked[i].Ask = true
	}
	return append(free, asked...), cmp.Or(err, askErr)
}

func (r *Runtime) requirePrices() error {
	for _, model := range r.models {
		if model.price == nil {
			return fmt.Errorf("a cost limit needs the price of the model %q: %w", model.Name(), ErrUnpriced)
		}
	}
	return nil
}
