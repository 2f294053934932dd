package settings

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/tenant"
)

// A Tenant is what docs/tenants.md describes. A workspace cannot set one.
type Tenant struct {
	Allow, Ask         []string
	PassOn             []string `toml:"pass_on"`
	Limits             Limits
	Workspaces, Shared []string
	MaxRuns            Count `toml:"max_runs"`
	MaxAgents          Count `toml:"max_agents"`
	Budget             struct {
		Tokens Count
		Period string
	}
}

// A Count reads 0 as [abi.None], as limits do.
type Count struct{ int64 }

// UnmarshalTOML implements toml.Unmarshaler.
func (c *Count) UnmarshalTOML(value any) error {
	number, whole := value.(int64)
	if !whole || number < 0 {
		return errors.New("it must be a whole number, from 0 up")
	}
	if c.int64 = number; number == 0 {
		c.int64 = abi.None
	}
	return nil
}

// ListTenants returns the tenants in the order of their names.
func (s Settings) ListTenants() (list []tenant.Tenant) {
	for _, name := range slices.Sorted(maps.Keys(s.Tenants)) {
		t := s.Tenants[name]
		list = append(list, tenant.Tenant{
			Name: name, Grants: runtime.Grants{Allow: t.Allow, Ask: t.Ask, PassOn: t.PassOn}, Limits: t.Limits.Limits,
			Workspaces: t.Workspaces, Shared: t.Shared, MaxRuns: int(t.MaxRuns.int64), MaxAgents: int(t.MaxAgents.int64),
			Budget: tenant.Budget{Tokens: t.Budget.Tokens.int64, Period: tenant.Period(strings.ToLower(t.Budget.Period))},
		})
	}
	return list
}

func (s Settings) checkTenants() error {
	for _, t := range s.ListTenants() {
		if t.Name == "" {
			return errors.New("a tenant needs a name: the one without is your own, and gets its ceiling from the flags of 'airlock serve'")
		}
		if err := t.Validate(); err != nil {
			return fmt.Errorf("tenants: %w", err)
		}
	}
	return nil
}
