package runtime_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
)

// overTheWire launches children on another runtime, with nothing but JSON in between.
type overTheWire struct{ roots, worker runtime.Launcher }

func (w *overTheWire) Launch(ctx context.Context, spec runtime.Spec, ask func(context.Context, runtime.Report) ([]string, error)) (runtime.Report, error) {
	if spec.Path == "0" {
		return w.roots.Launch(ctx, spec, ask)
	}
	if spec.Brief.Goal == "unreachable" {
		return runtime.Report{}, errors.New("no worker answers")
	}
	report, err := w.worker.Launch(ctx, throughJSON(spec), func(ctx context.Context, asking runtime.Report) ([]string, error) {
		return ask(ctx, throughJSON(asking))
	})
	return throughJSON(report), err
}

func throughJSON[T any](value T) (copied T) {
	encoded, err := json.Marshal(value)
	if err := errors.Join(err, json.Unmarshal(encoded, &copied)); err != nil {
		panic(err)
	}
	return copied
}

func TestATreeIsTheSameThroughAnyLauncher(t *testing.T) {
	read := host.Func("read", "", func(context.Context, struct{}) (host.Output, error) {
		return host.Output{Sources: []host.Source{{Name: "notes", Line: 3, Text: "far away"}}}, nil
	})
	options := runtime.Options{Ledger: ledger.NewMemory(), Tools: []host.Tool{read, says("secret", "")}}
	local, wire := newRig(t, options), &overTheWire{}
	options.Launcher = wire
	wire.worker = local

	limited := task([]string{"*"}, useTool("secret", "{}"), useTool("read", "{}"), chat("Hello?"), delegate(task(nil)))
	limited.Limits.Depth = abi.None
	remote := newRig(t, options)
	wire.roots = remote
	for _, r := range []*rig{local, remote} {
		result := r.run(allow("read", "Agent"), delegate(limited), finish(`{"evidence":[{"source":"notes","quote":"far away"}]}`))
		if u := result.Usage; !result.Evidence[0].Verified || u.ToolCalls != 1 || u.ModelCalls != 1 || u.Children != 1 {
			t.Errorf("got %+v", result)
		}
	}
	lost := reply[[]abi.Result](t, remote.run(allow("Agent"), delegate(abi.Task{Agent: "puppet", Brief: abi.Brief{Goal: "unreachable"}})), 0)
	wantFailure(t, lost[0], abi.Cancelled, "", "no worker answers")
}

// directory resolves names for each tenant, and notes what it was asked.
type directory struct {
	agents map[string]abi.Agent
	asked  []string
}

func (d *directory) Resolve(_ context.Context, tenant, name string) (abi.Agent, error) {
	d.asked = append(d.asked, tenant+"/"+name)
	if agent, found := d.agents[tenant+"/"+name]; found {
		return agent, nil
	}
	return abi.Agent{}, abi.NotFound
}

func (d *directory) List(_ context.Context, tenant string) (defs []abi.AgentDef, _ error) {
	for key := range d.agents {
		if name, theirs := strings.CutPrefix(key, tenant+"/"); theirs {
			defs = append(defs, abi.AgentDef{Name: name})
		}
	}
	return defs, nil
}

func TestAResolverIsAskedOnlyAboutGrantedNames(t *testing.T) {
	agents := &directory{}
	r := newRig(t, runtime.Options{Resolver: agents})
	expert := r.puppet
	expert.Entry, expert.Config = "second", json.RawMessage(`{"tone":"dry"}`)
	agents.agents = map[string]abi.Agent{"acme/expert": expert, "acme/hidden": expert, "rival/spy": expert}
	to := func(name string) abi.Request { return delegate(abi.Task{Agent: name, Brief: script(askBrief)}) }

	result := r.run(runtime.RunOptions{Allow: []string{"Agent(expert, spy)"}, Tenant: "acme"}, to("expert"), to("spy"), to("hidden"), to("../expert"), askBrief)
	if got := reply[abi.BriefReply](t, reply[[]abi.Result](t, result, 0)[0], 0); got.Entry != "second" || string(got.Config) != `{"tone":"dry"}` {
		t.Errorf("the child was told %+v", got)
	}
	wantRefusal(t, result, 1, abi.NotFound, "spy")
	wantRefusal(t, result, 2, abi.Denied, "hidden")
	wantRefusal(t, result, 3, abi.Denied, "../expert")
	if listed := reply[abi.BriefReply](t, result, 4).Agents; len(listed) != 1 || !slices.Equal(agents.asked, []string{"acme/expert", "acme/spy"}) {
		t.Errorf("it lists %+v, and the resolver was asked about %q", listed, agents.asked)
	}
}

func TestOneAccountSpansManyRuns(t *testing.T) {
	books := ledger.NewMemory()
	if err := books.Open(t.Context(), ledger.Account{ID: "acme", Limits: abi.Limits{ModelCalls: 2}}); err != nil {
		t.Fatal(err)
	}
	r, options := newRig(t, runtime.Options{Ledger: books}), runtime.RunOptions{Account: "acme"}
	total := r.run(options, chat("One?")).Usage.TotalTokens + r.run(options, chat("Two?")).Usage.TotalTokens
	wantFailure(t, r.run(options, chat("Three?")), abi.CallsExceeded, "model-calls", "shared limit of 2")
	if bill, err := books.Close(t.Context(), "acme"); err != nil || bill.TotalTokens != total || total == 0 {
		t.Errorf("the account has %+v and %v, want %d tokens", bill, err, total)
	}
}

func TestEventsTellTheWholeTreeInOrder(t *testing.T) {
	log := &eventLog{}
	r := newRig(t, runtime.Options{Events: log.add})
	result := r.run(allow("Agent"), `{"op":"log","text":"planning"}`, delegate(task(nil, chat("Hello?"), useTool("Read", "{}"))))
	var got []string
	var charged int64
	for _, event := range throughJSON(log.events) {
		got, charged = append(got, strings.TrimSpace(fmt.Sprint(event.Path, " ", event.Kind, " ", event.Text))), charged+event.Charge.TotalTokens
	}
	want := []string{"0 started", "0 logged planning", "0.1 started", "0.1 model_called offline-bm25", "0.1 tool_called Read", "0.1 finished", "0 finished"}
	if !slices.Equal(got, want) || charged != result.Usage.TotalTokens || log.events[4].Error.Code != abi.Denied {
		t.Errorf("got %q with %d tokens, want %q with %d", got, charged, want, result.Usage.TotalTokens)
	}
}
