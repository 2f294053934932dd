package tenant

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/budget"
	"github.com/airlock/airlock/runtime"
)

const (
	defaultMaxRuns   = 16
	defaultMaxAgents = 32
)

// A Tenant is the most that one client may do. The zero value has no grants,
// workspaces or shared agents, under the runtime's limits.
type Tenant struct {
	// Name is "" for the operator's own.
	Name string `json:"name"`
	// Grants and Limits are the ceiling of each run. A limit that is not set is the runtime's.
	runtime.Grants
	Limits abi.Limits `json:"limits"`
	// Workspaces and Shared name the operator's workspaces and agents that it may use. "*" is all.
	Workspaces []string `json:"workspaces,omitempty"`
	Shared     []string `json:"shared,omitempty"`
	// MaxRuns bounds its runs at once in one process, and MaxAgents its uploads.
	// The defaults are 16 and 32, and [abi.None] allows none.
	MaxRuns   int    `json:"max_runs"`
	MaxAgents int    `json:"max_agents"`
	Budget    Budget `json:"budget,omitzero"`
}

// Validate reports what is wrong with a tenant.
func (t Tenant) Validate() error {
	_, err := parseGrants(t.Grants)
	switch {
	case t.Name != "" && !host.ValidName(t.Name):
		return fmt.Errorf("the tenant's name %.40q is not 1 to 128 letters, digits, '_', '-' and '.'", t.Name)
	case math.IsNaN(t.Limits.Cost) || math.IsInf(t.Limits.Cost, 0):
		err = errors.New("its cost limit is not a number of dollars")
	case min(t.MaxRuns, t.MaxAgents) < abi.None:
		err = errors.New("the most runs or agents is negative")
	}
	for _, name := range slices.Concat(t.Workspaces, t.Shared) {
		if name != "*" && !host.ValidName(name) {
			err = fmt.Errorf("%.40q is not * or the name of a workspace or an agent", name)
		}
	}
	if err = cmp.Or(err, t.Budget.check()); err != nil {
		return fmt.Errorf("the tenant %q: %w", t.Name, err)
	}
	return nil
}

// completed returns a copy with the defaults filled in.
func (t Tenant) completed(operator abi.Limits) Tenant {
	t.Limits = budget.Complete(t.Limits.Or(operator), runtime.Defaults().Limits)
	t.MaxRuns, t.MaxAgents = max(cmp.Or(t.MaxRuns, defaultMaxRuns), 0), max(cmp.Or(t.MaxAgents, defaultMaxAgents), 0)
	return t.clone()
}

func (t Tenant) clone() Tenant {
	for _, list := range []*[]string{&t.Allow, &t.Ask, &t.PassOn, &t.Workspaces, &t.Shared} {
		*list = slices.Clone(*list)
	}
	return t
}

// MayUse reports whether the tenant may use a workspace.
func (t Tenant) MayUse(workspace string) bool { return lists(t.Workspaces, workspace) }

func lists(names []string, name string) bool {
	return host.ValidName(name) && (slices.Contains(names, name) || slices.Contains(names, "*"))
}
