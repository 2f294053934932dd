package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
	"github.com/airlock/airlock/cmd/airlock/internal/settings"
	"github.com/airlock/airlock/guests/builtin"
	"github.com/airlock/airlock/guests/markdown"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/tenant"
)

const (
	compileCommand = "compile"
	// The operator's own tenant is bounded by the server's admission, and by the store's quota.
	operatorsMost = 1 << 20
)

// tenantFlags hold the operator's own ceiling and the compiler's bounds. A worker,
// which admits and compiles nothing, leaves them at zero.
type tenantFlags struct {
	own           runtime.Grants
	compileTime   time.Duration
	compileMemory int64
}

func (f *tenantFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.own.Allow, "allow", nil, "let your own runs ask for a `GRANT`, such as 'Read' or 'Bash(go test:*)'")
	flags.StringArrayVar(&f.own.Ask, "ask", nil, "let your own runs have a `GRANT` that needs approval for each use")
	flags.StringArrayVar(&f.own.PassOn, "pass-on", nil, "let your own runs give a `GRANT` to children, but not use it")
	flags.DurationVar(&f.compileTime, "compile-timeout", time.Minute, "bound the `TIME` that an upload takes to compile")
	flags.Var(positive{size(&f.compileMemory, 1<<30)}, "compile-memory", "bound the memory that an upload takes to compile")
}

// tenants puts the operator's own first. Its limits are the service's.
func (f *tenantFlags) tenants(s settings.Settings) []tenant.Tenant {
	all := []string{"*"}
	own := tenant.Tenant{Grants: f.own, Workspaces: all, Shared: all, MaxRuns: operatorsMost, MaxAgents: operatorsMost}
	return append([]tenant.Tenant{own}, s.ListTenants()...)
}

// grants returns every tenant's ceiling, for [serviceFlags.open].
func (f *tenantFlags) grants(s settings.Settings) (grants []string) {
	for _, t := range f.tenants(s) {
		grants = slices.Concat(grants, t.Allow, t.Ask, t.PassOn)
	}
	slices.Sort(grants)
	return slices.Compact(grants)
}

// startTenants is [service.start] with tenants, who become the options' Resolver.
func (s *service) startTenants(f *tenantFlags) (*tenant.Tenants, *runtime.Runtime, error) {
	list := f.tenants(s.settings)
	for _, t := range list {
		if err := s.checkTenant(t); err != nil && t.Name != "" {
			return nil, nil, fmt.Errorf("tenants.%s: %w", t.Name, err)
		} else if err != nil {
			return nil, nil, err
		}
	}
	self, err := os.Executable()
	if err != nil {
		return nil, nil, fmt.Errorf("find this program, which compiles uploads: %w", err)
	}
	tenants, err := tenant.New(tenant.Options{
		Store: s.store, Tenants: list, Logger: s.logger,
		Compiler: tenant.Compiler{Command: []string{self, compileCommand}, Timeout: f.compileTime, Memory: abi.Size(f.compileMemory)},
		Markdown: &tenant.Markdown{Module: builtin.Module, Parse: parseUpload},
	}, &s.options)
	if err != nil {
		return nil, nil, err
	}
	airlock, err := s.start()
	if err != nil {
		return nil, nil, err
	}
	tenants.Attach(airlock)
	return tenants, airlock, nil
}

// checkTenant catches at the start what would otherwise show only as a client's refusal.
func (s *service) checkTenant(t tenant.Tenant) error {
	for _, name := range t.Shared {
		if name != "*" && s.catalog.Named(name) == nil {
			return fmt.Errorf("there is no agent %q to share, only %s", name, s.catalog.Names())
		}
	}
	for _, name := range t.Workspaces {
		// In a cluster, only some workers have each.
		if name != "*" && s.cluster == nil && !slices.Contains(s.workspaces, name) {
			return fmt.Errorf("there is no workspace %q: add it to [workspaces], or give --workspace %s=PATH", name, name)
		}
	}
	granted, err := host.ParseGrants(slices.Concat(t.Allow, t.Ask, t.PassOn))
	for _, grant := range granted {
		// An agent's name may be that of an upload to come.
		if grant.Tool == host.AgentGrant {
			continue
		}
		if err := s.checkPattern(choice{}, grant); err != nil {
			return fmt.Errorf("the grant %q %w", grant, err)
		}
		if _, exists := catalog.PowerOf(grant.Tool, s.settings); !exists && grant.Tool != "*" {
			return fmt.Errorf("the grant %q names no tool", grant)
		}
	}
	return err
}

func parseUpload(name string, file []byte) (abi.Agent, []string, error) {
	definition, err := markdown.Parse(name+".md", file)
	definition.Model = strings.ToLower(definition.Model)
	return definition.Agent(abi.Agent{}), definition.Warnings, err
}

func newCompileCommand() *cobra.Command {
	return &cobra.Command{
		Use:    compileCommand,
		Short:  "Compile an upload for 'airlock serve'",
		Hidden: true,
		Args:   cobra.NoArgs,
		Run:    func(*cobra.Command, []string) { tenant.Compile() },
	}
}
