package tenant

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/workspace"
	"github.com/airlock/airlock/runtime"
)

func TestWhatIsPastTheCeilingIsRefusedByName(t *testing.T) {
	p := newSite(t).serve(Tenant{Name: "zero"}, Tenant{Name: "idle", MaxRuns: abi.None}, Tenant{
		Name: "acme", Workspaces: []string{"docs"}, Limits: abi.Limits{Tokens: 1000, Cost: 2, Children: abi.None},
		Grants: runtime.Grants{Allow: []string{"Read(docs/**)"}, Ask: []string{"Bash"}, PassOn: []string{"Edit"}},
	})
	p.upload("acme", "a", sender(finish("ok")))
	for _, c := range []struct {
		tenant  string
		request Request
		cause   Cause
		text    string
	}{
		{"zero", Request{Grants: runtime.Grants{Allow: []string{"Read"}}}, Denied, "which has no Read"},
		{"zero", Request{Workspace: "docs"}, Denied, `no workspace named "docs"`},
		{"zero", Request{Limits: abi.Limits{Tokens: 5_000_001}}, Denied, "ceiling of 5000000"},
		{"zero", Request{Agent: "a"}, NotFound, `no agent named "a"`},
		{"zero", Request{Agent: "\x00/.."}, NotFound, "no agent named"},
		{"idle", Request{}, Denied, "may start no runs"},
		{"nobody", Request{}, Denied, "no tenant"},
		{"acme", Request{Grants: runtime.Grants{Ask: []string{"Read"}}}, Denied, "which has Read(docs/**)"},
		{"acme", Request{Grants: runtime.Grants{Allow: []string{"Edit"}}}, Denied, "put it in pass_on"},
		{"acme", Request{Grants: runtime.Grants{PassOn: []string{"Bash"}}}, Denied, "only with approval"},
		{"acme", Request{Grants: runtime.Grants{Allow: []string{"Read(docs"}}}, BadRequest, "closing parenthesis"},
		{"acme", Request{Limits: abi.Limits{Tokens: 1001}}, Denied, "tokens of 1001 is past the tenant's ceiling of 1000"},
		{"acme", Request{Limits: abi.Limits{Children: 1}}, Denied, "children of 1 is past the tenant's ceiling of 0"},
		{"acme", Request{Limits: abi.Limits{Timeout: time.Hour}}, Denied, "timeout"},
		{"acme", Request{Limits: abi.Limits{Memory: 256<<20 + 1}}, Denied, "memory"},
		{"acme", Request{Limits: abi.Limits{Cost: math.NaN()}}, BadRequest, "cost"},
		{"acme", Request{Workspace: "/etc"}, Denied, "no workspace"},
		{"acme", Request{Agent: "a", Task: "a\x00"}, BadRequest, "task"},
	} {
		wantRefusal(t, p.refusal(c.tenant, c.request), c.cause, c.text)
	}

	options := p.admit("acme", Request{Agent: "a", Grants: runtime.Grants{Allow: []string{"Bash"}}, Limits: abi.Limits{Cost: 1}, Workspace: "docs"}).Options
	want := abi.Limits{Tokens: 1000, Cost: 1, Children: abi.None}.Or(runtime.Defaults().Limits)
	if options.Limits != want || options.Allow != nil || !slices.Equal(options.Ask, []string{"Bash"}) || options.Tenant != "acme" || options.Workspace != "docs" {
		t.Errorf("the options are %+v", options)
	}
}

func TestATenantHasItsMostRunsAtOnce(t *testing.T) {
	p := newSite(t).serve(Tenant{MaxRuns: 2})
	p.upload("", "a", sender(finish("ok")))
	for range 3 {
		wantRefusal(t, p.refusal("", Request{Agent: "missing"}), NotFound, "missing")
	}
	first, second := p.admit("", Request{Agent: "a"}), p.admit("", Request{Agent: "a"})
	wantRefusal(t, p.refusal("", Request{Agent: "a"}), Busy, "2 runs")
	p.finish(first)
	second.Release()
	second.Release()
	if _, err := second.Run(t.Context()); err == nil {
		t.Error("a released admission ran")
	}
	p.admit("", Request{Agent: "a"})
	p.admit("", Request{Agent: "a"})
	wantRefusal(t, p.refusal("", Request{Agent: "a"}), Busy, "2 runs")
}

func readOf(name string) string {
	return fmt.Sprintf(`{"op":"tool","name":"Read","args":{"file_path":%q}}`, name)
}

// reading serves a folder with the files of names, and an agent that reads them all.
func reading(t *testing.T, names ...string) (runtime.Options, []byte) {
	dir, requests := t.TempDir(), []string{}
	for _, name := range names {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("text"), 0o600))
		requests = append(requests, readOf(name))
	}
	folder, err := workspace.Open(dir, workspace.Options{})
	must(t, err)
	t.Cleanup(func() { _ = folder.Close() })
	return runtime.Options{Tools: folder.Tools()}, sender(append(requests, finish("ok"))...)
}

// A pattern that the operator writes opens a protected file. One that a client writes must not.
func TestAClientsPatternOnlyNarrows(t *testing.T) {
	options, agent := reading(t, "a.md", "b.md", ".env")
	p := newSite(t).start(Options{Tenants: []Tenant{
		{Name: "whole", Grants: runtime.Grants{Allow: []string{"Read"}}}, {Name: "named", Grants: runtime.Grants{Allow: []string{"Read", "Read(.env)"}}},
	}}, options)
	for tenant, denials := range map[string]int{"whole": 2, "named": 1} {
		p.upload(tenant, "a", agent)
		result := p.finish(p.admit(tenant, Request{Agent: "a", Grants: runtime.Grants{Allow: []string{"Read(a.md)", "Read(.env)"}}}))
		if len(result.Denials) != denials {
			t.Errorf("%s was denied %+v", tenant, result.Denials)
		}
	}
}

func TestASharedAgentKeepsItsOwnCeiling(t *testing.T) {
	options, agent := reading(t, "a.md", "b.md")
	shared := &catalog{modules: map[string][]byte{"a": agent}, ceiling: &abi.Ceiling{Allow: []string{"Read(a.md)"}}}
	options.Resolver = shared
	p := newSite(t).start(Options{Tenants: []Tenant{{Grants: runtime.Grants{Allow: []string{"Read"}}, Shared: []string{"a"}}}}, options)
	shared.in = p
	if result := p.finish(p.admit("", Request{Agent: "a", Grants: runtime.Grants{Allow: []string{"Read"}}})); len(result.Denials) != 1 {
		t.Errorf("the agent was denied %+v", result.Denials)
	}
	for grant, denials := range map[string]int{"Read(*.md)": 1, "Read(b.md)": 2} {
		if result := p.finish(p.admit("", Request{Agent: "a", Grants: runtime.Grants{Allow: []string{grant}}})); len(result.Denials) != denials {
			t.Errorf("with %s, the agent was denied %+v", grant, result.Denials)
		}
	}
}

func TestARunPassesOnMoreThanItUses(t *testing.T) {
	options, child := reading(t, "a.md", "b.md", ".env")
	p := newSite(t).start(Options{Tenants: []Tenant{{Grants: runtime.Grants{Allow: []string{"Read", "Agent"}}}}}, options)
	p.upload("", "child", child)
	p.upload("", "parent", sender(readOf("a.md"), readOf("b.md"),
		`{"op":"delegate","tasks":[{"agent":"child","brief":{"goal":"read"},"allow":["Read","Read(.env)"]}]}`, finish("ok")))
	result := p.finish(p.admit("", Request{Agent: "parent", Grants: runtime.Grants{Allow: []string{"Read(a.md)", "Agent"}, PassOn: []string{"Read", "Read(.env)"}}}))
	// The first is the parent's, and the second its child's.
	if denials := result.Denials; len(denials) != 2 || denials[0].Grant != "Read(b.md)" || denials[1].Grant != "Read(.env)" {
		t.Errorf("the agents were denied %+v", denials)
	}
}

func TestAResumeHeedsASharedAgentsCeilingOfToday(t *testing.T) {
	options, _ := reading(t, "a.md", "b.md")
	shared := &catalog{modules: map[string][]byte{"a": sender(ask, readOf("a.md"), readOf("b.md"), finish("ok"))}}
	options.Resolver = shared
	p := newSite(t).start(Options{Tenants: []Tenant{{Grants: runtime.Grants{Allow: []string{"Read"}}, Shared: []string{"*"}}}}, options)
	shared.in = p
	id := p.finish(p.admit("", Request{Agent: "a", Grants: runtime.Grants{Allow: []string{"Read"}}})).RunID
	shared.ceiling = &abi.Ceiling{Allow: []string{"Read(a.md)"}}
	resumed, err := p.Readmit(t.Context(), "", id, abi.Limits{})
	must(t, err)
	resumed.Options.Answer = func(context.Context, abi.Result) ([]string, error) { return []string{"yes"}, nil }
	if result := p.finish(resumed); !result.OK || len(result.Denials) != 1 {
		t.Errorf("the result is %+v", result)
	}
	shared.modules = nil
	_, err = p.Readmit(t.Context(), "", id, abi.Limits{})
	wantRefusal(t, err, Denied, "no longer use")
}

func TestAResumeIsCheckedAnew(t *testing.T) {
	s := newSite(t)
	options, _ := reading(t, "a.md", "b.md")
	shared := &catalog{modules: map[string][]byte{"a": sender(ask, readOf("a.md"), readOf("b.md"), finish("ok"))}}
	options.Resolver = shared
	serve := func(change func(*Tenant)) *process {
		acme := Tenant{Name: "acme", Grants: runtime.Grants{Allow: []string{"Read"}}, Workspaces: []string{"w"}, Shared: []string{"a"}}
		change(&acme)
		shared.in = s.start(Options{Tenants: []Tenant{acme, {Name: "other"}}}, options)
		return shared.in
	}
	p := serve(func(*Tenant) {})
	id := p.finish(p.admit("acme", Request{Agent: "a", Grants: runtime.Grants{Allow: []string{"Read(a.md)"}}, Limits: abi.Limits{Tokens: 500}, Workspace: "w"})).RunID
	for _, run := range []string{id, "0123456789abcdef"} {
		_, err := p.Readmit(t.Context(), "other", run, abi.Limits{})
		wantRefusal(t, err, NotFound, "there is no run")
	}
	_, err := p.Readmit(t.Context(), "acme", id, abi.Limits{Tokens: 1e9})
	wantRefusal(t, err, Denied, "tokens of 1000000000")
	for text, change := range map[string]func(*Tenant){
		"Read(a.md)":    func(t *Tenant) { t.Allow = []string{"Read(b.md)"} },
		"workspace":     func(t *Tenant) { t.Workspaces = nil },
		"no longer use": func(t *Tenant) { t.Shared = nil },
		"tokens of 500": func(t *Tenant) { t.Limits.Tokens = 400 },
	} {
		_, err := serve(change).Readmit(t.Context(), "acme", id, abi.Limits{})
		wantRefusal(t, err, Denied, text)
	}

	approvals := 0
	options.Approve = func(context.Context, runtime.Approval) bool { approvals++; return true }
	p = serve(func(t *Tenant) { t.Allow, t.Ask, t.Limits.Window = nil, []string{"Read"}, 9000 })
	resumed, err := p.Readmit(t.Context(), "acme", id, abi.Limits{})
	must(t, err)
	if limits := resumed.Options.Limits; limits.Tokens != 500 || limits.Window != 9000 {
		t.Errorf("the limits are %+v", limits)
	}
	resumed.Options.Answer = func(context.Context, abi.Result) ([]string, error) { return []string{"yes"}, nil }
	if result := p.finish(resumed); !result.OK || len(result.Denials) != 1 || approvals == 0 {
		t.Errorf("after %d approvals, the result is %+v", approvals, result)
	}
}

func TestARunThatNoTenantAdmittedIsHeldToTheCeilingToo(t *testing.T) {
	options, _ := reading(t)
	p := newSite(t).start(Options{Tenants: []Tenant{{Grants: runtime.Grants{Allow: []string{"Read"}}}}}, options)
	agent, err := p.runtime.Load(t.Context(), sender(ask, finish("ok")))
	must(t, err)
	for grant, fits := range map[string]bool{"Read": true, "Edit": false, "Read(.env)": true} {
		result, err := p.runtime.Run(t.Context(), agent, abi.Brief{Goal: "go"}, runtime.RunOptions{Allow: []string{grant}})
		must(t, err)
		for range 2 {
			resumed, err := p.Readmit(t.Context(), "", result.RunID, abi.Limits{})
			if !fits {
				wantRefusal(t, err, Denied, grant)
				continue
			}
			must(t, err)
			options := resumed.Options
			if p.finish(resumed).Status != abi.NeedsInput || !slices.Equal(options.Allow, []string{"Read"}) || !slices.Equal(options.Within[0].Allow, []string{grant}) {
				t.Errorf("it was resumed with %+v", options)
			}
		}
	}
}

func TestABadTenantIsRefused(t *testing.T) {
	kept := newSite(t).serve().store
	for _, tenants := range [][]Tenant{
		{{Name: "a/b"}}, {{}, {}}, {{Grants: runtime.Grants{Ask: []string{"("}}}}, {{MaxRuns: -2}}, {{Shared: []string{"a b"}}},
		{{Budget: Budget{Tokens: 5}}}, {{Budget: Budget{Period: Day}}}, {{Budget: Budget{5, "year"}}},
	} {
		if _, err := New(Options{Store: kept, Tenants: tenants}, &runtime.Options{}); err == nil {
			t.Errorf("%+v was taken", tenants)
		}
	}
}
