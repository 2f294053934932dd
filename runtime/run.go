package runtime

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/journal"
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
	Ask []string
	// Within holds the grants of other parties, such as a service's client. The run has only
	// what each of them allows too. Unlike the patterns above, theirs open nothing protected.
	Within []Grants
	Limits abi.Limits

	// Answer gives an answer to each of asking.Questions. Only the root's questions come
	// here. The timeout stands still meanwhile, unless children are at work. Without it, or
	// if it returns no answers, the run ends as needs_input. It must return when ctx ends.
	Answer func(ctx context.Context, asking abi.Result) ([]string, error)

	// ID names a new run, for a caller who needs its id before it begins. It must
	// come from [NewRunID], and serve no other run.
	ID string
	// Tenant, Task and Workspace are names of your own, which are handed to tools.
	// The resolver gets the tenant too.
	Tenant, Task, Workspace string
	// Account names an open account of [Options.Ledger] that the run is charged
	// to as well, which puts one budget over many runs.
	Account string
	// Note is JSON of your own, which the journal keeps in the root's [Spec].
	Note json.RawMessage
}

// Grants are one party's, and mean the same as in [RunOptions].
type Grants struct {
	Allow  []string `json:"allow,omitempty"`
	Ask    []string `json:"ask,omitempty"`
	PassOn []string `json:"pass_on,omitempty"`
}

const (
	rootPath   = lineage.Root
	runIDBytes = 8
)

// NewRunID returns a random id for [RunOptions.ID].
func NewRunID() string {
	var random [runIDBytes]byte
	_, _ = rand.Read(random[:])
	return hex.EncodeToString(random[:])
}

// Run runs an agent and its descendants, and returns when all have ended.
//
// Whatever the agent does is in the result, including an overrun and the end of
// ctx. An error means that the run was set up wrongly, and nothing was spent.
func (r *Runtime) Run(ctx context.Context, agent abi.Agent, brief abi.Brief, options RunOptions) (abi.Result, error) {
	spec, err := r.newRun(agent, brief, options)
	if err != nil {
		return abi.Result{}, err
	}
	if _, going := r.going.LoadOrStore(spec.Run, true); going {
		return abi.Result{}, journal.ErrRunning
	}
	defer r.going.Delete(spec.Run)
	return r.launchRoot(ctx, spec, options)
}

func (r *Runtime) launchRoot(ctx context.Context, spec Spec, options RunOptions) (abi.Result, error) {
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return abi.Result{}, err
	}
	defer leave()
	report, err := r.options.Launcher.Launch(ctx, spec, r.askUser(options))
	return report.Result, err
}

func (r *Runtime) newRun(agent abi.Agent, brief abi.Brief, options RunOptions) (Spec, error) {
	spec := Spec{
		Path: rootPath, Tenant: options.Tenant, Task: options.Task, Workspace: options.Workspace,
		Agent: agent, Brief: asGiven(r.withoutSecrets(brief)), Limits: withDefaults(options.Limits.Or(r.options.Limits)),
	}
	for i := range spec.Brief.Resources {
		if resource := &spec.Brief.Resources[i]; resource.Artifact {
			if len(spec.Artifacts) == maxArtifacts {
				return spec, fmt.Errorf("a brief may name %d artifacts", maxArtifacts)
			}
			spec.Artifacts = give(spec.Artifacts, resource, resource.Content)
		}
	}
	if spec.Run = cmp.Or(options.ID, NewRunID()); len(spec.Run) != 2*runIDBytes || strings.Trim(spec.Run, "0123456789abcdef") != "" {
		return spec, fmt.Errorf("%.40q is not a run's id", spec.Run)
	}
	_, _ = rand.Read(spec.Seed[:])
	err := r.authorise(&spec, options)
	return spec, err
}

// authorise gives a root its grants and its account, and checks its limits.
func (r *Runtime) authorise(spec *Spec, options RunOptions) error {
	use, passOn, err := parseAllowed(options.Allow, options.Ask, options.PassOn)
	if err := cmp.Or(checkLimits(options.Limits), err); err != nil {
		return err
	}
	if len(options.Note) > 0 && !json.Valid(options.Note) {
		return errors.New("the run's note is not JSON")
	}
	spec.Use, spec.PassOn, spec.Account, spec.Note = host.Grants{use}, host.Grants{passOn}, options.Account, options.Note
	for _, other := range options.Within {
		if use, passOn, err = parseAllowed(other.Allow, other.Ask, other.PassOn); err != nil {
			return err
		}
		spec.Use, spec.PassOn = spec.Use.Narrow(use), spec.PassOn.Narrow(passOn)
	}
	return nil
}

// checkRoot belongs to the runtime that runs the root, since that one has the tools and the models.
func (r *Runtime) checkRoot(spec Spec) error {
	if spec.Path != rootPath {
		return nil
	}
	if err := r.tools.checkGrants(slices.Concat(spec.PassOn...)); err != nil || spec.Limits.Lower(spec.Agent.Manifest.Limits).Cost == 0 {
		return err
	}
	return r.requirePrices()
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
