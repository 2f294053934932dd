package tenant

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/signature"
	"github.com/airlock/airlock/runtime/store"
)

func delegateTo(agent string) string {
	return fmt.Sprintf(`{"op":"delegate","tasks":[{"agent":%q,"brief":{"goal":"go"}}]}`, agent)
}

func TestEachTenantHasAgentsOfItsOwn(t *testing.T) {
	s := newSite(t)
	tenants := []Tenant{{Name: "a", MaxAgents: 2}, {Name: "b"}, {Name: "none", MaxAgents: abi.None}}
	p := s.serve(tenants...)
	named, err := abi.Manifest{Name: "trusted", Description: "Says a."}.AppendTo(sender(finish("of a")))
	must(t, err)
	if agent := p.upload("a", "x", named); agent.Name != "x" || agent.Description != "Says a." {
		t.Errorf("the upload is %+v", agent)
	}
	p.upload("b", "x", sender(finish("old")))
	p.run("b", "x")
	if _, replaced, err := p.Upload(t.Context(), "b", "x", sender(finish("of b"))); err != nil || !replaced {
		t.Fatalf("replaced is %v (error %v)", replaced, err)
	}
	p.upload("a", "y", named)
	p.upload("a", "y", named)
	wordy, err := abi.Manifest{Name: "wordy", Description: strings.Repeat("a", maxListing)}.AppendTo(sender())
	must(t, err)
	for _, c := range []struct {
		tenant, name, file string
		cause              Cause
		text               string
	}{
		{"a", "z", string(named), Denied, "may keep 2 agents"}, {"none", "z", string(named), Denied, "may keep 0"},
		{"b", "../z", string(named), BadRequest, "the name"}, {"b", "z", "", InvalidModule, "is empty"}, {"b", "z", "# Text", InvalidModule, "not set up"},
		{"b", "z", string(wordy), InvalidModule, "the limit is 64KiB"},
		{"b", "z", "\x00asm" + strings.Repeat("a", 32<<20), InvalidModule, "the limit is 32MiB"},
	} {
		_, _, err := p.Upload(t.Context(), c.tenant, c.name, []byte(c.file))
		wantRefusal(t, err, c.cause, c.text)
	}
	wantRefusal(t, p.Delete(t.Context(), "b", "y"), NotFound, "no agent")

	_, err = p.store.Prune(t.Context(), store.Filter{})
	must(t, err)
	p = s.serve(tenants...)
	ids := map[string]bool{}
	for _, tenant := range []string{"a", "b"} {
		admitted := p.admit(tenant, Request{Agent: "x"})
		if ids[admitted.Agent.ID] = true; p.finish(admitted).Conclusion != "of "+tenant || admitted.Agent.Manifest.Name != "x" {
			t.Errorf("%s ran %+v", tenant, admitted.Agent)
		}
	}
	must(t, p.Delete(t.Context(), "a", "x"))
	wantRefusal(t, p.refusal("a", Request{Agent: "x"}), NotFound, "no agent")
	if agents, err := p.Agents(t.Context(), "a"); err != nil || len(agents) != 1 || agents[0].Name != "y" || len(ids) != 2 || !p.run("b", "x").OK {
		t.Errorf("the agents are %+v, with the ids %v (error %v)", agents, ids, err)
	}
}

func TestASharedAgentIsNeverShadowed(t *testing.T) {
	s := newSite(t)
	s.serve(Tenant{Name: "a"}).upload("a", "x", sender(finish("own")))
	shared := &catalog{modules: map[string][]byte{"x": sender(finish("shared")), "secret": sender(finish("secret"))}}
	p := s.start(Options{Tenants: []Tenant{{Name: "a", Shared: []string{"x"}}}}, runtime.Options{Resolver: shared})
	shared.in = p
	agents, err := p.Agents(t.Context(), "a")
	if err != nil || len(agents) != 2 || !agents[0].Shared || len(agents[1].Warnings) != 1 || p.run("a", "x").Conclusion != "shared" {
		t.Errorf("the agents are %+v (error %v)", agents, err)
	}
	if defs, err := p.List(t.Context(), "a"); err != nil || len(defs) != 1 {
		t.Errorf("a guest is told of %+v (error %v)", defs, err)
	}
	_, _, err = p.Upload(t.Context(), "a", "x", sender())
	wantRefusal(t, err, Conflict, "a shared agent")
	// One that the tenant may not use is not there at all.
	wantRefusal(t, p.refusal("a", Request{Agent: "secret"}), NotFound, "no agent")
	if p.upload("a", "secret", sender(finish("own"))); p.run("a", "secret").Conclusion != "own" {
		t.Error("the tenant ran an agent that is not shared with it")
	}
}

func TestASignatureMustBeRight(t *testing.T) {
	p := newSite(t).serve(Tenant{})
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	signed, err := signature.Sign(sender(finish("signed")), key)
	must(t, err)
	if agent := p.upload("", "a", signed); agent.Signer != signature.KeyOf(key).String() {
		t.Errorf("the signer is %q", agent.Signer)
	}
	_, _, err = p.Upload(t.Context(), "", "a", []byte(strings.Replace(string(signed), "signed", "forged", 1)))
	if wantRefusal(t, err, InvalidModule, "signature"); p.run("", "a").Conclusion != "signed" {
		t.Error("a refused upload replaced the agent")
	}
}

func TestFewModulesStayLoadedAndNoneGoesFromUnderARun(t *testing.T) {
	p := newSite(t).start(Options{MaxLoaded: 1, Tenants: []Tenant{{Grants: runtime.Grants{Allow: []string{"Agent"}}}}}, runtime.Options{})
	names := []string{"a", "b", "c", "d"}
	for _, name := range names {
		p.upload("", name, sender(chat, finish(name)))
	}
	p.upload("", "parent", sender(delegateTo("a"), delegateTo("b"), delegateTo("c"), delegateTo("a"), finish("parent")))
	waiting := p.admit("", Request{Agent: "d"})
	var runs sync.WaitGroup
	for i := range 8 {
		runs.Go(func() {
			request, calls := Request{Agent: names[i%3]}, int64(1)
			if i%2 == 0 {
				request, calls = Request{Agent: "parent", Grants: runtime.Grants{Allow: []string{"Agent"}}}, 4
			}
			for range 3 {
				if result := p.finish(p.admit("", request)); !result.OK || result.Usage.ModelCalls != calls {
					t.Errorf("%s made %d calls, and ended with %v", request.Agent, result.Usage.ModelCalls, result.Failure)
				}
			}
		})
	}
	runs.Wait()
	if result := p.finish(waiting); result.Conclusion != "d" {
		t.Errorf("the run that waited ended with %v", result.Failure)
	}
	eventually(t, "one module is loaded", func() bool {
		p.modules.mu.Lock()
		defer p.modules.mu.Unlock()
		return len(p.modules.byKey) == 1 && len(p.modules.idle) == 1
	})
	// The runtime itself has let the others go.
	agents, err := p.Agents(t.Context(), "")
	must(t, err)
	loaded := 0
	for _, agent := range agents {
		if p.runtime.Register("probe", abi.Agent{Module: agent.Module}) == nil {
			loaded++
		}
	}
	if loaded != 1 {
		t.Errorf("the runtime has %d modules", loaded)
	}
}

func TestNothingRunsBeforeAttach(t *testing.T) {
	p := newSite(t).serve(Tenant{})
	p.upload("", "a", sender())
	tenants, err := New(p.options, &runtime.Options{})
	must(t, err)
	ctx := t.Context()
	_, resolveErr := tenants.Resolve(ctx, "", "a")
	if _, err := tenants.Admit(ctx, "", Request{Agent: "a"}); err == nil || resolveErr == nil {
		t.Errorf("the errors are %v and %v", err, resolveErr)
	}
}

// A hookedStore calls before once, ahead of the next read of a module.
type hookedStore struct {
	store.Store
	before func()
}

func (h *hookedStore) Module(ctx context.Context, digest string) ([]byte, error) {
	if before := h.before; before != nil {
		h.before = nil
		before()
	}
	return h.Store.Module(ctx, digest)
}

func TestAnAgentCanBeReplacedWhileItIsLookedUp(t *testing.T) {
	p := newSite(t).serve(Tenant{})
	p.upload("", "a", sender(finish("old")))
	p.options.Store = &hookedStore{p.store, func() { p.upload("", "a", sender(finish("new"))) }}
	if result := p.run("", "a"); result.Conclusion != "new" {
		t.Errorf("the result is %+v", result)
	}
}
