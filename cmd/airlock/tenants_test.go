package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/tenant"
)

// tenantsOf starts the tenants as serve would, with those settings and flags.
func tenantsOf(t *testing.T, settings string, args ...string) (*tenant.Tenants, error) {
	t.Helper()
	home, cache := t.TempDir(), filepath.Join(sharedHome, "cache")
	t.Setenv("AIRLOCK_HOME", home)
	// Where there can be no link, the built-in module is compiled once more.
	if os.MkdirAll(cache, 0o700) == nil {
		_ = os.Symlink(cache, filepath.Join(home, "cache"))
	}
	var service serviceFlags
	var own tenantFlags
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	service.register(flags)
	own.register(flags)
	if err := errors.Join(flags.Parse(args), os.WriteFile(filepath.Join(home, "settings.toml"), []byte(settings), 0o600)); err != nil {
		t.Fatal(err)
	}
	s, err := service.open(t.Context(), io.Discard, own.grants)
	if err != nil {
		return nil, err
	}
	t.Cleanup(s.close)
	tenants, _, err := s.startTenants(&own)
	return tenants, err
}

func TestATenantOfTheSettingsRunsItsMarkdownAgent(t *testing.T) {
	docs := t.TempDir()
	if err := os.WriteFile(filepath.Join(docs, "a.md"), []byte("The ferry leaves at nine."), 0o600); err != nil {
		t.Fatal(err)
	}
	tenants, err := tenantsOf(t, `
[tenants.acme]
allow = ["Read"]
workspaces = ["docs"]
shared = ["research"]
limits = { tokens = 90_000 }
budget = { tokens = 1_000_000, period = "month" }
[tenants.idle]
max_runs = 0`, "--workspace", "docs="+docs, "--allow", "Glob", "--tokens", "70k", "--model", "m", "--base-url", openaitest.NewServer(t, play).URL)
	if err != nil {
		t.Fatal(err)
	}
	own, _ := tenants.Tenant("")
	acme, _ := tenants.Tenant("acme")
	idle, _ := tenants.Tenant("idle")
	if own.Limits.Tokens != 70_000 || own.Allow[0] != "Glob" || !own.MayUse("docs") || acme.Limits.Tokens != 90_000 || idle.Limits.Tokens != 70_000 || idle.MaxRuns != 0 {
		t.Errorf("the tenants are %+v, %+v and %+v", own, acme, idle)
	}

	file := "\uFEFF---\r\nname: other\r\ndescription: Reads.\r\ntools: Read\r\nhooks: none\r\n---\r\nRead the file.\r\n"
	if agent, _, err := tenants.Upload(t.Context(), "acme", "reader", []byte(file)); err != nil || agent.Description != "Reads." || len(agent.Warnings) != 1 {
		t.Fatalf("the upload is %+v (error %v)", agent, err)
	}
	if _, _, err := tenants.Upload(t.Context(), "acme", "picture", []byte("\x89PNG\x00\x00")); !errors.Is(err, tenant.InvalidModule) {
		t.Errorf("a picture gave %v", err)
	}
	if agents, err := tenants.Agents(t.Context(), "acme"); err != nil || len(agents) != 2 || !agents[1].Shared {
		t.Errorf("the agents are %+v (error %v)", agents, err)
	}
	admitted, err := tenants.Admit(t.Context(), "acme", tenant.Request{
		Agent: "reader", Workspace: "docs", Grants: runtime.Grants{Allow: []string{"Read(*.md)"}}, Brief: abi.Brief{Goal: `Read {"file_path":"a.md"}`},
	})
	if err != nil {
		t.Fatal(err)
	}
	result, err := admitted.Run(t.Context())
	if err != nil || !strings.Contains(result.Conclusion, "at nine") {
		t.Fatalf("the result is %+v (error %v)", result, err)
	}
	if spending, err := tenants.Spending(t.Context(), "acme"); err != nil || spending.Spent == 0 || spending.Tokens != 1_000_000 {
		t.Errorf("the spending is %+v (error %v)", spending, err)
	}
}

func TestAMistakeInATenantStopsTheStart(t *testing.T) {
	for line, want := range map[string]string{
		`shared = ["nobody"]`:              `tenants.acme: there is no agent "nobody"`,
		`workspaces = ["docs"]`:            `tenants.acme: there is no workspace "docs"`,
		`allow = ["Raed"]`:                 `"Raed" names no tool`,
		`ask = ["MemoryRead(everything)"]`: "cannot be used",
	} {
		if _, err := tenantsOf(t, "[tenants.acme]\n"+line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", line, err, want)
		}
	}
}
